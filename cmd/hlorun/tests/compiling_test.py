import json
import os
import re
import subprocess
import unittest
from pathlib import Path

from command import ADD, CONVOLUTION, HAS_GPU_BACKEND, HLORUN, INPUTS, SUM, CommandTest, cases


class Emitting(CommandTest):
    def test_passes_can_be_disabled(self):
        self.assertIn("fusion(", self.hlorun(CONVOLUTION, "--emit=hlo").stdout)
        self.assertNotIn(
            "fusion(", self.hlorun(CONVOLUTION, "--emit=hlo", "--disable-passes=fusion").stdout
        )

    def test_each_stage(self):
        for stage, mark in (("kernels", "fma("), ("buffers", ", result"), ("llvm", "define void")):
            self.assertIn(mark, self.hlorun(CONVOLUTION, f"--emit={stage}").stdout)

    def test_each_instruction_set_gets_its_vectors(self):
        for name, mark in (
            ("avx2", r"vfmadd.*ymm"),
            ("avx512", r"vfmadd.*zmm"),
            ("neon", r"fmla.*\.4s"),
        ):
            self.assertRegex(
                self.hlorun(CONVOLUTION, "--emit=asm", f"--cpu-arch={name}").stdout, mark
            )

    @unittest.skipUnless(HAS_GPU_BACKEND and Path(os.environ["PTXAS"]).exists(), "needs ptxas")
    def test_ptxas_assembles_every_kernel(self):
        modules = [*cases("ops"), *cases("schedules"), *cases("examples"), *cases("gpu")]
        for number, text in enumerate(modules):
            arch = ("sm_75", "sm_80", "sm_90", "sm_100", "sm_120")[number % 5]
            self.hlorun(
                "-",
                "--backend=gpu",
                "--emit=ptx",
                f"--gpu-arch={arch}",
                "--output=k.ptx",
                text=text,
            )
            for part in (self.folder / "k.ptx").read_bytes().split(b"// -----\n"):
                ptx = self.save("part.ptx", part)
                command = [os.environ["PTXAS"], f"-arch={arch}", ptx, "-o", "k.cubin"]
                done = subprocess.run(
                    command, cwd=self.folder, capture_output=True, text=True, check=False
                )
                self.assertEqual(done.returncode, 0, text + done.stderr)


