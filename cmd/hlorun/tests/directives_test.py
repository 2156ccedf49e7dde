from command import CommandTest

NEGATE = "e { ROOT n = f32[64] negate(f32[64] parameter(0)) }"
UNKNOWN_CALL = 'e { ROOT c = f32[] custom-call(), custom_call_target="mine" }'


class Directives(CommandTest):
    def check(self, directives, module=NEGATE, *words, status=0):
        name = self.save("case.hlo", f"{directives}\n{module}\n".encode())
        return self.hlorun("--check", name, *words, status=status).stderr

    def test_status(self):
        self.check("// expect-status: 3", UNKNOWN_CALL)
        self.check("// expect-status: 3\n// expect-error: unknown target", UNKNOWN_CALL)
        self.check("// expect-status: 0")
        self.check("// expect-status: 1\n// expect: f32[] 1", "e { ROOT c = f32[] constant(2) }")
        said = self.check("// expect-status: 2", UNKNOWN_CALL, status=1)
        self.assertIn("status 2 was expected, but it is 3", said)
        self.check("// expect-status: 2", status=1)
        self.assertIn("from 0 to 4", self.check("// expect-status: 5", status=2))

    def test_schedule(self):
        self.check("// expect-schedule: cpu: map")
        self.check("// expect-schedule: cpu: rows | map\n// expect-schedule: gpu: scatter")
        wrong = "// expect-schedule: cpu: map*2"
        self.assertIn("the schedules are 'cpu: map'", self.check(wrong, status=1))
        self.check(wrong, NEGATE, "--ignore-schedules")
        self.assertIn("'cpu:' or 'gpu:'", self.check("// expect-schedule: map", status=2))

    def test_a_misspelt_directive_gets_a_warning(self):
        for typed, meant in (
            ("expected", "expect"),
            ("expect-not-text", "expect-no-text"),
            ("Expect_Error", "expect-error"),
            ("expect text", "expect-text"),
            ("inputs", "input"),
            ("falgs", "flags"),
        ):
            said = self.check(f"// flags: --reference=interpreter\n// {typed}: 1")
            self.assertRegex(said, f"case.hlo:2: warning: '{typed}' .* nearest is '{meant}'")

    def test_prose_gets_none(self):
        prose = "// Note: a\n// CHECK: b\n// output: c\n// Expect this to be slow: d\n// https://e"
        self.assertEqual(self.check(f"// flags: --reference=interpreter\n{prose}"), "")
