import re
import unittest
from pathlib import Path

from command import ADD, CONVOLUTION, HAS_GPU_BACKEND, CommandTest, cases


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

    def test_missing_wait(self):
        text = """e { ROOT r = f32[4,64] dot(bf16[4,64] parameter(0), bf16[64,64] parameter(1)),
                  lhs_contracting_dims={1}, rhs_contracting_dims={0} }"""
        self.simulate("none", "-", text=text)
        self.assertIn("cp.async", self.simulate("missing-wait", "-", text=text, status=5))

    def test_tf32_rounds_the_operands_of_a_convolution(self):
        self.convolve("none", "--rel-error=1e-5", "--abs-error=1e-5")
        self.convolve("none", "--rel-error=1e-5", "--abs-error=1e-5", "--tf32", status=1)
        self.convolve("none", "--rel-error=1e-2", "--abs-error=1e-2", "--tf32")

    def test_a_profile_makes_its_calls_and_reports_no_times(self):
        log = self.simulate("none", CONVOLUTION, "--profile")
        self.assertIn("nothing was profiled", log)

    def test_false_alignment(self):
        text = "e { ROOT n = f32[64] negate(f32[64] parameter(0)) }"
        self.assertIn("aligned", self.simulate("false-alignment", "-", text=text, status=5))

    def test_failed_allocation(self):
        self.assertIn("12 bytes: f32[3] x", self.simulate("allocation", ADD, status=4))

    def test_flipped_filter(self):
        self.convolve("flipped-filter", status=1)

    def test_a_library_that_does_not_start_is_left_out(self):
        self.assertRegex(self.convolve("old-driver"), "no library takes(.|\n)*cuDNN cannot start")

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
        text = next(case for case in cases("schedules") if "Attention" in case)
        log = self.simulate("none", "-", "--iterations=2", "-v", text=text)
        self.assertIn("ms  recording a graph", log)


@unittest.skipUnless(HAS_GPU_BACKEND, "needs the GPU backend")
class FindingLibraries(CommandTest):
    def doctor(self, folder):
        return self.hlorun("--doctor", f"--cuda-dir={folder}").stdout

    def test_a_folder_that_yields_nothing_says_why(self):
        self.assertIn("nowhere is not a folder", self.doctor("nowhere"))
        self.assertIn("libcudnn.so.9", self.doctor(self.folder).splitlines()[-1])
        run = self.hlorun(ADD, "--backend=gpu-sim", "--cuda-dir=nowhere")
        self.assertIn("warning: --cuda-dir=nowhere", run.stderr)

    def test_an_old_ptxas_is_passed_over(self):
        ptxas = self.folder / "bin/ptxas"
        ptxas.parent.mkdir()
        for version, is_trusted in ("12.6.77", False), ("12.6.85", True), ("13.0.88", True):
            ptxas.write_text(f"#!/bin/sh\necho 'Cuda compilation tools, release 1, V{version}'\n")
            ptxas.chmod(0o755)
            line = re.search(r"(?m)^ptxas .*", self.doctor(self.folder))[0]
            self.assertIn(f"{version}, {ptxas}", line)
            self.assertEqual("passed over" not in line, is_trusted)

    def test_pip_wheels(self):
        installed = re.search(r"cuFFT +\d+, (/[^\s,;]+)", self.hlorun("--doctor").stdout)
        if not installed:
            self.skipTest("needs cuFFT")
        wheel = self.folder / "site-packages/nvidia/cufft/lib"
        wheel.mkdir(parents=True)
        (wheel / Path(installed[1]).name).symlink_to(installed[1])
        for folder in (wheel.parents[2], wheel.parents[1]):
            self.assertIn(str(wheel), self.doctor(folder))
            self.assertNotIn("warning", self.doctor(folder))


@unittest.skipUnless(HAS_GPU_BACKEND, "needs the GPU backend")
class OpeningTheGpu(CommandTest):
    GOOD = "// expect: s32[] -1\ne { ROOT n = s32[] negate(s32[] constant(1)) }\n"
    ENDLESS = """// expect: pred[] false
        same { ROOT p = pred[] parameter(0) }
        ENTRY e { ROOT w = pred[] while(pred[] constant(true)), condition=same, body=same }\n"""

    def check(self, *cases, status):
        (self.folder / "cases.hlo").write_text("// -----\n".join(cases))
        words = ["--check", "cases.hlo", "--backend=gpu-sim", "--jobs=1", "--timeout=3", "-v"]
        done = self.hlorun(*words, status=status)
        return done.stdout, done.stderr.count("opening the GPU")

    def test_files_share_it(self):
        log = self.hlorun(ADD, CONVOLUTION, "--backend=gpu-sim", "-v").stderr
        self.assertEqual(log.count("opening the GPU"), 1)

    def test_a_file_that_faults_costs_only_itself(self):
        (self.folder / "vectors.hlo").write_text(
            "e { ROOT n = f32[64] negate(f32[64] parameter(0)) }"
        )
        (self.folder / "good.hlo").write_text(self.GOOD)
        words = ["--backend=gpu-sim", "--gpu-sim-fault=false-alignment"]
        done = self.hlorun("good.hlo", "vectors.hlo", "good.hlo", *words, status=5)
        self.assertEqual(done.stdout, "s32[] -1\n" * 2)

    def test_cases_share_it(self):
        self.assertEqual(self.check(*[self.GOOD] * 4, status=0), ("4 passed, 0 failed\n", 1))

    def test_a_case_that_fails_costs_only_itself(self):
        wrong = self.GOOD.replace("-1", "5")
        cases = [self.GOOD, wrong, self.GOOD, self.ENDLESS, self.GOOD, self.GOOD]
        self.assertEqual(self.check(*cases, status=4), ("4 passed, 2 failed\n", 3))
