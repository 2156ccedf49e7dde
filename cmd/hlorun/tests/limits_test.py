"""Modules that are huge, or past a limit. Each run has caps on memory and processor time."""

import zipfile

from command import BACKENDS, CONVOLUTION, GIB, IS_SANITIZED, CappedTest, npy


def entry(*lines):
    return "ENTRY e {\n" + "\n".join(lines) + "\n}\n"


def chain_of_computations(depth, body):
    """Each computation takes and gives an s32[], and `body` says how it uses the one before."""
    text = "c0 { ROOT r = negate(s32[] parameter(0)) }\n"
    for i in range(1, depth + 1):
        text += (
            f"c{i} {{ x = s32[] parameter(0)\n ROOT r = {body.replace('BEFORE', f'c{i - 1}')} }}\n"
        )
    return text


class PastALimit(CappedTest):
    def refused(self, text, *words):
        return self.capped(text, *words, status=2)

    def test_nesting(self):
        deep, cause = 100_000, "nested more than 200 levels"
        self.assertIn(cause, self.refused(entry(f"x = {'(' * deep}{')' * deep} parameter(0)")))
        self.assertIn(cause, self.refused(entry(f"x = {'negate(' * deep}")))
        self.assertIn(
            cause, self.refused("e { x = call(), to_apply={ " + "x = call(), to_apply={ " * deep)
        )
        wrapped = (f"t{i + 1} = tuple(t{i})" for i in range(deep))
        self.assertIn(cause, self.refused(entry("t0 = s32[] constant(1)", *wrapped)))
        literal = self.save("deep.txt", b"(" * deep)
        self.assertIn(cause, self.refused(entry("x = s32[] parameter(0)"), f"--input=@{literal}"))

    def test_call_depth(self):
        text = chain_of_computations(100_000, "call(x), to_apply=BEFORE")
        self.assertIn("calls nest more than 1000 deep", self.refused(text))

    def test_calls_that_double(self):
        text = chain_of_computations(60, "call(call(x), to_apply=BEFORE), to_apply=BEFORE")
        self.assertIn("with its calls written out", self.refused(text))

    def test_tuples_that_double(self):
        doubled = (f"t{i + 1} = tuple(t{i}, t{i})" for i in range(60))
        self.assertIn("parts in all", self.refused(entry("t0 = s32[] constant(1)", *doubled)))

    def test_rank(self):
        ones = ",".join("1" * 64)
        self.assertIn(
            "more than 64 dimensions", self.refused(entry(f"x = f32[1,{ones}] parameter(0)"))
        )
        inferred = entry(f"x = f32[{ones}] parameter(0)", "y = dot(x, x)")
        self.assertIn("more than 64 dimensions", self.refused(inferred))

    def test_element_counts(self):
        large = "x = f32[4294967296] parameter(0)"
        for lines in (
            ["x = f32[4294967296,4294967296] parameter(0)"],
            ["x = f32[0,4294967296,4294967296] parameter(0)"],
            [large, "y = dot(x, x)"],
            [large, "y = pad(x, f32[] constant(0)), padding=4503599627370496_1"],
        ):
            self.assertIn("more than 2^52 elements", self.refused(entry(*lines)))
        self.assertIn(
            "too large", self.refused(entry("x = f32[99999999999999999999] parameter(0)"))
        )

    def test_file_size(self):
        with (self.folder / "sparse").open("wb") as file:
            file.truncate(2 * GIB + 1)
        cause = "larger than the limit of 2 GiB"
        self.assertIn(cause, self.refused(None, "sparse"))
        self.assertIn(
            cause, self.capped(None, CONVOLUTION, "--input=@sparse", status=2, memory=4 * GIB)
        )
        self.assertIn(cause, self.capped(None, "/dev/zero", status=2, memory=4 * GIB, seconds=60))


