"""What `negate` and `abs` do to the bits, here and in the PTX that a card would get."""

import itertools
import re
import unittest

from command import BACKENDS, HAS_GPU_BACKEND, CommandTest

# Zero, one, infinity, and NaNs that are quiet, signalling and full of ones.
WIDE = {
    "f16": (16, [0, 0x3C00, 0x7C00, 0x7E00, 0x7C01, 0x7FFF]),
    "bf16": (16, [0, 0x3F80, 0x7F80, 0x7FC0, 0x7F81, 0x7FFF]),
    "f32": (32, [0, 0x3F800000, 0x7F800000, 0x7FC00000, 0x7F800001, 0x7FFFFFFF]),
    "f64": (64, [0, 0x3FF << 52, 0x7FF << 52, 0xFFF << 51, (0x7FF << 52) + 1, (1 << 63) - 1]),
}
BYTES = ["f8e5m2", "f8e4m3", "f8e3m4", "f8e4m3fn", "f8e5m2fnuz", "f8e4m3fnuz", "f8e4m3b11fnuz"]
TYPES = {**WIDE, **dict.fromkeys(BYTES, (8, list(range(128)))), "f4e2m1fn": (4, list(range(8)))}
EXPRESSIONS = {
    "negate": "{t} negate({x})",
    "abs": "{t} abs({x})",
    "negated abs": "{t} negate({t} abs({x}))",
}


def meaning(name, kind, bits, sign):
    if kind.endswith("fnuz") and bits % sign == 0:  # its one zero, and its one NaN
        return bits
    return {"negate": bits ^ sign, "abs": bits % sign, "negated abs": bits | sign}[name]


def case(shape, given, wanted, body):
    def literal(values):
        return f"{shape} {{{', '.join(map(str, values))}}}"

    return f"""// input: {literal(given)}\n// expect: {literal(wanted)}
        e {{ p = {shape} parameter(0)\n{body}\nr = {shape} bitcast-convert(y) }}\n"""


def cases():
    for kind, (width, magnitudes) in TYPES.items():
        sign = 1 << (width - 1)
        given = magnitudes + [bits | sign for bits in magnitudes]
        shape, floats = f"u{width}[{len(given)}]", f"{kind}[{len(given)}]"
        start = f"x = {floats} bitcast-convert(p)\n"
        for name, expression in EXPRESSIONS.items():
            wanted = [meaning(name, kind, bits, sign) for bits in given]
            yield case(shape, given, wanted, f"{start}y = " + expression.format(t=floats, x="x"))
        if width >= 32:
            pairs = f"c{2 * width}[{len(given)}]"
            for part in ("real", "imag"):
                body = f"{start}y = {floats} {part}({pairs} negate({pairs} complex(x, x)))"
                yield case(shape, given, [bits ^ sign for bits in given], body)


class SignBits(CommandTest):
    def test_only_the_sign_changes(self):
        self.save("signs.hlo", "// -----\n".join(cases()).encode())
        for backend in BACKENDS:
            self.hlorun("--check", "signs.hlo", f"--backend={backend}")
        self.hlorun("--check", "signs.hlo", "--passes=bfloat16-normalization")

    def test_a_negation_is_not_folded_into_what_made_the_nan(self):
        def bits(op, backend):
            t = "f32[100000]"  # enough work for LLVM to be asked for good code
            text = f"""e {{ x = {t} broadcast(f32[] parameter(0)), dimensions={{}}
                three = {t} broadcast(f32[] constant(3)), dimensions={{}}
                r = {t} {op}({t} multiply(x, three)) }}"""
            flags = ["--input=f32[] nan", f"--backend={backend}", "--output=bits.npy"]
            self.hlorun("-", *flags, text=text)
            return int.from_bytes((self.folder / "bits.npy").read_bytes()[-4:], "little")

        for backend in BACKENDS:
            self.assertEqual(bits("negate", backend) ^ bits("copy", backend), 1 << 31)


@unittest.skipUnless(HAS_GPU_BACKEND, "needs the GPU backend")
class Ptx(CommandTest):
    def ptx(self, text, arch="sm_90"):
        return self.hlorun(
            "-", "--backend=gpu", "--emit=ptx", f"--gpu-arch={arch}", text=text
        ).stdout

    def test_no_stored_float_comes_from_neg_or_abs(self):
        for text in cases():
            if "f8" not in text and "f4" not in text:
                self.assertNotRegex(self.ptx(text), r"\b(neg|abs)\.b?f", text)

    def test_arithmetic_keeps_its_free_abs(self):
        text = "e { x = f32[8] parameter(0)  r = f32[8] add(f32[8] abs(x), x) }"
        self.assertIn("abs.f32", self.ptx(text))

    def test_no_packed_instruction_that_ptxas_has_miscompiled(self):
        for kind in "s16", "f32":
            text = f"e {{ x = {kind}[64] parameter(0)  r = add(x, {kind}[64] parameter(1)) }}"
            self.assertNotRegex(self.ptx(text, "sm_100"), r"(s16|f32)x2")

    def test_no_maximum_or_minimum_reads_a_negation(self):
        spellings = [
            "{t} negate(y)",
            "{t} abs(y)",
            "{t} subtract(zero, y)",
            "{t} multiply(y, {t} not(zero))",
            "{t} add({t} not(y), one)",
            "{t} subtract(x, {t} add(x, y))",
            "{t} subtract(z, y)",
        ]
        archs = itertools.cycle(["sm_80", "sm_90", "sm_100"])
        for kind, op, spelling in itertools.product(
            ["s32", "s16"], ["maximum", "minimum"], spellings
        ):
            t = f"{kind}[256]"
            negation = spelling.format(t=t)
            text = f"""e {{ x = {t} parameter(0)  y = {t} parameter(1)  z = {t} parameter(2)
                zero = {t} broadcast({kind}[] constant(0)), dimensions={{}}
                one = {t} broadcast({kind}[] constant(1)), dimensions={{}}
                n = {negation}\nr = {t} {op}({t} {op}(x, n), z) }}"""
            ptx = self.ptx(text, next(archs))
            negated = set(re.findall(r"\b(?:neg|sub)\.s\d+\s+(%\w+)", ptx))
            compared = re.findall(r"\b(?:max|min)\.s\w+\s+%\w+, (.*);", ptx)
            self.assertTrue(compared)
            self.assertFalse(negated & set(", ".join(compared).split(", ")), text)
