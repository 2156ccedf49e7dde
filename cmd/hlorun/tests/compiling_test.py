import json
import os
import subprocess
import unittest
from pathlib import Path

from command import ADD, CONVOLUTION, HAS_GPU_BACKEND, HLORUN, INPUTS, SUM, CommandTest, cases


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
        modules = [*cases("ops"), *cases("schedules"), *cases("examples"), *cases("gpu")]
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
            for part in (self.folder / "k.ptx").read_bytes().split(b"// -----\n"):
                ptx = self.save("part.ptx", part)
                command = [os.environ["PTXAS"], f"-arch={arch}", ptx, "-o", "k.cubin"]
                done = subprocess.run(
                    command, cwd=self.folder, capture_output=True, text=True, check=False
                )
                self.assertEqual(done.returncode, 0, text + done.stderr)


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

    def test_concurrent_runs_share_the_cache(self):
        command = [HLORUN, ADD, *INPUTS]
        runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(8)]
        self.assertEqual({run.communicate()[0] for run in runs}, {SUM})
        self.assertEqual(len(list((self.folder / "cache/hlorun").iterdir())), 1)
