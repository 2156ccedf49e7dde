#!/usr/bin/env python3
"""Prints the worst error of each math function in units in the last place.

On the cpu backend, a function of one f32 is tried on every input, against the C library's f64
function. The others, and all on gpu-sim, are sampled, against NumPy's extended precision. Needs
NumPy and SciPy, and takes a few minutes. Arguments name the functions to measure, in place of all.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

HLORUN = Path(__file__).resolve().parents[1] / "build/hlorun"
SAMPLES = 4_000_000

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "cbrt": np.cbrt,
    "exponential": np.exp,
    "exponential-minus-one": np.expm1,
    "exp2": np.exp2,
    "log": np.log,
    "log-plus-one": np.log1p,
    "log2": np.log2,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "erf": lambda x: special.erf(x.astype(np.float64)),
    "sine": np.sin,
    "cosine": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "power": np.power,
    "atan2": np.arctan2,
}
BINARY = ("power", "atan2")

# A result that is the rounded reference, or NaN with it, counts as no error.
EVERY_F32 = """
max {{ ROOT m = f64[] maximum(f64[] parameter(0), f64[] parameter(1)) }}
ENTRY main {{
  x = f32{n} bitcast-convert(u32{n} iota(), iota_dimension=0)
  actual = f32{n} {op}(x)
  exact = f64{n} {op}(f64{n} convert(x))
  rounded = f32{n} convert(exact)
  exponent = u64{n} and(u64{n} bitcast-convert(exact), u64{n} broadcast(u64[] constant({mask})))
  binade = f64{n} clamp(f64[] constant({least}), f64{n} bitcast-convert(exponent),
                        f64[] constant({most}))
  distance = f64{n} abs(f64{n} subtract(f64{n} convert(actual), exact))
  error = f64{n} divide(distance, binade)
  is_same = pred{n} compare(actual, rounded), direction=EQ
  actual_is_nan = pred{n} compare(actual, actual), direction=NE
  rounded_is_nan = pred{n} compare(rounded, rounded), direction=NE
  is_right = pred{n} or(is_same, pred{n} and(actual_is_nan, rounded_is_nan))
  zero = f64[] constant(0)
  errors = f64{n} select(is_right, f64{n} broadcast(zero), error)
  ROOT worst = f64[] reduce(errors, zero), dimensions={{0}}, to_apply=max
}}"""


def run(module: str, *flags: str) -> str:
    command = [str(HLORUN), "-", *flags]
    return subprocess.run(
        command, input=module, text=True, stdout=subprocess.PIPE, check=True
    ).stdout


def on_every_f32(op: str) -> float:
    module = EVERY_F32.format(
        op=op, n=f"[{2**32}]", mask=0x7FF << 52, least=2.0**-126, most=2.0**127
    )
    return max(0.5, float(run(module).split()[1]) * 2**23)


def on_samples(op: str, dtype: Any, backend: str = "cpu") -> float:
    random = np.random.default_rng(0)
    count = 2 if op in BINARY else 1
    inputs = [
        (random.normal(size=SAMPLES) * 2 ** random.uniform(-12, 8, SAMPLES)).astype(dtype)
        for _ in range(count)
    ]
    shape = f"f{np.finfo(dtype).bits}[{SAMPLES}]"
    operands = ", ".join(f"{shape} parameter({i})" for i in range(count))
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/in.npz", *inputs)
        run(
            f"e {{ ROOT r = {shape} {op}({operands}) }}",
            f"--input=@{folder}/in.npz",
            f"--backend={backend}",
            f"--output={folder}/out.npy",
        )
        actual = np.load(f"{folder}/out.npy")
    with np.errstate(all="ignore"):
        exact = FUNCTIONS[op](*(x.astype(np.longdouble) for x in inputs))
        rounded = exact.astype(dtype)
        errors = np.abs(actual - exact) / np.spacing(np.abs(rounded))
    is_right = (actual == rounded) | (np.isnan(actual) & np.isnan(rounded))
    return float(np.max(errors[~is_right], initial=0.5))


def main() -> None:
    print("| Function | f32 | f64 | f32, simulated GPU | f64, simulated GPU |\n" + "|---" * 5 + "|")
    for op in sys.argv[1:] or FUNCTIONS:
        single = on_samples(op, np.float32) if op in BINARY else on_every_f32(op)
        simulated = [on_samples(op, dtype, "gpu-sim") for dtype in (np.float32, np.float64)]
        errors = [single, on_samples(op, np.float64), *simulated]
        print(f"| `{op}` | {' | '.join(f'{error:.2f}' for error in errors)} |", flush=True)


if __name__ == "__main__":
    main()
