import shutil

from command import TESTDATA, CommandTest

NEGATIVE = "--input=f32[4] {-2, 1, 0.5, 3}"
POSITIVE = "--input=f32[4] {2, 1, 0.5, 3}"


class Bisect(CommandTest):
    def setUp(self):
        super().setUp()
        self.dump = shutil.copytree(TESTDATA / "triage/passes", self.folder / "dump")

    def test_the_pass_is_named_with_a_pair_that_still_differs(self):
        text = self.hlorun("--bisect=dump", NEGATIVE, "--reduce=bug.hlo", status=1).stdout
        self.assertIn("after the pass algsimp,", text)
        self.assertRegex(text, r"(?m)^\s*- .*sqrt")
        self.assertNotIn("constant", (self.folder / "bug.hlo").read_text())
        self.hlorun("--check", "bug.hlo", status=1)

    def test_nothing_is_named_where_the_result_stays(self):
        self.assertIn("no pass changes", self.hlorun("--bisect=dump", POSITIVE).stdout)

    def test_a_wrong_result_of_sound_stages_is_laid_to_code_generation(self):
        self.hlorun("--bisect=dump", POSITIVE, "--expected=f32[4] {7, 3, 1.75, 13}")
        done = self.hlorun("--bisect=dump", POSITIVE, "--expected=f32[4] {7, 3, 2, 13}", status=1)
        self.assertIn("XLA's code generation", done.stdout)

    def test_a_stage_that_cannot_run_is_listed(self):
        (stage,) = self.dump.glob("*after_cse*")
        call = 'custom-call(square), custom_call_target="theirs"'
        stage.write_text(stage.read_text().replace("sqrt(square)", call))
        done = self.hlorun("--bisect=dump", NEGATIVE, status=1)
        self.assertIn("algsimp or one before it that was skipped (cse)", done.stdout)
        self.assertIn(stage.name, done.stderr)

    def test_a_pass_that_changes_the_shape_of_the_result_is_named(self):
        (stage,) = self.dump.glob("*after_cse*")
        stage.write_text("ENTRY e { ROOT r = f32[2,2] reshape(f32[4] parameter(0)) }")
        done = self.hlorun("--bisect=dump", POSITIVE, "--junit=j.xml", status=1)
        self.assertRegex(done.stdout, r"(?s)after the pass cse.*f32.2,2")
        self.assertIn("after the pass cse", (self.folder / "j.xml").read_text())

    def test_each_iteration_has_other_inputs(self):
        statuses = [
            self.hlorun("--bisect=dump", f"--seed={seed}", status=None).returncode
            for seed in range(40)
        ]
        self.hlorun("--bisect=dump", f"--seed={statuses.index(0)}", "--iterations=40", status=1)

    def test_the_pair_may_have_any_name(self):
        name = """it's "a" bug.hlo"""
        self.hlorun("--bisect=dump", NEGATIVE, f"--reduce={name}", status=1)
        self.hlorun("--check", name, status=1)

    def test_a_dump_without_the_passes_gets_the_flag_that_adds_them(self):
        for stage in self.dump.glob("*.simplification.*"):
            stage.unlink()
        self.assertIn("xla_dump_hlo_pass_re", self.hlorun("--bisect=dump", status=2).stderr)
