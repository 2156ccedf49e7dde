"""The flags of run_hlo_module and hlo-opt."""

import re

from command import ADD, INPUTS, SUM, CommandTest

DEAD_NEGATE = "ENTRY e {\n  x = f32[3] parameter(0)\n  unused = negate(x)  ROOT r = abs(x)\n}\n"
RANDOM = "e { ROOT r = f32[] rng(f32[] constant(0), f32[] constant(1)), distribution=rng_uniform }"


class RunHloModule(CommandTest):
    def test_booleans_in_any_case(self):
        for value, prints in (
            ("=False", False),
            ("=FALSE", False),
            ("=0", False),
            ("=True", True),
            ("", True),
        ):
            done = self.hlorun(ADD, "--platform=CPU", f"--print_literals{value}")
            self.assertEqual("argument 0" in done.stdout, prints, value)
        self.assertIn("true or false", self.hlorun(ADD, "--print_literals=maybe", status=2).stderr)

    def test_the_default_reference_is_the_interpreter(self):
        done = self.hlorun(
            f"--input_module={ADD}", "--platform=Host", "--reference_platform=default"
        )
        self.assertIn("cpu agrees with interpreter", done.stderr)

    def test_input_format(self):
        for name in ("hlo", "pb", "pbtxt", "stablehlo"):
            self.assertEqual(self.hlorun(ADD, *INPUTS, f"--input_format={name}").stdout, SUM)
        self.hlorun(ADD, "--input_format=onnx", status=2)

    def test_literals_files_hold_each_iteration(self):
        words = [ADD, "--platform=CPU", "--iterations=2", "--print_literals"]
        first = self.hlorun(*words, "--output_literals_file=runs.pb").stdout
        self.assertEqual(len(set(re.findall("argument 0.*", first))), 2)
        again = self.hlorun(
            *words, "--seed=9", "--input_literals_file=runs.pb", "--expected=@runs.pb"
        )
        self.assertEqual(again.stdout, first)

    def test_the_reference_may_run_its_passes(self):
        words = [ADD, "--platform=Interpreter", "--reference_platform=CPU", "-v"]
        self.assertIn("pass fusion", self.hlorun(*words, "--run_reference_hlo_passes").stderr)
        self.assertNotIn(
            "pass fusion", self.hlorun(*words, "--run_reference_hlo_passes=false").stderr
        )

    def test_generated_inputs(self):
        def values(flag):
            printed = self.hlorun("-", flag, text="e { ROOT x = f32[99] parameter(0) }").stdout
            return [abs(float(word)) for word in re.split("[{}]", printed)[1].split(",")]

        self.assertEqual(max(values("--random_init_input_literals=false")), 0)
        self.assertLess(max(values("--use_large_float_range=false")), 1)
        wide = values("--use_large_float_range")
        self.assertTrue(min(wide) < 1e-20 and 1e20 < max(wide) < float("inf"))

    def test_different_random_seeds(self):
        for value, count in (("true", 3), ("false", 1)):
            words = ["--iterations=3", "--print_literals", f"--different_random_seeds={value}"]
            self.assertEqual(
                len(set(self.hlorun("-", *words, text=RANDOM).stdout.splitlines())), count
            )

    def test_dumping_and_disabling_passes(self):
        self.hlorun(ADD, "--xla_dump_to=all")
        self.hlorun(ADD, "--xla_dump_to=none", "--xla_disable_all_hlo_passes")
        self.assertGreater(len(list((self.folder / "all").iterdir())), 10)
        self.assertEqual(len(list((self.folder / "none").iterdir())), 2)  # as given, and lowered


class HloOpt(CommandTest):
    def test_an_output_with_no_stage_is_hlo(self):
        for _ in range(2):
            self.hlorun(ADD, "--platform=cpu", "--o=out.hlo")
            self.assertEqual(self.hlorun("out.hlo", *INPUTS).stdout, SUM)

    def test_the_transforms_platform_runs_only_the_named_passes(self):
        self.assertIn("negate(", self.hlorun("-", "--platform=transforms", text=DEAD_NEGATE).stdout)
        done = self.hlorun("-", "--platform=transforms", "--passes=dce", text=DEAD_NEGATE)
        self.assertNotIn("negate(", done.stdout)

    def test_each_listed_stage_works(self):
        stages = self.hlorun("--platform=cpu", "--list-stages").stdout.split()
        self.assertIn("buffer-assignment", stages)
        for stage in stages:
            self.assertTrue(self.hlorun(ADD, "--platform=cpu", f"--stage={stage}").stdout, stage)

    def test_a_split_file_gives_a_split_output(self):
        self.save("two.hlo", f"{DEAD_NEGATE}// -----\n{RANDOM}".encode())
        self.hlorun("two.hlo", "--split-input-file", "--platform=transforms", "--o=out.hlo")
        first, second = (self.folder / "out.hlo").read_text().split("// -----\n")
        self.assertTrue("negate(" in first and "rng(" in second)
        self.save("two.hlo", f"{DEAD_NEGATE}// -----\n{RANDOM}(".encode())
        self.assertIn("two.hlo:6:", self.hlorun("two.hlo", "--split-input-file", status=2).stderr)
