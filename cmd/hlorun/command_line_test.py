"""Tests of the binary as users call it. CTest sets HLORUN, PTXAS and HAS_GPU_BACKEND."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

TESTDATA = Path(__file__).resolve().parents[2] / "testdata"
ADD = TESTDATA / "examples/add.hlo"
CONVOLUTION = TESTDATA / "examples/conv_relu.hlo"
INPUTS = ["--input=f32[3] {1, 2, 3}", "--input=f32[3] {0.1, -2, inf}"]
SUM = "f32[3] {1.1, 0, inf}\n"
HAS_GPU_BACKEND = os.environ["HAS_GPU_BACKEND"] == "ON"


def cases(folder):
    for file in sorted((TESTDATA / folder).glob("*.hlo")):
        yield from file.read_text().split("// -----\n")


class CommandTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        os.environ["XDG_CACHE_HOME"] = str(self.folder / "cache")

    def hlorun(self, *words, status=0, text=""):
        command = [os.environ["HLORUN"], *map(str, words)]
        done = subprocess.run(
            command, input=text, capture_output=True, text=True, cwd=self.folder, check=False
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done


class Running(CommandTest):
    def test_prints_only_the_result(self):
        done = self.hlorun(ADD, *INPUTS)
        self.assertEqual((done.stdout, done.stderr), (SUM, ""))

    def test_reads_standard_input_as_people_save_it(self):
        text = "\ufeff// naïve\r\n" + ADD.read_text().replace("\n", "\r\n").rstrip()
        self.assertEqual(self.hlorun(*INPUTS, "-", text=text).stdout, SUM)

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
    def test_one_percent_fails_even_after_a_bf16_sum(self):
        text = """e {
          x = bf16[2] constant({3, 1})
          ROOT d = f32[] dot(x, bf16[2] negate(x)),
              lhs_contracting_dims={0}, rhs_contracting_dims={0}
        }"""
        self.hlorun("-", "--expected=f32[] -10.001", text=text)
        self.hlorun("-", "--expected=f32[] -10.1", text=text, status=1)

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
        self.assertIn("warning", self.hlorun(ADD, "--reference=cpu", "--emit=hlo").stderr)


class Emitting(CommandTest):
    def test_passes_can_be_disabled(self):
        self.assertIn("fusion(", self.hlorun(CONVOLUTION, "--emit=hlo").stdout)
        self.assertNotIn(
            "fusion(", self.hlorun(CONVOLUTION, "--emit=hlo", "--disable-passes=fusion").stdout
        )

    def test_each_stage(self):
        for stage, mark in (("kernels", "fma("), ("buffers", "arena + 0"), ("llvm", "define void")):
            self.assertIn(mark, self.hlorun(CONVOLUTION, f"--emit={stage}").stdout)

    def test_each_instruction_set_gets_its_vectors(self):
        for name, mark in (
            ("avx2", r"vfmadd.*ymm"),
            ("avx512", r"vfmadd.*zmm"),
            ("neon", r"fmla.*\.4s"),
        ):
            self.assertRegex(
                self.hlorun(CONVOLUTION, "--emit=asm", f"--cpu-arch={name}").stdout, mark
            )

    @unittest.skipUnless(HAS_GPU_BACKEND and Path(os.environ["PTXAS"]).exists(), "needs ptxas")
    def test_ptxas_assembles_every_kernel(self):
        modules = [*cases("ops"), *cases("schedules"), *cases("examples")]
        for number, text in enumerate(modules):
            arch = ("sm_75", "sm_80", "sm_90", "sm_100", "sm_120")[number % 5]
            self.hlorun(
                "-",
                "--backend=gpu",
                "--emit=ptx",
                f"--gpu-arch={arch}",
                "--output=k.ptx",
                text=text,
            )
            command = [os.environ["PTXAS"], f"-arch={arch}", "k.ptx", "-o", "k.cubin"]
            done = subprocess.run(
                command, cwd=self.folder, capture_output=True, text=True, check=False
            )
            self.assertEqual(done.returncode, 0, text + done.stderr)


@unittest.skipUnless(HAS_GPU_BACKEND, "needs the GPU backend")
class SimulatedFaults(CommandTest):
    def simulate(self, fault, *words, **expectations):
        return self.hlorun(
            "--backend=gpu-sim", f"--gpu-sim-fault={fault}", *words, **expectations
        ).stderr

    def convolve(self, fault, *words, status=0):
        if "cuDNN     missing" in self.hlorun("--doctor").stdout:
            self.skipTest("needs cuDNN")
        return self.simulate(fault, CONVOLUTION, "--reference=interpreter", *words, status=status)

    def test_missing_barrier(self):
        text = "e { ROOT t = f32[70,99] transpose(f32[99,70] parameter(0)), dimensions={1,0} }"
        self.assertIn("order", self.simulate("missing-barrier", "-", text=text, status=5))

    def test_false_alignment(self):
        text = "e { ROOT n = f32[64] negate(f32[64] parameter(0)) }"
        self.assertIn("aligned", self.simulate("false-alignment", "-", text=text, status=5))

    def test_failed_allocation(self):
        self.assertIn("12 bytes: f32[3] x", self.simulate("allocation", ADD, status=4))

    def test_flipped_filter(self):
        self.convolve("flipped-filter", status=1)

    def test_autotuner_drops_a_wrong_engine(self):
        self.convolve("wrong-engine", status=1)
        self.assertRegex(self.convolve("wrong-engine", "--autotune"), "0:eng.*dropped: it is wrong")

    def test_autotuner_drops_an_overrun(self):
        report = self.convolve("overrun", "--autotune-report")
        self.assertRegex(report, "0:eng.*writes outside its buffers\n.*1:eng.*not timed.*chosen")

    def test_cudnn_plans_for_each_architecture(self):
        for arch in ("sm_80", "sm_90", "sm_100"):
            self.assertNotIn("no library", self.convolve("none", f"--gpu-arch={arch}"))

    def test_graphs_are_replayed(self):
        # Two orders of the threads make two runs, and the second is recorded.
        text = next(case for case in cases("schedules") if "Attention" in case)
        log = self.simulate("none", "-", "--reference=interpreter", "-v", text=text)
        self.assertIn("ms  recording a graph", log)


class Measuring(CommandTest):
    def test_profile_names_instructions_and_lines(self):
        table = self.hlorun(CONVOLUTION, "--profile", "--trace=t.json").stdout
        self.assertRegex(table, r"100.0% +1 .*features biased activations \(9 12 15\)")
        (event,) = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        self.assertEqual((event["name"], event["ph"]), ("activations", "X"))

    def test_cache_is_used_unless_damaged_or_refused(self):
        def compiles(*words):
            done = self.hlorun(ADD, *INPUTS, "-v", *words)
            self.assertEqual(done.stdout, SUM)
            return "LLVM IR" in done.stderr

        self.assertEqual([compiles("--no-cache"), compiles(), compiles()], [True, True, False])
        self.assertTrue(compiles("--no-cache"))
        (entry,) = (self.folder / "cache/hlorun").iterdir()
        entry.write_bytes(entry.read_bytes()[:-9])
        self.assertEqual([compiles(), compiles()], [True, False])

    def test_memory_limit(self):
        message = self.hlorun(CONVOLUTION, "--max-memory=100KB", status=4).stderr
        self.assertIn("401408 bytes: f32[2,28,28,64] activations", message)


if __name__ == "__main__":
    unittest.main()