class Tuning(CommandTest):
    """What makes a schedule fast leaves its results alone, so it is looked for in the code."""

    def emitted(self, body, stage="kernels", arch="avx2"):
        text = f"ENTRY main {{ {body} }}"
        return self.hlorun("-", f"--emit={stage}", f"--cpu-arch={arch}", text=text).stdout

    def product(self, a, b, result, *rest):
        dims = "lhs_contracting_dims={1}, rhs_contracting_dims={0}"
        return self.emitted(f"r = {result} dot({a} parameter(0), {b} parameter(1)), {dims}", *rest)

    def test_bytes_are_multiplied_four_at_a_time_with_vnni(self):
        shapes = ("s8[64,256]", "s8[256,64]", "s32[64,64]")
        self.assertRegex(self.product(*shapes, "asm", "avx512vnni"), r"vpdpbusd.*zmm")
        self.assertRegex(self.product(*shapes, "asm", "avx512"), r"vpmaddwd.*zmm")

    def test_interior_padding_shuffles_one_load(self):
        body = "r = f32[199] pad(f32[100] parameter(0), f32[] parameter(1)), padding=0_0_1"
        self.assertNotIn("gather", self.emitted(body, "llvm"))

    def test_only_a_long_product_is_unrolled(self):
        small, large = (
            self.product(f"f32[{rows},64]", "f32[64,48]", f"f32[{rows},48]").count("fma(")
            for rows in (48, 48000)
        )
        self.assertEqual(large, 4 * small)

    def test_a_long_map_keeps_four_chains_interleaved(self):
        lines = ["y = f32[524288] parameter(0)", "x0 = f32[524288] parameter(1)"]
        ops = ["add", "multiply"] * 20
        lines += [f"x{i + 1} = f32[524288] {op}(x{i}, y)" for i, op in enumerate(ops)]
        steps = re.findall(r"v(add|mul)ps.*%ymm", self.emitted("\n".join(lines), "asm"))
        self.assertEqual(steps, (["add"] * 4 + ["mul"] * 4) * 20)

    def test_a_lone_inner_product_has_several_chains(self):
        text = self.product("f32[1,8]", "f32[8,1]", "f32[1,1]")
        self.assertEqual((text.count("fma("), text.count("add(")), (8, 3))

    def test_only_a_huge_transpose_bypasses_the_cache(self):
        def bypasses(size, then):
            x = f"f32[{size},{size}]"
            body = f"t = transpose({x} parameter(0)), dimensions={{1,0}} r = {then}"
            return "vmovntps" in self.emitted(body, "asm")

        self.assertTrue(bypasses(2048, "negate(t)"))
        self.assertFalse(bypasses(512, "negate(t)"))
        self.assertFalse(bypasses(2048, "add(t, f32[2048,2048] parameter(1))"))

    def test_only_a_huge_fill_bypasses_the_cache(self):
        def bypasses(rows):
            body = f"r = f32[{rows},1024] broadcast(f32[] parameter(0)), dimensions={{}}"
            return "vmovntps" in self.emitted(body, "asm")

        self.assertEqual([bypasses(4096), bypasses(8192)], [False, True])

    def test_a_counted_loop_neither_wraps_nor_clamps_its_index(self):
        def chooses(first):
            (self.folder / "m.hlo").write_text(f"""
                more {{ s = (s32[], f32[], f32[99]) parameter(0)
                  i = s32[] get-tuple-element(s), index=0
                  r = compare(i, s32[] constant(99)), direction=LT }}
                step {{ s = (s32[], f32[], f32[99]) parameter(0)
                  i = s32[] get-tuple-element(s), index=0
                  sum = f32[] get-tuple-element(s), index=1
                  x = f32[99] get-tuple-element(s), index=2
                  is_negative = compare(i, s32[] constant(0)), direction=LT
                  at = select(is_negative, add(i, s32[] constant(99)), i)
                  term = f32[1] dynamic-slice(x, at), dynamic_slice_sizes={{1}}
                  r = tuple(add(i, s32[] constant(1)), add(sum, f32[] reshape(term)), x) }}
                ENTRY main {{
                  s = tuple(s32[] constant({first}), f32[] constant(0), f32[99] parameter(0))
                  end = while(s), condition=more, body=step
                  r = f32[] get-tuple-element(end), index=1 }}""")
            self.hlorun("m.hlo", "--reference=interpreter")
            return "cmov" in self.hlorun("m.hlo", "--emit=asm", "--cpu-arch=avx2").stdout

        self.assertEqual([chooses(0), chooses(-120)], [False, True])

    def test_rows_that_a_gather_picks_are_prefetched(self):
        body = """r = f32[500,64] gather(f32[9000,64] parameter(0), s32[500,1] parameter(1)),
            offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1,
            slice_sizes={1,64}"""
        self.assertIn("prefetch", self.emitted(body))

    def test_a_row_kernel_prefetches_its_next_block(self):
        text = """sum { r = add(f32[] parameter(0), f32[] parameter(1)) }
            ENTRY main {
              x = f32[4096,512] parameter(0)
              totals = reduce(x, f32[] constant(0)), dimensions={1}, to_apply=sum
              spread = f32[4096,512] broadcast(totals), dimensions={0}
              r = divide(x, spread)
            }"""
        self.assertEqual(self.hlorun("-", "--emit=kernels", text=text).stdout.count("prefetch"), 2)

    def test_a_real_transform_needs_no_room_for_a_complex_line(self):
        def scratch_places(body):
            return max(int(place) for place in re.findall(r"\+ (\d+)\]", self.emitted(body)))

        real = scratch_places("r = fft(f32[8,512] parameter(0)), fft_type=RFFT, fft_length={512}")
        full = scratch_places("r = fft(c64[8,512] parameter(0)), fft_type=FFT, fft_length={512}")
        self.assertLess(real, 0.6 * full)

    def test_a_shift_by_a_constant_is_one_instruction(self):
        body = """by = u32[64] broadcast(u32[] constant(13)), dimensions={}
            r = shift-left(u32[64] parameter(0), by)"""
        self.assertRegex(self.emitted(body, "asm"), r"vpslld\s+\$13")


