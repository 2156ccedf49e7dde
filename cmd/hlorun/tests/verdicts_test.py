import math
import random

from command import CommandTest

ADD = "add { ROOT r = f32[] add(f32[] parameter(0), f32[] parameter(1)) }\n"
SUMS = (
    ADD
    + """e { ROOT r = f32[64] reduce(f32[64,500] parameter(0), f32[] constant(0)),
    dimensions={1}, to_apply=add }"""
)


def literal(values, kind="f32"):
    return f"{kind}[{len(values)}] {{{', '.join(map(repr, values))}}}"


def values_of(text):
    return [float(word) for word in text[text.index("{") + 1 : text.index("}")].split(",")]


class Verdicts(CommandTest):
    def judged(self, text, golden, *words, status=0):
        return self.hlorun("-", f"--expected={golden}", *words, text=text, status=status).stderr

    def test_an_output_that_cancels_is_held_to_its_noise(self):
        text = (
            ADD
            + """e { x = f32[8,999] parameter(0)  zero = f32[] constant(0)
            sums = f32[8] reduce(x, zero), dimensions={1}, to_apply=add
            means = f32[8] divide(sums, f32[8] broadcast(f32[] constant(999)), dimensions={})
            centred = f32[8,999] subtract(x, f32[8,999] broadcast(means), dimensions={0})
            ROOT r = f32[8] reduce(centred, zero), dimensions={1}, to_apply=add }"""
        )
        zeros = literal([0] * 8)
        message = self.judged(text, zeros)
        self.assertIn("within the module's own rounding noise", message)
        self.assertIn("nothing but rounding noise", message)
        self.judged(text, literal([0.01] * 8), status=1)
        self.judged(text, zeros, "--rel-error=0.5", status=1)

    def test_measured_bounds_are_tighter_than_the_default(self):
        right = values_of(self.hlorun("-", "--backend=interpreter", text=SUMS).stdout)
        self.judged(SUMS, literal(right), "--tolerance=measured")
        wrong = literal([right[0] + 1e-3, *right[1:]])
        self.judged(SUMS, wrong)
        self.assertIn("1 of 64", self.judged(SUMS, wrong, "--tolerance=measured", status=1))

    def test_a_small_error_that_all_elements_share_is_found(self):
        text = "e { ROOT r = bf16[4000] tanh(bf16[4000] parameter(0)) }"
        right = values_of(self.hlorun("-", text=text).stdout)
        wrong = literal([value * 1.012 for value in right], "bf16")
        self.judged(text, wrong)
        message = self.judged(text, wrong, "--tolerance=measured", status=1)
        self.assertIn("root mean square", message)

    def test_only_what_is_near_a_tie_may_jump(self):
        text = """e { x = f32[2] parameter(0)
            ROOT r = f32[2] floor(f32[2] exponential(f32[2] log(x))) }"""
        words = ["--input=f32[2] {7, 7.5}", "--tolerance=measured"]
        self.judged(text, "f32[2] {6, 7}", *words)
        self.judged(text, "f32[2] {7, 7}", *words)
        self.judged(text, "f32[2] {7, 6}", *words, status=1)

    def test_masks_do_not_loosen_the_default_bounds(self):
        text = "e { ROOT r = f32[40] log-plus-one(f32[40] parameter(0)) }"
        given = [1e-12 * random.Random(i).uniform(1, 2) for i in range(15)] + [1e30] * 25
        right = [math.log1p(value) for value in given]
        self.judged(text, literal(right), f"--input={literal(given)}")
        wrong = literal([right[0] * 1.1, *right[1:]])
        self.judged(text, wrong, f"--input={literal(given)}", status=1)

    def test_outputs_can_be_left_out(self):
        text = "e { ROOT r = (s32[], s32[]) tuple(s32[] constant(1), s32[] constant(2)) }"
        golden = "(s32[] 1, s32[] 9)"
        self.assertIn("output 1 left out", self.judged(text, golden, "--ignore-outputs=1"))
        self.judged(text, golden, "--ignore-outputs=0", status=1)
        self.assertIn("0 to 1", self.judged(text, golden, "--ignore-outputs=2", status=2))

    def test_many_nans_get_a_warning(self):
        text = """e { x = f32[99] parameter(0)
            ROOT r = f32[99] acosh(f32[99] add(x, f32[99] broadcast(f32[] constant(1)))) }"""
        self.save("a.hlo", text.encode())
        for words in ["--reference=interpreter", "--output=a.npy", "--update-goldens"]:
            self.assertIn("% of the result is NaN", self.hlorun("a.hlo", words).stderr)

    def test_a_nan_is_traced_to_where_it_came_in(self):
        text = """e { w = f32[2] parameter(0)  c = f32[2] constant({1, 2})
            ROOT r = f32[2] add(c, w) }"""
        found = self.hlorun("-", "--find-nan", "--input=f32[2] {1, nan}", text=text, status=1)
        self.assertRegex(found.stdout, r"(?s)the parameter w = .*at \[1\]")
        found = self.hlorun("-", "--find-nan", text=text.replace("{1,", "{nan,"), status=1)
        self.assertRegex(found.stdout, r"(?s)the constant c = .*at \[0\]")

    def test_explain_knows_that_padding_times_infinity_is_open(self):
        text = """e { ROOT r = f32[1,1,1] convolution(f32[1,1,1] parameter(0),
            f32[1,1,2] parameter(1)), window={size=2 pad=1_0}, dim_labels=bf0_oi0->bf0 }"""
        words = ["--input=f32[1,1,1] {{{3}}}", "--input=f32[1,1,2] {{{inf, 2}}}", "--explain"]
        message = self.judged(text, "f32[1,1,1] {{{6}}}", *words, status=1)
        self.assertIn("padding, and a weight that is not finite", message)
        self.assertNotIn(" 0 ULPs", message)
        self.assertNotIn("a bug,", message)

    def test_two_modules_are_compared(self):
        text = "e { x = f32[9] parameter(0) ROOT r = f32[9] add(x, x) }"
        self.save("same.hlo", text.replace("add(x, x)", "subtract(x, negate(x))").encode())
        self.save("other.hlo", text.replace("add", "multiply").encode())
        self.save("unlike.hlo", text.replace("9", "8").encode())
        self.hlorun("-", "--reference-module=same.hlo", text=text)
        self.hlorun("-", "--reference-module=other.hlo", text=text, status=1)
        self.hlorun("-", "--reference-module=unlike.hlo", text=text, status=2)
