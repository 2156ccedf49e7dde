"""--update-goldens, and what --check finds in a folder."""

import os
import shutil
import subprocess

from command import ADD, HLORUN, INPUTS, SUM, TESTDATA, CommandTest

SNAPSHOT = TESTDATA / "dumps/snapshot.pb"
GOOD = "// expect: s32[] 2\ne { ROOT r = s32[] add(s32[] constant(1), s32[] constant(1)) }\n"
WRONG = GOOD.replace("] 2", "] 3")
RANDOM = (
    "e { ROOT r = f32[] rng(f32[] constant(0), f32[] constant(1)), distribution=rng_uniform }\n"
)


def unary(op, size=9000):
    return f"e {{ ROOT r = f32[{size}] {op}(f32[{size}] parameter(0)) }}\n"


class GoldensTest(CommandTest):
    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.save(name, text.encode())

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    def update(self, *words, status=0):
        return self.hlorun("--update-goldens", *words, status=status).stderr

    def passes(self, count, *words):
        done = self.hlorun("--check", *words)
        self.assertEqual(done.stdout, f"{count} passed, 0 failed\n")
        return done.stderr


class Updating(GoldensTest):
    def test_a_new_case_takes_no_golden_of_another(self):
        self.update(self.write("q.hlo", unary("sine")))
        self.write("q.hlo", f"{unary('tanh')}// -----\n{self.read('q.hlo')}")
        self.write("q.mlir", "// flags: --seed=1\n" + unary("cosine"))
        self.update(".")
        self.passes(3, ".", "--exact")

    def test_a_golden_that_two_cases_share_is_not_rewritten(self):
        self.write("v.txt", "f32[] 0")
        self.write("a.hlo", "// expect: @v.txt\ne { ROOT r = f32[] constant(1) }")
        self.write("b.hlo", "// expect: @v.txt\ne { ROOT r = f32[] constant(0) }")
        self.update(".")
        self.assertIn("@v.txt", self.read("b.hlo"))
        self.passes(2, ".")

    def test_a_golden_of_its_own_is_rewritten_in_place(self):
        self.write("v.txt", "f32[] 0")
        self.write("a.hlo", "// expect: @v.txt\ne { ROOT r = f32[] constant(1) }")
        self.assertIn("new expectation in v.txt", self.update("a.hlo"))
        self.assertEqual(self.read("v.txt"), "f32[] 1\n")

    def test_a_recording_stays_whole(self):
        self.hlorun(self.write("a.hlo", unary("sine", 2)), "--iterations=3", "--record=r.pb")
        before = (self.folder / "r.pb").read_bytes()
        for op in ("sine", "tanh"):
            self.write("a.hlo", "// input: @r.pb\n// expect: @r.pb\n" + unary(op, 2))
            self.update("a.hlo")
            self.assertEqual((self.folder / "r.pb").read_bytes(), before)
            self.passes(1, "a.hlo", "--exact")

    def test_it_says_what_it_changed(self):
        self.write("a.hlo", f"{GOOD}// -----\n{WRONG}")
        self.assertEqual(self.update("a.hlo"), "updated a.hlo:3: it has a new expectation\n")
        self.assertEqual(self.update("a.hlo"), "nothing was changed\n")

    def test_the_case_keeps_what_the_command_gave_it(self):
        call = 'e { ROOT c = s32[] custom-call(), custom_call_target="mine" }'
        feed = "e { ROOT r = (f32[2], token[]) infeed(token[] after-all()) }"
        self.write("it's a stub.txt", GOOD)
        for module, words in (
            (ADD.read_text().split("\n", 3)[3], INPUTS),
            (unary("sine", 2), ["--set=0=f32[2] {1, 2}"]),
            (unary("sine"), ["--seed=7", "--input-mode=wide"]),
            (RANDOM, ["--seed=7"]),
            ("// flags: --iterations=3\n" + RANDOM, []),
            ("e { ROOT c = f32[4] constant({...}) }", ["--fill-elided-constants"]),
            (call, ["--stub=mine=it's a stub.txt"]),
            (feed, ["--infeed=f32[2] {1, 2}"]),
        ):
            with self.subTest(words=words):
                self.update(self.write("cases/a.hlo", module), *words)
                self.passes(1, "cases", "--exact")
                self.passes(1, "cases", "--exact", *words)
                self.assertEqual(self.update("cases", *words), "nothing was changed\n")

    def test_a_case_keeps_its_own_inputs(self):
        text = "// input: f32[2] {1, 2}\n" + unary("sine", 2)
        self.update(self.write("a.hlo", text), "--input=f32[2] {3, 4}", status=2)
        self.assertEqual(self.read("a.hlo"), text)

    def test_a_snapshot_becomes_a_case(self):
        shutil.copy(SNAPSHOT, self.folder / "s.pb")
        self.assertIn("updated s.hlo", self.update("s.pb"))
        self.assertIn("has a case already", self.update("s.pb"))
        self.assertEqual((self.folder / "s.pb").read_bytes(), SNAPSHOT.read_bytes())
        (self.folder / "s.pb").unlink()
        self.assertIn("// expect: (f32[2] {1, 1}, s32[2] {1, 0})", self.read("s.hlo"))
        self.passes(1, "s.hlo")

    def held(self, *words):
        """An update whose first case waits for its input, until the pipe that this gives closes."""
        os.mkfifo(self.folder / "pipe")
        command = [HLORUN, "--update-goldens", "a.hlo", "--jobs=1", *words]
        run = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        pipe = (self.folder / "pipe").open("w")
        pipe.write("f32[1] {0}")
        return self.enterContext(run), pipe

    WAITING = f"// input: @pipe\n{unary('cosine', 1)}// -----\n{WRONG}"

    def test_an_edit_that_is_saved_meanwhile_stays(self):
        self.write("a.hlo", self.WAITING)
        run, pipe = self.held()
        with pipe:
            self.write("a.hlo", self.WAITING.replace("cosine", "sine"))
        self.assertEqual(run.wait(), 2)
        self.assertEqual(self.read("a.hlo"), f"// input: @pipe\n{unary('sine', 1)}// -----\n{GOOD}")

    def test_two_shards_keep_each_others_updates(self):
        self.write("a.hlo", self.WAITING)
        run, pipe = self.held("--shard=1/2")
        with pipe:
            self.update("a.hlo", "--shard=2/2")
        self.assertEqual(run.wait(), 0)
        self.assertRegex(self.read("a.hlo"), r"(?s)expect: f32.1. {1}.*expect: s32.. 2")

    def test_line_ends_and_a_byte_order_mark_stay(self):
        for end in ("\r", "\r\n", "\n"):
            self.write("a.hlo", f"\ufeff{WRONG}// -----\n{WRONG}".replace("\n", end))
            self.assertIn("FAILED a.hlo:3", self.hlorun("--check", "a.hlo", status=1).stderr)
            self.update("a.hlo")
            self.assertEqual(self.read("a.hlo"), f"\ufeff{GOOD}// -----\n{GOOD}".replace("\n", end))