class WithinTheLimits(CappedTest):
    def on_each_backend(self, text, result, *words, **caps):
        for backend in BACKENDS:
            with self.subTest(backend):
                self.assertEqual(self.capped(text, f"--backend={backend}", *words, **caps), result)

    def test_a_million_instructions(self):
        count = 100_000 if IS_SANITIZED else 1_000_000
        steps = (f"v{i + 1} = s32[] add(v{i}, v0)" for i in range(count))
        text = entry("v0 = s32[] parameter(0)", *steps)
        for backend in ("interpreter", "cpu"):
            result = self.capped(
                text, f"--backend={backend}", "--input=s32[] 1", memory=4 * GIB, seconds=120
            )
            self.assertEqual(result, f"s32[] {count + 1}\n")

    def test_ten_thousand_parameters(self):
        count = 10_000
        parameters = [f"p{i} = s32[] parameter({i})" for i in range(count)]
        everything = f"t = tuple({', '.join(f'p{i}' for i in range(count))})"
        sums = (f"s{i + 1} = add(s{i}, get-tuple-element(t), index={i})" for i in range(count))
        text = entry(*parameters, everything, "s0 = s32[] constant(0)", *sums)
        inputs = self.save("in.txt", "\n".join(f"s32[] {i}" for i in range(count)).encode())
        self.on_each_backend(text, f"s32[] {sum(range(count))}\n", f"--input=@{inputs}", seconds=30)

    def test_many_names_and_a_page_of_many_outputs(self):
        count = 30_000
        lines = (
            f'r{i} = negate(s32[] parameter({i}), metadata={{op_name="w[{i}].b"}})'
            for i in range(count)
        )
        text = entry(*lines, f"t = tuple({', '.join(f'r{i}' for i in range(count))})")
        with zipfile.ZipFile(self.folder / "a.npz", "w") as archive:
            for i in range(count):
                archive.writestr(f"{i}.b.npy", npy("<i4", (), i.to_bytes(4, "little")))
        self.assertIn("-29999\n", self.capped(text, "--set=@a.npz", "--backend=interpreter"))
        self.capped(text, "--html=page.html", seconds=25)

    def test_ten_thousand_operands(self):
        pieces = [f"p{i} = s32[1] negate(s32[1] constant({{{i}}}))" for i in range(10_000)]
        text = entry(
            *pieces,
            f"c = concatenate({', '.join(f'p{i}' for i in range(10_000))}), dimensions={{0}}",
            "r = slice(c), slice={[1:10000:9998]}",
        )
        self.on_each_backend(text, "s32[2] {-1, -9999}\n", "--no-passes", seconds=60)

    def test_ten_thousand_values_in_a_loop(self):
        count = 10_000
        state = f"({', '.join(['s32[]'] * count)})"
        steps = "\n".join(f"v{i} = add(get-tuple-element(s), index={i}, one)" for i in range(count))
        names = ", ".join(f"v{i}" for i in range(count))
        text = f"""more {{ i = get-tuple-element({state} parameter(0)), index=0
            r = compare(i, s32[] constant(20)), direction=LT }}
        step {{ s = {state} parameter(0)  one = s32[] constant(1)  {steps}  r = tuple({names}) }}
        """ + entry(
            "x = s32[] parameter(0)",
            f"w = while(tuple({', '.join('x' * count)})), condition=more, body=step",
        )
        result = "(\n" + ",\n".join(["s32[] 20"] * count) + "\n)\n"
        self.on_each_backend(text, result, "--input=s32[] 3", seconds=60)

    def test_a_constant_of_100_megabytes(self):
        count = 25_000_000
        text = "sum { r = add(s32[] parameter(0), s32[] parameter(1)) }\n" + entry(
            f"c = s32[{count}] constant({{{'1, 22, ' * (count // 2)}}})",
            "r = reduce(c, s32[] constant(0)), dimensions={0}, to_apply=sum",
        )
        for backend in ("interpreter", "cpu"):
            result = self.capped(text, f"--backend={backend}", seconds=60)
            self.assertEqual(result, f"s32[] {23 * count // 2}\n")

    def test_the_deepest_calls(self):
        positive = "positive { r = compare(s32[] parameter(0), s32[] constant(0)), direction=GT }\n"
        for body in (
            "call(x), to_apply=BEFORE",
            "fusion(x), kind=kLoop, calls=BEFORE",
            "while(x), condition=positive, body=BEFORE",
            "conditional(compare(x, s32[] constant(0)), direction=GT, x, x),"
            " true_computation=BEFORE, false_computation=c0",
        ):
            with self.subTest(body):
                text = positive + chain_of_computations(1000, body)
                self.on_each_backend(text, "s32[] -3\n", "--input=s32[] 3", seconds=60)

    def test_a_long_combiner(self):
        steps = "\n".join(f"v{i + 1} = xor(v{i}, y)" for i in range(50_001))
        text = f"mix {{ v0 = s32[] parameter(0)\n y = s32[] parameter(1)\n {steps} }}\n" + entry(
            "r = reduce(s32[3] parameter(0), s32[] constant(0)), dimensions={0}, to_apply=mix"
        )
        self.on_each_backend(text, "s32[] 7\n", "--input=s32[3] {1, 2, 4}", seconds=60)

    def test_empty_arrays_with_a_trillion_rows(self):
        n = 10**12
        module = entry(
            f"x = f32[{n},0] iota(), iota_dimension=0",
            f"i = s32[{n},0] constant({{}})",
            "v = f32[2] constant({1, 2})",
            "d = dot(x, f32[0,0] constant({})), lhs_contracting_dims={1}, rhs_contracting_dims={0}",
            "g = gather(v, i), offset_dims={1}, collapsed_slice_dims={}, start_index_map={},"
            " index_vector_dim=1, slice_sizes={0}",
            "s = scatter(v, i, x), update_window_dims={1}, inserted_window_dims={},"
            " scatter_dims_to_operand_dims={}, index_vector_dim=1,"
            " to_apply={ r = add(f32[] parameter(0), f32[] parameter(1)) }",
            f"c = convolution(f32[1,{n},0] reshape(x), f32[{n},0,1] reshape(x)),"
            f" window={{size={n}}}, dim_labels=b0f_0io->b0f",
            "r = tuple(d, g, s, f32[] reshape(c))",
        )
        expected = f"(\nf32[{n},0] {{}},\nf32[{n},0] {{}},\nf32[2] {{1, 2}},\nf32[] 0\n)\n"
        for backend in BACKENDS:
            self.assertEqual(self.capped(module, f"--backend={backend}"), expected)

    def test_the_highest_rank(self):
        ones = ",".join("1" * 63)
        order = ",".join(map(str, range(63, -1, -1)))
        text = entry(
            f"x = s32[2,{ones}] reshape(s32[2] parameter(0))",
            f"y = s32[2] reshape(transpose(reverse(x), dimensions={{0}}), dimensions={{{order}}})",
        )
        self.on_each_backend(text, "s32[2] {2, 1}\n", "--input=s32[2] {1, 2}")


