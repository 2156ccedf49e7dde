"""Nothing of the user's is lost, and no answer comes from a file that changed under a run."""

import itertools
import os
import signal
import struct
import subprocess

from command import (
    ADD,
    BACKENDS,
    CONVOLUTION,
    HLORUN,
    INPUTS,
    SUM,
    TESTDATA,
    CommandTest,
    identity,
    npy,
)

WRITING = ["--junit", "--report", "--output", "--outfeed", "--html", "--trace", "--record"]


class Overwriting(CommandTest):
    def test_no_report_or_result_replaces_a_module(self):
        modules = [ADD, TESTDATA / "dumps/snapshot.pb", TESTDATA / "dumps/pretty.mlir"]
        contents = [
            *(file.read_bytes() for file in modules),
            b"e { r = f32[] constant(1) }",
            b"ENTRY e { broken",
        ]
        for module in contents:
            for words in (
                *([flag, "mine", ADD] for flag in WRITING),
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

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.glob("*") if path.is_file()}

    def refused(self, *words):
        before = self.contents()
        self.assertIn("would overwrite", self.hlorun(*words, status=2).stderr, words)
        self.assertEqual(self.contents(), before, words)

    def test_nothing_that_is_read_is_replaced(self):
        self.save("v.txt", b"f32[3] {1, 2, 3}")
        (self.folder / "link").symlink_to("v.txt")
        for read in (
            ["--input=@v.txt", INPUTS[1]],
            ["--set=0=@v.txt"],
            ["--set=@v.txt"],
            ["--infeed=@v.txt"],
            ["--expected=@v.txt"],
            ["--reference-module=v.txt"],
            ["--stub=target=v.txt"],
            ["--plugin=target=v.txt:symbol"],
        ):
            for flag in WRITING:
                is_input = read[0].startswith(("--input", "--set", "--infeed"))
                if flag != "--output" or not is_input:
                    self.refused(ADD, *read, f"{flag}=link")

    def test_a_result_may_replace_its_input(self):
        self.save("v.txt", b"f32[3] {1, 2, 3}")
        self.hlorun(ADD, "--input=@v.txt", INPUTS[1], "--output=v.txt")
        self.assertEqual((self.folder / "v.txt").read_text(), SUM)

    def test_no_two_outputs_share_a_file(self):
        (self.folder / "link").symlink_to("new")
        for first, second in itertools.combinations(WRITING, 2):
            self.refused(ADD, f"{first}=./new", f"{second}=link")
        self.hlorun(ADD, "--report=/dev/null", "--junit=/dev/null")

    def test_the_files_that_cases_name_are_kept(self):
        self.save("v.txt", b"f32[3] {1, 2, 3}")
        for directive in ("input: @v.txt", "expect: @v.txt", "flags: --set=0=@v.txt"):
            self.save("a.hlo", f"// {directive}\n{identity('f32[3]')}".encode())
            self.refused("--check", ".", "--junit=v.txt")
            self.refused("--update-goldens", ".", "--report=v.txt")
            self.save("b.hlo", f"// flags: --output=v.txt\n{identity('f32[3]')}".encode())
            self.refused("--check", ".")
            (self.folder / "b.hlo").unlink()

    def test_a_reduced_case_replaces_only_its_own_earlier_form(self):
        words = ["--reduce=small.hlo", "--interesting=true"]
        for name in ("small.hlo", "small.inputs.npz"):
            self.save(name, ADD.read_bytes())
            self.refused(ADD, *words)
            (self.folder / name).unlink()
        self.hlorun(ADD, *words)
        self.hlorun(ADD, *words)
        self.refused(CONVOLUTION, *words)

    def test_each_module_of_one_name_has_a_dump_of_its_own(self):
        for name, op in (("a", "sine"), ("b", "tanh")):
            text = f"HloModule m\nENTRY e {{ ROOT r = f32[] {op}(f32[] parameter(0)) }}"
            self.save(f"{name}.hlo", text.encode())
        for words in (["a.hlo", "b.hlo"], ["b.hlo"], ["a.hlo", "--reference-module=a.hlo"]):
            self.hlorun(*words, "--dump-to=passes")
            for stem, op in (("m", "sine"), ("m-2", "tanh")):
                texts = [file.read_text() for file in self.folder.glob(f"passes/{stem}.*")]
                self.assertTrue(len(texts) > 10 and all(op in text for text in texts))
        self.hlorun("a.hlo", "--no-passes", "--dump-to=passes")
        self.assertEqual(
            sorted(file.name for file in self.folder.glob("passes/m.*")),
            ["m.00.given.hlo", "m.01.lowering-kernel-outliner.hlo"],
        )
        given = (self.folder / "passes/m.00.given.hlo").read_text()
        self.hlorun("passes/m.00.given.hlo", "--dump-to=passes")
        self.assertEqual((self.folder / "passes/m.00.given.hlo").read_text(), given)

    def test_a_dangling_link_is_followed(self):
        (self.folder / "link").symlink_to("target")
        self.hlorun(ADD, *INPUTS, "--output=link")
        self.assertEqual((self.folder / "target").read_text(), SUM)
        self.assertTrue((self.folder / "link").is_symlink())

    def test_an_interrupt_leaves_no_temporary_file(self):
        """A pipe under the temporary file's name holds hlorun in the middle of writing it."""
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            with subprocess.Popen(
                [HLORUN, "-", "--output=o.npy"],
                cwd=self.folder,
                stdin=subprocess.PIPE,
                preexec_fn=lambda number=number: signal.signal(number, signal.SIG_DFL),
            ) as run:
                os.mkfifo(temporary := self.folder / f"o.npy.{run.pid}.tmp")
                run.stdin.write(identity("f32[999999]").encode())
                run.stdin.close()
                with temporary.open("rb"):
                    run.send_signal(number)
                    self.assertEqual(run.wait(), -number)
            self.assertEqual(list(self.folder.glob("o.npy*")), [])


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
