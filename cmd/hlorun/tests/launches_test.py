"""No op may leave a GPU idle or do far more than its work, whatever its size."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from command import ADD, GIB, HAS_GPU_BACKEND, CommandTest, cases

COMBINERS = """
add { ROOT r = f32[] add(f32[] parameter(0), f32[] parameter(1)) }
count { ROOT r = s32[] add(s32[] parameter(0), s32[] parameter(1)) }
keeps { ROOT r = pred[] compare(f32[] parameter(0), f32[] parameter(1)), direction=GE }
less {
  ROOT r = pred[] compare(f32[] parameter(0), f32[] parameter(1)), direction=LT, type=TOTALORDER
}
larger {
  a = f32[] parameter(0)  i = s32[] parameter(1)  b = f32[] parameter(2)  j = s32[] parameter(3)
  greater = pred[] compare(a, b), direction=GE
  is_nan = pred[] compare(a, a), direction=NE
  keeps = pred[] or(greater, is_nan)
  ROOT r = (f32[], s32[]) tuple(f32[] select(keeps, a, b), s32[] select(keeps, i, j))
}
"""
X = "x = f32[{m},{n}] parameter(0)  zero = f32[] constant(0)"
INDEXED = "inserted_window_dims={{0}}, scatter_dims_to_operand_dims={{0}}, index_vector_dim=1"

# Each needs work in proportion to m * n.
OPS = {
    "row sums": "r = f32[{m}] reduce(x, zero), dimensions={{1}}, to_apply=add",
    "column sums": "r = f32[{n}] reduce(x, zero), dimensions={{0}}, to_apply=add",
    "inner product": """
        r = f32[] dot(x, x), lhs_contracting_dims={{0,1}}, rhs_contracting_dims={{0,1}}""",
    "row argmax": """i = s32[{m},{n}] iota(), iota_dimension=1
        r = (f32[{m}], s32[{m}]) reduce(x, i, zero, s32[] constant(0)), dimensions={{1}},
            to_apply=larger""",
    "column argmax": """i = s32[{m},{n}] iota(), iota_dimension=0
        r = (f32[{n}], s32[{n}]) reduce(x, i, zero, s32[] constant(0)), dimensions={{0}},
            to_apply=larger""",
    "running rows": """r = f32[{m},{n}] reduce-window(x, zero),
        window={{size=1x{n} pad=0_0x{n_less}_0}}, to_apply=add""",
    "running columns": """r = f32[{m},{n}] reduce-window(x, zero),
        window={{size={m}x1 pad={m_less}_0x0_0}}, to_apply=add""",
    "softmax": """e = f32[{m},{n}] exponential(x)
        sums = f32[{m}] reduce(e, zero), dimensions={{1}}, to_apply=add
        spread = f32[{m},{n}] broadcast(sums), dimensions={{0}}
        r = f32[{m},{n}] divide(e, spread)""",
    "segment sum": """r = f32[7,{n}] scatter(f32[7,{n}] parameter(1), s32[{m}] parameter(2), x),
        update_window_dims={{1}}, to_apply=add, """
    + INDEXED,
    "histogram": """at = s32[{size}] reshape(s32[{m},{n}] convert(x))
        r = s32[{m}] scatter(s32[{m}] parameter(1), at, at), update_window_dims={{}},
        to_apply=count, """
    + INDEXED,
    "pool gradient": """r = f32[{m},{n}] select-and-scatter(x, x, zero),
        window={{size=3x3 pad=1_1x1_1}}, select=keeps, scatter=add""",
    "sort": "r = f32[{m},{n}] sort(x), dimensions={{1}}, to_apply=less",
    "top-k": "r = (f32[{m},20], s32[{m},20]) topk(x), k=20, largest=true",
}
SIZES = [(1, 3000017), (3, 1 << 20), (70, 50257), (1500, 2000), (40009, 96), (1 << 17, 21)]

ATTENTION = """
largest {{ ROOT r = f32[] maximum(f32[] parameter(0), f32[] parameter(1)) }}
ENTRY e {{
  s = f32[{b},{q},{k}] dot(bf16[{b},{q},{d}] parameter(0), bf16[{b},{k},{d}] parameter(1)),
      lhs_batch_dims={{0}}, lhs_contracting_dims={{2}},
      rhs_batch_dims={{0}}, rhs_contracting_dims={{2}}
  most = f32[{b},{q}] reduce(s, f32[] constant(-inf)), dimensions={{2}}, to_apply=largest
  mosts = f32[{b},{q},{k}] broadcast(most), dimensions={{0,1}}
  e = f32[{b},{q},{k}] exponential(f32[{b},{q},{k}] subtract(s, mosts))
  total = f32[{b},{q}] reduce(e, f32[] constant(0)), dimensions={{2}}, to_apply=add
  totals = f32[{b},{q},{k}] broadcast(total), dimensions={{0,1}}
  w = bf16[{b},{q},{k}] convert(f32[{b},{q},{k}] divide(e, totals))
  r = bf16[{b},{q},{d}] dot(w, bf16[{b},{k},{d}] parameter(2)),
      lhs_batch_dims={{0}}, lhs_contracting_dims={{2}},
      rhs_batch_dims={{0}}, rhs_contracting_dims={{1}}
}}"""
# Heads, queries, keys and features.
ATTENTION_SIZES = [
    (48, 1000, 1000, 64),
    (32, 4096, 4096, 128),
    (16, 2048, 2048, 256),
    (384, 197, 197, 80),
    (64, 300, 77, 36),
    (256, 1, 8000, 128),
    (40, 8, 16384, 64),
    (1, 4096, 50000, 96),
]
QUANTIZED = """ENTRY e {{
  w = bf16[{k},{n}] convert(s8[{k},{n}] parameter(1))
  r = bf16[{m},{n}] dot(bf16[{m},{k}] parameter(0), w),
      lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}
}}"""
QUANTIZED_SIZES = [(2, 8192, 1024), (24, 4099, 11001), (64, 768, 50257), (9, 1 << 18, 40)]


@unittest.skipUnless(HAS_GPU_BACKEND, "needs the GPU backend")
class Launches(CommandTest):
    def modules(self):
        for name, op in OPS.items():
            for m, n in SIZES:
                sizes = {"m": m, "n": n, "m_less": m - 1, "n_less": n - 1, "size": m * n}
                body = f"{X} {op}".format(**sizes)
                yield f"{name} of {m} by {n}", m * n, f"{COMBINERS} ENTRY e {{ {body} }}"
        for b, q, k, d in ATTENTION_SIZES:
            text = COMBINERS + ATTENTION.format(b=b, q=q, k=k, d=d)
            yield f"attention of {b, q, k, d}", b * q * k * d, text
        for m, k, n in QUANTIZED_SIZES:
            yield f"product of {m, k, n}", k * n, QUANTIZED.format(m=m, k=k, n=n)

    def emit(self, stage, text, *words):
        return self.hlorun("-", "--backend=gpu", f"--emit={stage}", *words, text=text).stdout

    def test_kernels_fill_the_gpu_and_waste_little(self):
        for name, work, text in self.modules():
            table = self.emit("launches", text)
            kernels = re.findall(r"(?m)^ *(\d+) +(\d+) +(\d+) ", table)
            with self.subTest(name):
                self.assertTrue(kernels)
                for blocks, threads, steps in (map(int, kernel) for kernel in kernels):
                    self.assertLessEqual(blocks * threads * steps, 4 * work, table)
                    self.assertTrue(blocks * threads >= 30000 or steps < 500, table)

    @unittest.skipUnless(Path(os.environ["PTXAS"]).exists(), "needs ptxas")
    def test_nothing_spills(self):
        for number, (name, _, text) in enumerate(self.modules()):
            arch = ("sm_80", "sm_90")[number % 7 % 2]
            command = [os.environ["PTXAS"], "-v", f"-arch={arch}", "-", "-o", os.devnull]
            ptx = self.emit("ptx", text, f"--gpu-arch={arch}")
            log = subprocess.run(command, input=ptx, capture_output=True, text=True, check=True)
            self.assertEqual(set(re.findall(r"(\d+) bytes spill", log.stderr)), {"0"}, name)

    def test_attention_stores_only_its_result(self):
        for b, q, k, d in ATTENTION_SIZES:
            plan = self.emit("buffers", COMBINERS + ATTENTION.format(b=b, q=q, k=k, d=d))
            self.assertLess(int(re.match(r"arena: (\d+)", plan)[1]), 2 * b * q * d + 256)

    def test_fused_attention_of_a_long_sequence_fits(self):
        text = next(case for case in cases("gpu") if "8,192 tokens" in case)
        for backend in "cpu", "gpu":
            plan = self.hlorun("-", f"--backend={backend}", "--emit=buffers", text=text).stdout
            self.assertLess(int(re.match(r"arena: (\d+)", plan)[1]), 2 * GIB)

    def test_complex_numbers_move_whole(self):
        text = "e { x = c64[1000] parameter(0)  r = c64[1000] multiply(x, x) }"
        self.assertNotRegex(self.emit("ptx", text), r"(ld|st)\.global\.b32")

    def test_quantized_weights_are_not_stored_widened(self):
        for m, k, n in QUANTIZED_SIZES:
            plan = self.emit("buffers", QUANTIZED.format(m=m, k=k, n=n))
            self.assertNotIn(f"bf16[{k},{n}]", plan)

    def test_table_counts_steps_and_bytes(self):
        text = """less { ROOT r = f32[] subtract(f32[] parameter(0), f32[] parameter(1)) }
            ENTRY e { r = f32[300] reduce(f32[300,1000] parameter(0), f32[] constant(0)),
                      dimensions={1}, to_apply=less }"""
        self.assertEqual(
            self.emit("launches", text).split(),
            [
                "blocks",
                "threads",
                "steps",
                "bytes",
                "schedule",
                "2",
                "256",
                "1000",
                "1201200",
                "serial-reduction",
                "//",
                "r",
            ],
        )

    def test_the_cpu_has_none(self):
        self.assertIn("--backend=gpu", self.hlorun(ADD, "--emit=launches", status=2).stderr)
