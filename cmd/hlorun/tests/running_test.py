import json
import re
import unittest
from pathlib import Path

from command import ADD, INPUTS, SUM, CommandTest, cases


class Running(CommandTest):
    def test_prints_only_the_result(self):
        done = self.hlorun(ADD, *INPUTS)
        self.assertEqual((done.stdout, done.stderr), (SUM, ""))

    def test_version_names_the_commit_and_llvm(self):
        self.assertRegex(self.hlorun("--version").stdout, r"^hlorun \d.* \(commit \w+, LLVM 22\.")

    def test_results_read_back_from_each_format(self):
        for name in ("out.txt", "out.npy", "out.npz"):
            self.assertEqual(self.hlorun(ADD, *INPUTS, f"--output={name}").stdout, "")
            self.hlorun(ADD, *INPUTS, f"--expected=@{name}", "--exact")
            self.hlorun(ADD, f"--expected=@{name}", status=1)

    def test_verbose_logs_phases(self):
        self.assertRegex(self.hlorun(ADD, "-v").stderr, r"ms +pass fusion")

    def test_reports_each_module(self):
        self.hlorun(ADD, "missing.hlo", "--benchmark", "--report=r.json", status=2)
        first, second = json.loads((self.folder / "r.json").read_text())["modules"]
        self.assertEqual((first["status"], second["status"], second["run_ms"]), (0, 2, None))
        self.assertGreaterEqual(first["runs"], 3)
        self.assertGreater(min(first["parse_ms"], first["compile_ms"], first["run_ms"]), 0)

    def test_bits_do_not_depend_on_threads(self):
        for case in cases("schedules"):
            outputs = {self.hlorun("-", f"--threads={n}", text=case).stdout for n in (1, 2, 7)}
            self.assertEqual(len(outputs), 1, case)

    def test_outfeed_is_saved(self):
        text = "e { ROOT o = token[] outfeed(s32[] constant(7), token[] after-all()) }"
        self.hlorun("-", "--outfeed=out.txt", text=text)
        self.assertEqual((self.folder / "out.txt").read_text(), "(\ns32[] 7\n)\n")

    def test_elided_constants_can_be_filled(self):
        text = "e { ROOT c = f32[2] constant({...}) }"
        self.assertIn("{...}", self.hlorun("-", "--emit=hlo", text=text).stdout)
        self.assertRegex(self.hlorun("-", "--fill-elided-constants", text=text).stdout, r"\d, ")


class Failing(CommandTest):
    def test_bad_flags(self):
        for flag in (
            "--backend=tpu",
            "--passes=nothing",
            "--threads=0",
            "--abs-error=-1",
            "--what",
        ):
            self.assertIn("error:", self.hlorun(ADD, flag, status=2).stderr)

    def test_unsupported_op(self):
        text = 'e {\n ROOT c = f32[] custom-call(), custom_call_target="odd" }'
        self.assertRegex(self.hlorun("-", text=text, status=3).stderr, "<stdin>:2:.*odd")

    def test_unwritable_output(self):
        self.assertIn("cannot write", self.hlorun(ADD, "--output=no/such/folder", status=4).stderr)

    @unittest.skipIf(Path("/dev/nvidiactl").exists(), "this machine has a GPU")
    def test_no_driver(self):
        self.assertIn("gpu-sim", self.hlorun(ADD, "--backend=gpu", status=4).stderr)


class Comparing(CommandTest):
    def test_one_percent_fails_fixed_bounds_even_after_a_bf16_sum(self):
        text = """e {
          x = bf16[2] constant({3, 1})
          ROOT d = f32[] dot(x, bf16[2] negate(x)),
              lhs_contracting_dims={0}, rhs_contracting_dims={0}
        }"""
        self.hlorun("-", "--expected=f32[] -10.001", "--tolerance=fixed", text=text)
        self.hlorun("-", "--expected=f32[] -10.1", "--tolerance=fixed", text=text, status=1)

    def test_an_element_fails_only_past_both_bounds(self):
        words = [ADD, *INPUTS, "--expected=f32[3] {1, 0.01, inf}"]
        self.hlorun(*words, "--abs-error=0.02", "--rel-error=0.2")
        self.hlorun(*words, "--abs-error=0.02", status=1)
        self.hlorun(*words, "--rel-error=0.2", status=1)

    def test_the_suggested_bounds_pass(self):
        words = [ADD, *INPUTS, "--expected=f32[3] {1.37, 0.003, inf}"]
        suggestions = re.findall(
            r"--abs-error=\S+ --rel-error=[^\s,]+", self.hlorun(*words, status=1).stderr
        )
        self.assertEqual(len(suggestions), 2)
        for bounds in suggestions:
            self.hlorun(*words, *bounds.split())

    def test_a_comparison_that_cannot_fail_says_so(self):
        self.assertIn(
            "warning", self.hlorun(ADD, "--reference=interpreter", "--abs-error=9").stderr
        )
        self.assertIn("warning", self.hlorun(ADD, "--reference=cpu", "--no-passes").stderr)
        self.hlorun(ADD, "--reference=cpu", "--emit=hlo", status=2)
