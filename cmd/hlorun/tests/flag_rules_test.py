"""A flag takes effect or is refused, as the table in docs/command-line.md says."""

import json
import re
import shutil

from command import ADD, TESTDATA, CommandTest

GOLDEN = "--expected=f32[4] {7, 3, 1.75, 13}"
# The columns of the table, on a dump whose stages agree for these inputs.
COMMANDS = {
    "A run": ["m.hlo"],
    "`--emit`": ["m.hlo", "--emit=hlo"],
    "`--reduce`": ["m.hlo", "--reduce=small.hlo"],
    "`--bisect`": ["--bisect=dump"],
    "`--check`": ["m.hlo", "--check"],
    "`--update-goldens`": ["m.hlo", "--update-goldens"],
}
VALUES = {
    "--expected": GOLDEN.split("=")[1],
    "--iterations": "2",
    "--reference": "interpreter",
    "--reference-module": "twin.hlo",
    "--abs-error": "1",
    "--rel-error": "1",
    "--tolerance": "measured",
    "--ignore-outputs": "0",
    "--print-values": ".",
    "--jobs": "1",
    "--shard": "1/1",
    "--emit": "hlo",
    "--reduce": "small.hlo",
    "--interesting": "true",
    "--bisect": "dump",
}
FILES = [
    "--output",
    "--outfeed",
    "--record",
    "--trace",
    "--html",
    "--dump-to",
    "--report",
    "--junit",
]
PRINTED = {
    "--print-values": " = f32[4]",
    "--print-literals": "argument 0",
    "--benchmark": "median",
    "--profile": "GFLOP/s",
}
REFUSAL = r"does not go with|has no effect without|requires --reduce"


def table():
    page = (TESTDATA.parent / "docs/command-line.md").read_text()
    lines = re.findall(r"(?m)^\|(.*)\|$", page.split("## Which flags")[1].split("\n## ")[0])
    head, _, *rows = ([cell.strip() for cell in line.split("|")] for line in lines)
    for flags, *cells in rows:
        for flag in re.findall(r"`(.*?)`", flags):
            yield from (
                (flag, name, bool(cell)) for name, cell in zip(head[1:], cells, strict=True)
            )


class EveryPair(CommandTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(TESTDATA / "triage/passes", self.folder / "dump")
        self.module = min((self.folder / "dump").iterdir()).read_bytes()
        self.save("twin.hlo", self.module)

    def words_for(self, flag, command):
        value = f"written{flag}{len(command)}{command[-3]}" if flag in FILES else VALUES.get(flag)
        words = [word for word in COMMANDS[command] if not word.startswith(flag + "=")]
        words += ["--input=f32[4] {2, 1, 0.5, 3}", f"{flag}={value}" if value else flag]
        has_need = "error" in flag or flag.startswith(("--exact", "--tol", "--ignore-o", "--optim"))
        return words + ["--reference=interpreter"] * (has_need and command == "A run"), value

    def test_the_table_holds(self):
        pairs = list(table())
        self.assertGreater(len(pairs), 150)
        for flag, command, is_allowed in pairs:
            with self.subTest(flag=flag, command=command):
                self.save("m.hlo", b"// flags: --find-nan\n" + self.module)
                if "update" in command:
                    self.save("m.hlo", self.module)
                words, value = self.words_for(flag, command)
                done = self.hlorun(*words, status=None)
                self.assertEqual(not re.search(REFUSAL, done.stderr), is_allowed, done.stderr)
                if not is_allowed:
                    self.assertEqual(done.returncode, 2)
                elif flag in FILES:
                    self.assertTrue((self.folder / value).exists() or "--check" in words)
                elif flag in PRINTED and "reduce" not in command:
                    self.assertIn(PRINTED[flag], done.stdout)

    def test_none_goes_with_a_question(self):
        for flag in {flag for flag, _, _ in table()}:
            words, _ = self.words_for(flag, "A run")
            self.assertRegex(self.hlorun("--version", *words, status=2).stderr, REFUSAL)

    def test_a_wrong_golden_fails_beside_any_flag_that_may_go_with_it(self):
        for flag, command, is_allowed in table():
            loosens = flag in ("--expected", "--abs-error", "--rel-error", "--ignore-outputs")
            if not is_allowed or loosens:
                continue
            with self.subTest(flag=flag, command=command):
                self.save("m.hlo", self.module)
                words, _ = self.words_for(flag, command)
                done = self.hlorun(*words, GOLDEN.replace("7,", "8,"), status=None)
                self.assertEqual(done.returncode, 2 if re.search(REFUSAL, done.stderr) else 1)


class Comparisons(CommandTest):
    def test_an_empty_value_is_refused(self):
        for flag in ("--reference-module", "--bisect", "--expected", "--input", *FILES):
            for words in ([flag, "", ADD], [f"{flag}=", ADD, ADD]):
                self.assertIn("empty value", self.hlorun(*words, status=2).stderr)

    def test_bounds_need_a_comparison(self):
        for flag in ("--exact", "--tolerance=measured", "--abs-error=1", "--ignore-outputs=0"):
            self.assertIn("no effect", self.hlorun(ADD, flag, status=2).stderr)
        self.hlorun(ADD, "--platform=CPU", "--reference_platform=")

    def test_a_case_follows_the_same_rules(self):
        for flags in ("--emit=hlo\n// expect-text: add", "--reduce=small.hlo"):
            self.save("a.hlo", f"// flags: {flags}\n".encode() + ADD.read_bytes())
            self.assertIn("does not go with", self.hlorun("--check", "a.hlo", status=2).stderr)

    def test_a_suite_shows_the_nan_that_it_found(self):
        self.save("a.hlo", b"e { ROOT r = f32[] log(f32[] constant(-1)) }")
        done = self.hlorun("--check", "a.hlo", "--find-nan", "--report=r.json", status=1)
        self.assertIn("first NaN", done.stderr)
        (module,) = json.loads((self.folder / "r.json").read_text())["modules"]
        self.assertIn("first NaN", module["messages"])

    def test_every_run_of_a_recording_is_compared(self):
        text = "e { ROOT r = f32[] abs(f32[] parameter(0)) }"
        signs = [
            float(self.hlorun("-", f"--seed={seed}", text=text.replace("abs", "sign")).stdout[6:])
            for seed in range(9)
        ]
        first = signs.index(1)
        self.assertIn(-1, signs[first:])
        self.hlorun("-", f"--seed={first}", "--iterations=9", "--record=r.pb", text=text)
        words = ["-", "--input=@r.pb", "--expected=@r.pb"]
        self.hlorun(*words, text=text)
        self.hlorun(*words, text=text.replace("abs", "copy"), status=1)
        done = self.hlorun(*words, "--iterations=1", text=text.replace("abs", "copy"))
        self.assertIn("leaves 8 of them out", done.stderr)

    def test_a_partitioned_pair_takes_the_flags_of_any_run(self):
        self.save(
            "whole.hlo",
            b"""e { x = f32[4] parameter(0), sharding={devices=[2]<=[2]}
            ROOT r = f32[4] negate(x), sharding={devices=[2]<=[2]} }""",
        )
        text = "HloModule m, num_partitions=2\nENTRY e { ROOT r = negate(f32[2] parameter(0)) }"
        words = [
            "--html=p",
            "--record=r",
            "--trace=t",
            "--benchmark",
            "--profile",
            "--print-literals",
        ]
        done = self.hlorun("-", "--reference-module=whole.hlo", *words, text=text)
        self.assertRegex(done.stdout, r"(?s)result: f32.4.*median.*GFLOP")
        self.assertTrue(all((self.folder / name).exists() for name in "prt"))