class TooLargeForMemory(CappedTest):
    def test_the_largest_buffers_are_named_before_any_is_allocated(self):
        for line, words in (
            ("weights = f32[100000,100000,100] parameter(0)", []),
            ("weights = f32[100000,100000,100] iota(), iota_dimension=0", []),
            ("weights = f32[100000,100000,100] iota(), iota_dimension=0", ["--find-nan"]),
            ("weights = f32[100000,100000,100] constant({...})", ["--fill-elided-constants"]),
        ):
            for backend in BACKENDS:
                message = self.capped(entry(line), f"--backend={backend}", *words, status=4)
                self.assertIn("4000000000000 bytes: f32[100000,100000,100] weights", message)

    def test_a_transform_builds_no_tables_first(self):
        for length in (2**31, 2**31 - 1):
            text = entry(
                f"r = fft(c64[{length}] parameter(0)), fft_type=FFT, fft_length={{{length}}}"
            )
            for backend in BACKENDS:
                message = self.capped(text, f"--backend={backend}", "--max-memory=1GB", status=4)
                self.assertIn("the module needs", message)

    def test_a_total_that_overflows(self):
        arrays = [
            f"a{i} = c128[4503599627370496] broadcast(c128[] parameter({i}))" for i in range(300)
        ]
        text = entry(*arrays, f"t = tuple({', '.join(f'a{i}' for i in range(300))})")
        for backend in BACKENDS:
            self.assertIn("the module needs", self.capped(text, f"--backend={backend}", status=4))

    def test_max_memory(self):
        for backend in BACKENDS:
            message = self.hlorun(
                CONVOLUTION, f"--backend={backend}", "--max-memory=100KB", status=4
            ).stderr
            self.assertIn("401408 bytes: f32[2,28,28,64]", message)
            self.hlorun(CONVOLUTION, f"--backend={backend}", "--max-memory=1GB")
