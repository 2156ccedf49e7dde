"""Times hlorun beside XLA on the same programs and inputs, and checks that they agree."""

import argparse
import inspect
import json
import math
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import sweep
import xla

HLORUN = Path(__file__).resolve().parents[1] / "build/hlorun"


def convolve(x: Any, w: Any) -> Any:
    layout = ("NHWC", "HWIO", "NHWC")
    groups = x.shape[3] // w.shape[2]
    return jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", None, None, layout, groups)


def attention(q: Any, k: Any, v: Any) -> Any:
    return jax.nn.softmax(q @ k.transpose(0, 2, 1) / 8) @ v


def mlp_gradient(x: Any, up: Any, down: Any) -> Any:
    return jax.grad(lambda w: jnp.mean((jax.nn.gelu(x @ w[0]) @ w[1]) ** 2))((up, down))


def recurrence(steps: Any, w: Any) -> Any:
    return jax.lax.scan(lambda h, x: (jnp.tanh(h @ w / 16 + x), None), steps[0], steps)[0]


def causal_attention(q: Any, k: Any, v: Any) -> Any:
    return jax.nn.dot_product_attention(q, k, v, is_causal=True)


def decoder_layer(x: Any, qkv: Any, out: Any, gate: Any, up: Any, down: Any) -> Any:
    """Attention and a gated feed-forward network, as in Llama."""

    def normalized(y: Any) -> Any:
        wide = y.astype(jnp.float32)
        return (wide * jax.lax.rsqrt((wide**2).mean(-1, keepdims=True) + 1e-6)).astype(y.dtype)

    def project(y: Any, w: Any) -> Any:
        return y @ w / math.sqrt(len(w))

    heads = jnp.split(project(normalized(x), qkv).reshape(1, len(x), -1, 64), 3, axis=2)
    x += project(causal_attention(*heads).reshape(x.shape), out)
    y = normalized(x)
    return x + project(jax.nn.silu(project(y, gate)) * project(y, up), down)


def decoder_gradient(x: Any, *weights: Any) -> Any:
    return jax.grad(lambda w: (decoder_layer(x, *w).astype(jnp.float32) ** 2).sum())(weights)


def squared(factors: Any) -> Any:
    """Blind to signs, and to how close values share their vectors."""
    return [(factor**2).sum(0) for factor in factors]


class Program(NamedTuple):
    function: Callable[..., Any]
    shapes: list[tuple[int, ...]]
    dtype: Any = np.float32


DECODER: list[tuple[int, ...]] = [
    (400, 640), (640, 1920), (640, 640), (640, 1728), (640, 1728), (1728, 640)
]  # fmt: skip

PROGRAMS = {
    "matmul": Program(jnp.matmul, [(1024, 1024), (1024, 1024)]),
    "awkward matmul": Program(jnp.matmul, [(509, 1031), (1031, 757)]),
    "convolution": Program(
        lambda x, w: jax.nn.relu(convolve(x, w)), [(4, 61, 61, 48), (3, 3, 48, 80)]
    ),
    "depthwise": Program(convolve, [(2, 61, 61, 120), (5, 5, 1, 120)]),
    "attention": Program(attention, [(6, 777, 64)] * 3),
    "mlp gradient": Program(mlp_gradient, [(300, 384), (384, 1536), (1536, 384)]),
    "softmax": Program(jax.nn.softmax, [(3001, 999)]),
    "column variance": Program(lambda x: x.var(0), [(6007, 701)]),
    "cumulative sum": Program(lambda x: x.cumsum(1), [(301, 5003)]),
    "sort": Program(jnp.sort, [(300007,)]),
    "spectrum": Program(lambda x: jnp.abs(jnp.fft.rfft(x)), [(500, 2000)]),
    "recurrence": Program(recurrence, [(300, 4, 200), (200, 200)]),
    "solve": Program(lambda a, b: jnp.linalg.solve(a + 64 * jnp.eye(1024), b), [(1024, 1024)] * 2),
    "eigh": Program(lambda a: squared(jnp.linalg.eigh(a)), [(1024, 1024)]),
    "svd": Program(lambda a: squared(jnp.linalg.svd(a)), [(1024, 1024)]),
    "bf16 matmul": Program(jnp.matmul, [(1536, 1536), (1536, 1536)], jnp.bfloat16),
    "bf16 awkward matmul": Program(jnp.matmul, [(509, 1031), (1031, 757)], jnp.bfloat16),
    "bf16 decoding": Program(jnp.matmul, [(8, 4096), (4096, 4096)], jnp.bfloat16),
    "bf16 decoding, transposed": Program(
        lambda x, w: x @ w.T, [(8, 4096), (4096, 4096)], jnp.bfloat16
    ),
    "bf16 convolution": Program(convolve, [(4, 61, 61, 96), (3, 3, 96, 80)], jnp.bfloat16),
    "bf16 causal attention": Program(causal_attention, [(1, 777, 6, 64)] * 3, jnp.bfloat16),
    "bf16 decoder layer": Program(decoder_layer, DECODER, jnp.bfloat16),
    "bf16 decoder gradient": Program(decoder_gradient, DECODER, jnp.bfloat16),
}

