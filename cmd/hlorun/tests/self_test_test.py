"""hlorun --self-test, from a folder that has no checkout."""

import re
import unittest

from command import HAS_GPU_BACKEND, CommandTest, cases

MARK = re.compile(r"// self-test: ([^,\n]*)(?:, (.*))?")


def gpu_schedules(case):
    expected = re.findall(r"// expect-schedule: gpu: (.*)", case)
    return set(re.findall(r"[a-z][a-z-]+", " ".join(expected)))


class SelfTest(CommandTest):
    def test_the_cpu_is_right_and_is_timed(self):
        table = self.hlorun("--self-test").stdout
        self.assertRegex(table, r"(?m)^copy +right +[\d.]+ +[\d.]+ GB/s +100% of the copy$")
        self.assertRegex(table, r"(?m)^convolution +right .* TFLOP/s +\d+% of the product$")
        self.assertRegex(table, r"\d\d passed, 0 failed\n$")

    def test_it_takes_no_module_and_no_other_command(self):
        for word in "x.hlo", "--check", "--emit=hlo", "--reference=cpu":
            self.hlorun("--self-test", word, status=2)

    def test_every_gpu_schedule_has_a_module(self):
        every = [*cases("gpu"), *cases("schedules")]
        marked = [case for case in every if MARK.search(case)]
        self.assertEqual(*(set().union(*map(gpu_schedules, some)) for some in (every, marked)))


@unittest.skipUnless(HAS_GPU_BACKEND, "needs the GPU backend")
class Simulated(CommandTest):
    def simulate(self, fault, status):
        # Without its barriers a loop may never end.
        limit = ["--timeout=5"] * (fault == "missing-barrier")
        words = "--self-test", "--backend=gpu-sim", f"--gpu-sim-fault={fault}", *limit
        return self.hlorun(*words, status=status).stdout

    def test_it_passes_and_claims_no_speed(self):
        for fault in "none", "old-driver":
            self.assertNotIn("/s", self.simulate(fault, 0))

    def test_it_sees_each_fault(self):
        for fault in "missing-barrier", "missing-wait", "false-alignment":
            self.assertIn("FAILED", self.simulate(fault, 5))
        if "cuDNN     missing" not in self.hlorun("--doctor").stdout:
            for fault in "wrong-engine", "flipped-filter":
                self.assertRegex(self.simulate(fault, 1), "convolution +WRONG")