class Measuring(CommandTest):
    def test_profile_names_instructions_and_lines(self):
        table = self.hlorun(CONVOLUTION, "--profile", "--trace=t.json").stdout
        self.assertRegex(table, r"100.0% +1 .*features biased activations \(9 12 15\)")
        (event,) = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        self.assertEqual((event["name"], event["ph"]), ("activations", "X"))

    def test_kernels_that_differ_in_constants_are_compiled_once(self):
        lines = [
            f"r{i} = f32[900] multiply(f32[900] parameter({i}), "
            f"f32[900] broadcast(f32[] constant({i + 2.5})))"
            for i in range(5)
        ]
        text = "e {\n" + "\n".join(lines) + "\nt = tuple(r0, r1, r2, r3, r4) }"
        words = ["-", "-v", "--no-cache", "--reference=interpreter", "--exact"]
        self.assertIn("for 1 functions", self.hlorun(*words, text=text).stderr)
        unshared = self.hlorun(*words, "--disable-passes=constant-hoisting", text=text)
        self.assertIn("for 5 functions", unshared.stderr)

    def test_kernels_that_differ_in_the_order_of_their_lines_are_compiled_once(self):
        text = """e {
            a = f32[99] abs(f32[99] parameter(0))  b = f32[99] negate(f32[99] parameter(1))
            d = f32[99] negate(f32[99] parameter(2))  c = f32[99] abs(f32[99] parameter(3))
            r = (f32[99], f32[99]) tuple(f32[99] subtract(a, b), f32[99] subtract(c, d)) }"""
        self.assertEqual(self.hlorun("-", "--emit=kernels", text=text).stdout.count("routine"), 1)

    def test_only_kernels_that_repay_it_are_optimized(self):
        def optimized(text, *words):
            log = self.hlorun("-", "-v", "--no-cache", "--output=r.npy", *words, text=text).stderr
            return "compiled, 1 of them optimized" in log

        small = "e { r = f32[9000] tanh(f32[9000] parameter(0)) }"
        large = """e { x = f32[1500,1500] parameter(0)
            r = f32[1500,1500] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={0} }"""
        self.assertFalse(optimized(small))
        self.assertTrue(optimized(small, "--optimize-all"))
        self.assertTrue(optimized(small, "--profile"))
        self.assertTrue(optimized(large))

    def test_cache_is_used_unless_damaged_or_refused(self):
        def compiles(*words):
            done = self.hlorun(ADD, *INPUTS, "-v", *words)
            self.assertEqual(done.stdout, SUM)
            return "LLVM IR" in done.stderr

        self.assertEqual([compiles("--no-cache"), compiles(), compiles()], [True, True, False])
        self.assertTrue(compiles("--no-cache"))
        (entry,) = (self.folder / "cache/hlorun").iterdir()
        entry.write_bytes(entry.read_bytes()[:-9])
        self.assertEqual([compiles(), compiles()], [True, False])

    def test_concurrent_runs_share_the_cache(self):
        command = [HLORUN, ADD, *INPUTS]
        runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(8)]
        self.assertEqual({run.communicate()[0] for run in runs}, {SUM})
        self.assertEqual(len(list((self.folder / "cache/hlorun").iterdir())), 1)
