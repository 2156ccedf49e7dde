from command import CommandTest, cases


class Writers(CommandTest):
    def test_what_is_written_reads_back_to_the_same_results(self):
        written = {"proto": 0, "stablehlo": 0}
        modules = [case for case in cases("ops") if "// flags:" not in case]
        for case in modules[::3]:
            self.save("m.hlo", case.encode())
            if self.hlorun("m.hlo", "--backend=interpreter", status=None).returncode != 0:
                continue
            for form in written:
                done = self.hlorun("m.hlo", f"--emit={form}", "--output=copy", status=None)
                self.assertIn(done.returncode, (0, 3), done.stderr)
                if done.returncode == 0:
                    written[form] += 1
                    with self.subTest(form=form, case=case):
                        self.hlorun("m.hlo", "--reference-module=copy", "--backend=interpreter")
        self.assertGreater(min(written.values()), len(modules) // 4)

    def test_an_op_that_stablehlo_lacks_is_expanded_or_named(self):
        text = "e { ROOT r = f32[4] exp2(f32[4] parameter(0)) }"
        self.assertIn("stablehlo.power", self.hlorun("-", "--emit=stablehlo", text=text).stdout)
        text = "e { ROOT r = s32[4] stochastic-convert(f32[4] parameter(0), u32[4] parameter(1)) }"
        done = self.hlorun("-", "--emit=stablehlo", text=text, status=3)
        self.assertIn("no op like this stochastic-convert", done.stderr)
