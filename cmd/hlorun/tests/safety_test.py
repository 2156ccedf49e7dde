"""Nothing of the user's is lost, and no answer comes from a file that changed under a run."""

import os
import struct
import subprocess

from command import ADD, BACKENDS, HLORUN, INPUTS, SUM, TESTDATA, CommandTest, npy


class Overwriting(CommandTest):
    def test_no_report_or_result_replaces_a_module(self):
        modules = [ADD, TESTDATA / "dumps/snapshot.pb", TESTDATA / "dumps/pretty.mlir"]
        contents = [
            *(file.read_bytes() for file in modules),
            b"e { r = f32[] constant(1) }",
            b"ENTRY e { broken",
        ]
        flags = ["--junit", "--report", "--output", "--outfeed", "--html", "--trace", "--record"]
        for module in contents:
            for words in (
                *([flag, "mine", ADD] for flag in flags),
                ["--emit=asm", "--output=mine", ADD],
            ):
                self.save("mine", module)
                done = self.hlorun(*words, status=2)
                self.assertIn("would overwrite mine", done.stderr)
                self.assertEqual((done.stdout, (self.folder / "mine").read_bytes()), ("", module))
        self.hlorun("--check", "--junit", "mine", ADD, status=2)
        self.hlorun("mine", "--reduce=mine", status=2)

    def test_a_report_or_a_result_replaces_an_earlier_one(self):
        self.save("bad.hlo", b"ENTRY e { r = f32[] wavelet() }")
        for _ in range(2):
            self.hlorun("bad.hlo", "--junit=r.xml", "--report=r.json", status=2)
            self.assertIn("wavelet", (self.folder / "r.xml").read_text())
            self.hlorun(
                ADD, "--output=result.hlo", "--html=p.html", "--trace=t.json", "--record=r.pb"
            )
            for stage in ("hlo", "kernels", "buffers", "llvm", "asm", "dot"):
                self.hlorun(ADD, f"--emit={stage}", f"--output={stage}.txt")

    def test_no_report_replaces_a_golden(self):
        self.save("golden.txt", SUM.encode())
        self.hlorun(ADD, *INPUTS, "--expected=@golden.txt", "--report=./golden.txt", status=2)
        self.assertEqual((self.folder / "golden.txt").read_text(), SUM)

    def test_overwriting_the_golden_warns(self):
        self.save("golden.txt", SUM.encode())
        done = self.hlorun(ADD, *INPUTS, "--expected=@golden.txt", "--output=./golden.txt")
        self.assertIn("warning: this run overwrites its own golden", done.stderr)


class ChangingInputs(CommandTest):
    COUNT = 1 << 20
    MODULE = f"""add {{ ROOT r = add(f32[] parameter(0), f32[] parameter(1)) }}
        ENTRY e {{ x = f32[{COUNT}] parameter(0)
          ROOT r = reduce(x, f32[] parameter(1)), dimensions={{0}}, to_apply=add }}"""

    def run_while(self, change, backend):
        """The second input is a pipe, so `change` comes between opening the first and using it."""
        self.save("m.hlo", self.MODULE.encode())
        self.save("x.npy", npy("<f4", (self.COUNT,), struct.pack("<f", 1) * self.COUNT))
        os.utime(self.folder / "x.npy", (0, 0))
        pipe = self.folder / f"pipe-{backend}-{change.__name__}"
        os.mkfifo(pipe)
        command = [HLORUN, "m.hlo", "--input=@x.npy", f"--input=@{pipe}", f"--backend={backend}"]
        with subprocess.Popen(
            command, cwd=self.folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as process:
            with pipe.open("w") as second:
                change(self.folder / "x.npy")
                second.write("f32[] 0")
            return (*process.communicate(), process.returncode)

    def test_an_input_that_changes_is_refused_by_name(self):
        def cut(path):
            os.truncate(path, 1000)

        def rewrite(path):
            with path.open("r+b") as file:
                file.seek(-4, os.SEEK_END)
                file.write(bytes(4))

        for backend in BACKENDS:
            for change in (cut, rewrite):
                message = "error: x.npy was cut short or rewritten while hlorun was using it\n"
                self.assertEqual(self.run_while(change, backend), ("", message, 2))

    def test_an_input_that_is_replaced_whole_is_still_the_old_one(self):
        def replace(path):
            os.replace(self.folder / self.save("other", b"x"), path)

        self.assertEqual(self.run_while(replace, "cpu"), (f"f32[] {self.COUNT}\n", "", 0))