SWEEP = {
    f"{name}, {side}": Program(
        function, [(side, side)] * len(inspect.signature(function).parameters)
    )
    for name, function in sweep.PROGRAMS.items()
    for side in sweep.SIDES
}


class Timing(NamedTuple):
    """In seconds."""

    run: float
    turnaround: float


def median_time(work: Callable[[], Any], seconds: float) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def on_xla(text: str, inputs: Path, types: list[Any], output: Path, seconds: float) -> Timing:
    start = time.perf_counter()
    run = xla.Module(text).prepare(xla.load_npz(inputs, types))
    np.savez(output, *run())
    turnaround = time.perf_counter() - start
    return Timing(median_time(run, seconds), turnaround)


def on_hlorun(text: str, inputs: Path, output: Path) -> Timing:
    def hlorun(*flags: str) -> bytes:
        command = [str(HLORUN), "-", f"--input=@{inputs}", "--no-cache", *flags]
        return subprocess.check_output(command, input=text.encode())

    start = time.perf_counter()
    hlorun(f"--output={output}")
    turnaround = time.perf_counter() - start
    report = output.with_suffix(".json")
    hlorun("--benchmark", f"--report={report}")
    return Timing(json.loads(report.read_text())["modules"][0]["run_ms"] / 1e3, turnaround)


def widened(saved: Any) -> Any:
    """NumPy saves bf16 as raw bytes."""
    return (saved.view(jnp.bfloat16) if saved.dtype.kind == "V" else saved).astype(complex)


def race(program: Program, folder: Path, seconds: float) -> tuple[Timing, Timing, bool]:
    """XLA's times, hlorun's, and whether the results agree."""
    function, shapes, dtype = program
    random = np.random.default_rng(0)
    arguments = [random.uniform(-1, 1, shape).astype(dtype) for shape in shapes]
    with jax.enable_x64(False):
        text = jax.jit(function, keep_unused=True).lower(*arguments).as_text("hlo")
    np.savez(folder / "in.npz", *arguments)
    theirs = on_xla(text, folder / "in.npz", [dtype] * len(shapes), folder / "xla.npz", seconds)
    ours = on_hlorun(text, folder / "in.npz", folder / "ours.npz")
    with np.load(folder / "xla.npz") as expected, np.load(folder / "ours.npz") as actual:
        pairs = [(widened(actual[key]), widened(expected[key])) for key in expected]
    limit = 1e-3 if dtype == np.float32 else 2e-2
    agree = all(np.linalg.norm(a - b) <= limit * np.linalg.norm(b) for a, b in pairs)
    return theirs, ours, agree


def chart(ratios: dict[str, float]) -> str:
    """Bars on a logarithmic scale, from the line of equal speed."""
    even, per_doubling, row = 220, 70, 22
    height = row * len(ratios) + 30
    shapes = [f'<rect width="640" height="{height}" fill="#fff"/>']
    for i, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        end, top = even + per_doubling * math.log2(ratio), row * i + 6
        size = f'x="{min(even, end):.0f}" y="{top}" width="{abs(end - even):.0f}" height="16"'
        shapes += [
            f'<text x="6" y="{top + 12}">{name}</text>',
            f'<rect {size} fill="{"#5b8def" if ratio >= 1 else "#e0705a"}"/>',
            f'<text x="{max(even, end) + 5:.0f}" y="{top + 12}">{ratio:.2f}</text>',
        ]
    shapes.append(f'<text x="{even}" y="{height - 6}">Run time: XLA over hlorun</text>')
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{height}"'
    return f'{start} font-family="sans-serif" font-size="12">\n' + "\n".join(shapes) + "\n</svg>\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression on the programs' names")
    parser.add_argument("--chart", type=Path, help="write the run ratios here, as SVG")
    parser.add_argument("--sweep", action="store_true", help="race the short programs of sweep.py")
    options = parser.parse_args()
    print(
        "| Program | XLA, ms | hlorun, ms | Run ratio | Turnaround ratio |\n|---|--:|--:|--:|--:|"
    )
    programs, seconds = (SWEEP, 0.1) if options.sweep else (PROGRAMS, 1.0)
    ratios, differing = {}, []
    names = [name for name in programs if re.search(options.only, name)]
    if not names:
        parser.error("--only matches no program")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            theirs, ours, agree = race(programs[name], Path(folder), seconds)
        if not agree:
            differing.append(name)
            continue
        ratios[name] = theirs.run / ours.run
        times = f"{1e3 * theirs.run:.3f} | {1e3 * ours.run:.3f}"
        print(
            f"| {name} | {times} | {ratios[name]:.2f} | {theirs.turnaround / ours.turnaround:.2f} |"
        )
    if options.chart:
        options.chart.write_text(chart(ratios))
    if differing:
        raise SystemExit(f"The results differ: {'; '.join(differing)}")
    print(f"\nGeometric mean of the run ratios: {statistics.geometric_mean(ratios.values()):.2f}")


if __name__ == "__main__":
    main()
