import math
import random
import re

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
        self.assertIn("of what rounding allows", message)
        self.assertIn("nothing but rounding noise", message)
        self.judged(text, literal([0.01] * 8), status=1)
        self.judged(text, zeros, "--rel-error=0.5", status=1)

    def test_large_terms_that_cancel_do_not_pass_for_jumps(self):
        # Each result is 0, and only its row's noise may excuse an error in it.
        text = """e { r = f32[64,64] dot(f32[64,256] parameter(0), f32[256,64] parameter(1)),
            lhs_contracting_dims={1}, rhs_contracting_dims={0} }"""

        def matrix(rows):
            values = str(rows).replace("[", "{").replace("]", "}")
            return f"f32[{len(rows)},{len(rows[0])}] {values}"

        def cancelling(size):
            return [0] * 77 + [size, -size] + [0] * 177

        draw = random.Random(0)
        weights = [[draw.uniform(1, 2) for _ in range(64)]] * 256
        rows = [cancelling(draw.uniform(1, 2) * (1000 if i > 0 else 1)) for i in range(64)]
        self.save("a.txt", matrix(rows).encode())
        self.save("w.txt", matrix(weights).encode())
        for error, status in ((1e-6, 0), (1e-3, 1)):
            golden = [[0] * 64 for _ in range(64)]
            golden[0][2] = error
            self.judged(text, matrix(golden), "--input=@a.txt", "--input=@w.txt", status=status)

    def test_the_noise_is_tighter_than_the_fixed_bounds(self):
        right = values_of(self.hlorun("-", "--backend=interpreter", text=SUMS).stdout)
        self.judged(SUMS, literal(right))
        wrong = literal([right[0] + 1e-3, *right[1:]])
        self.judged(SUMS, wrong, "--tolerance=fixed")
        self.assertIn("1 of 64", self.judged(SUMS, wrong, status=1))

    def test_an_f16_logistic_may_round_at_each_of_its_steps(self):
        start = """e { x = f16[300,500] multiply(f16[300,500] parameter(0),
            f16[300,500] broadcast(f16[] constant(8)))"""

        def golden(top):
            steps = f"""one = f16[300,500] broadcast(f16[] constant(1))
                sum = f16[300,500] add(one, f16[300,500] exponential(f16[300,500] negate(x)))
                r = f16[300,500] divide(f16[300,500] broadcast(f16[] constant({top})), sum) }}"""
            self.hlorun("-", "--output=r.npy", text=f"{start}\n{steps}")
            return "@r.npy"

        whole = start + "\nr = f16[300,500] logistic(x) }"
        self.judged(whole, golden(1))
        self.judged(whole, golden(1.002), status=1)

    def test_a_small_error_that_all_elements_share_is_found(self):
        text = "e { ROOT r = bf16[4000] tanh(bf16[4000] parameter(0)) }"
        right = values_of(self.hlorun("-", text=text).stdout)
        wrong = literal([value * 1.012 for value in right], "bf16")
        self.judged(text, wrong, "--tolerance=fixed")
        self.assertIn("root mean square", self.judged(text, wrong, status=1))

    def test_an_error_below_the_noise_of_each_element_shows_in_the_sums(self):
        text = """e { x = bf16[256,32] tanh(bf16[256,32] parameter(0))
            ROOT r = f32[256,8] dot(x, bf16[32,8] parameter(1)),
                lhs_contracting_dims={1}, rhs_contracting_dims={0} }"""
        rows = re.findall(r"{([^{}]*)}", self.hlorun("-", text=text).stdout)
        right = [[float(word) for word in row.split(",")] for row in rows]
        noise = random.Random(0)

        def golden(bias):
            rows = (
                [x + noise.gauss(bias * (-1) ** j, 3e-4) for j, x in enumerate(row)]
                for row in right
            )
            return "f32[256,8] " + str(list(rows)).replace("[", "{").replace("]", "}")

        self.judged(text, golden(0))
        self.assertIn("the sums over dimension 0", self.judged(text, golden(6e-4), status=1))

    def test_measuring_stops_once_the_verdict_is_clear(self):
        printed = self.hlorun("-", text=SUMS).stdout
        right = values_of(printed)
        self.assertNotIn("measuring", self.judged(SUMS, printed, "-v"))
        for factor, status, runs in ((1 + 1e-7, 0, "4"), (2, 1, "12")):
            said = self.judged(SUMS, literal([x * factor for x in right]), "-v", status=status)
            self.assertEqual(re.findall(r"up to (\d+) runs", said)[-1], runs)

    def test_an_output_that_no_rounding_reaches_must_be_equal(self):
        text = """e { x = bf16[2] parameter(0)
            ROOT r = tuple(reverse(x), dimensions={0}, tanh(x)) }"""
        words = ["--input=bf16[2] {0, 1.125}"]
        self.judged(text, "(bf16[2] {1.125, 0}, bf16[2] {0, 0.8125})", *words)
        self.judged(text, "(bf16[2] {1.133, 0}, bf16[2] {0, 0.8125})", *words, status=1)

    def test_a_typed_golden_is_trusted_to_its_digits(self):
        text = "e { ROOT r = f32[2] sqrt(f32[2] constant({2, 0.25})) }"
        for digits, status in (
            ("1.414", 0),
            ("14142e-4", 0),
            ("1.415", 1),
            ("1.41400", 1),
            ("1.41", 1),
        ):
            self.judged(text, f"f32[2] {{{digits}, 0.5}}", status=status)
        self.judged(text, "f32[2] {1.4142135, 0.5001}", status=1)

    def test_where_a_run_gives_a_nan_only_a_nan_is_excused(self):
        text = """e { x = f32[] exponential(f32[] log(f32[] parameter(0)))
            ROOT r = f32[] sqrt(f32[] subtract(x, f32[] parameter(1))) }"""
        words = ["--input=f32[] 3.3", "--input=f32[] 3.3"]
        for value, status in (("nan", 0), ("0.00049", 0), ("0.5", 1), ("inf", 1)):
            self.judged(text, f"f32[] {value}", *words, status=status)

    def test_an_infinity_matches_a_number_only_on_the_brink(self):
        for kind, largest, brink in (("f16", "65504", "16"), ("f32", "3.4028235e38", "1.1e31")):
            text = f"e {{ ROOT r = add({kind}[] constant({largest}), {kind}[] parameter(0)) }}"
            self.judged(text, f"{kind}[] {largest}", f"--input={kind}[] {brink}")
            self.judged(text, f"{kind}[] {largest}", f"--input={kind}[] {largest}", status=1)

    def test_an_index_may_be_a_rival_and_nothing_between(self):
        text = """e { x = f32[6] exponential(f32[6] parameter(0))
            top = (f32[1], s32[1]) topk(x), k=1, largest=true
            ROOT r = s32[1] get-tuple-element(top), index=1 }"""
        for index, status in ((0, 0), (5, 0), (1, 1), (4, 1)):
            given = "--input=f32[6] {0.7, 0, 0.6, 0, 0, 0.70000005}"
            self.judged(text, f"s32[1] {{{index}}}", given, status=status)

    def test_a_function_that_has_levelled_off_may_be_a_step_short(self):
        text = "e { ROOT r = add(f32[] tanh(f32[] parameter(0)), f32[] constant(1)) }"
        for value, status in (("5.9604645e-8", 0), ("1.2345678e-5", 1)):
            self.judged(text, f"f32[] {value}", "--input=f32[] -11.3", status=status)

    def test_a_few_runs_that_round_alike_raise_no_alarm(self):
        text = """e { product = multiply(f32[] parameter(0), f32[] constant(1.1))
            ROOT r = subtract(product, f32[] parameter(1)) }"""
        for i in range(20):
            x = 1.7 + i / 200
            words = ["-", f"--input=f32[] {x}", f"--input=f32[] {round(1.1 * x, 5)}"]
            value = float(self.hlorun(*words, text=text).stdout.split()[-1])
            self.judged(text, f"f32[] {value + 2**-23:.8e}", *words[1:])

    def test_dynamic_dimensions_are_measured(self):
        text = "e { ROOT r = f32[<=4] exponential(f32[<=4] parameter(0)) }"
        for value, status in ((2.7182820, 0), (2.7183001, 1)):
            self.judged(text, f"f32[2] {{1, {value:.7f}}}", "--input=f32[2] {0, 1}", status=status)

    def test_tf32_is_named_and_allowed_where_the_product_takes_it(self):
        text = """e { ROOT r = f32[] dot(f32[2] parameter(0), f32[2] constant({1, 1})),
            lhs_contracting_dims={0}, rhs_contracting_dims={0} }"""
        words = ["f32[] 2.0000000", "--input=f32[2] {1.0003, 1.0004}"]
        self.assertIn("--tf32", self.judged(text, *words, status=1))
        self.judged(text, *words, "--tf32")
        text = text.replace("={0} }", "={0}, operand_precision={highest,highest} }")
        self.assertNotIn("--tf32", self.judged(text, *words, status=1))
        self.judged(text, *words, "--tf32", status=1)

    def test_flushed_denormals_are_named(self):
        text = "e { ROOT r = f32[] multiply(f32[] parameter(0), f32[] constant(1e30)) }"
        self.assertIn("denormals", self.judged(text, "f32[] 0", "--input=f32[] 1e-40", status=1))
        self.assertNotIn("denormals", self.judged(text, "f32[] 5", "--input=f32[] 1e-40", status=1))

    def test_a_less_precise_reference_module_excuses_nothing(self):
        text = "e { x = f32[99] parameter(0)  ROOT r = f32[99] multiply(x, x) }"
        self.save(
            "half.hlo",
            text.replace("multiply(x, x)", "convert(bf16[99] convert(multiply(x, x)))").encode(),
        )
        done = self.hlorun("-", "--reference-module=half.hlo", text=text, status=1)
        self.assertIn("far less precise", done.stderr)

    def test_a_piece_that_no_device_gives_fails(self):
        self.save(
            "whole.hlo",
            b"""e { x = f32[4] parameter(0), sharding={replicated}
            ROOT r = f32[4] broadcast(f32[] constant(1)) }""",
        )
        text = """HloModule m, num_partitions=2
            ENTRY e { x = f32[4] parameter(0)  ROOT r = f32[2] broadcast(f32[] constant(1)) }"""
        self.hlorun("-", "--reference-module=whole.hlo", text=text)
        self.save(
            "whole.hlo",
            b"""e { x = f32[4] parameter(0), sharding={replicated}
            ROOT r = f32[3,3] broadcast(f32[] constant(1)) }""",
        )
        text = text.replace("partitions=2", "partitions=3").replace("f32[2]", "f32[2,2]")
        done = self.hlorun("-", "--reference-module=whole.hlo", text=text, status=1)
        self.assertIn("no device gives", done.stderr)

    def test_only_what_is_near_a_tie_may_jump(self):
        text = """e { x = f32[2] parameter(0)
            ROOT r = f32[2] floor(f32[2] exponential(f32[2] log(x))) }"""
        words = ["--input=f32[2] {7, 7.5}"]
        self.judged(text, "f32[2] {6, 7}", *words)
        self.judged(text, "f32[2] {7, 7}", *words)
        self.judged(text, "f32[2] {7, 6}", *words, status=1)
        self.judged(text, "f32[2] {9, 7}", *words, status=1)

    def test_masks_do_not_loosen_the_fixed_bounds(self):
        text = "e { ROOT r = f32[40] log-plus-one(f32[40] parameter(0)) }"
        given = [1e-12 * random.Random(i).uniform(1, 2) for i in range(15)] + [1e30] * 25
        right = [math.log1p(value) for value in given]
        self.judged(text, literal(right), f"--input={literal(given)}", "--tolerance=fixed")
        wrong = literal([right[0] * 1.1, *right[1:]])
        self.judged(text, wrong, f"--input={literal(given)}", "--tolerance=fixed", status=1)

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