class Folders(GoldensTest):
    def test_each_kind_of_case_is_found(self):
        self.write("cases/a.hlo", GOOD)
        self.write("cases/b.mlir", GOOD.replace("// expect", "//expect"))
        self.write("elsewhere/c.hlo", GOOD)
        (self.folder / "cases/linked").symlink_to("../elsewhere")
        (self.folder / "cases/cycle").symlink_to(".")
        shutil.copy(SNAPSHOT, self.folder / "cases/s.pb")
        (self.folder / "cases/dump").mkdir()
        shutil.copy(SNAPSHOT, self.folder / "cases/dump/module_0001.f.snapshot.1.pb")
        self.assertNotIn("is not checked:", self.passes(5, "cases"))

    def test_any_other_module_is_named_unless_a_case_uses_it(self):
        self.write("a.hlo", "// flags: --reference-module=twin.txt\n" + unary("sine", 2))
        self.write("twin.txt", unary("sine", 2))
        self.write("stray.txt", unary("sine", 2))
        self.write("notes.txt", "Remember the milk.")
        shutil.copy(TESTDATA / "dumps/pretty.mlir", self.folder)
        said = self.passes(1, ".")
        self.assertEqual(
            [line.split()[1] for line in said.splitlines()], ["./pretty.mlir", "./stray.txt"]
        )

    def test_a_named_file_is_read_whatever_its_name(self):
        shutil.copy(TESTDATA / "dumps/pretty.mlir", self.folder / "module_0001.f.mlir")
        self.assertIn("f32[2]", self.hlorun("module_0001.f.mlir").stdout)
        self.assertTrue(self.hlorun(ADD, "module_0001.f.mlir").stdout.count("f32[2]"))
        self.write("module_0002.f.ll", ADD.read_text())
        self.assertEqual(self.hlorun("module_0002.f.ll", *INPUTS).stdout, SUM)
