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


def squared(factors: Any) -> Any:
    """Blind to signs, and to how close values share their vectors."""
    return [(factor**2).sum(0) for factor in factors]


Program = tuple[Callable[..., Any], list[tuple[int, ...]]]

PROGRAMS: dict[str, Program] = {
    "matmul": (jnp.matmul, [(1024, 1024), (1024, 1024)]),
    "awkward matmul": (jnp.matmul, [(509, 1031), (1031, 757)]),
    "convolution": (lambda x, w: jax.nn.relu(convolve(x, w)), [(4, 61, 61, 48), (3, 3, 48, 80)]),
    "depthwise": (convolve, [(2, 61, 61, 120), (5, 5, 1, 120)]),
    "attention": (attention, [(6, 777, 64)] * 3),
    "mlp gradient": (mlp_gradient, [(300, 384), (384, 1536), (1536, 384)]),
    "softmax": (jax.nn.softmax, [(3001, 999)]),
    "column variance": (lambda x: x.var(0), [(6007, 701)]),
    "cumulative sum": (lambda x: x.cumsum(1), [(301, 5003)]),
    "sort": (jnp.sort, [(300007,)]),
    "spectrum": (lambda x: jnp.abs(jnp.fft.rfft(x)), [(500, 2000)]),
    "recurrence": (recurrence, [(300, 4, 200), (200, 200)]),
    "solve": (lambda a, b: jnp.linalg.solve(a + 64 * jnp.eye(1024), b), [(1024, 1024)] * 2),
    "eigh": (lambda a: squared(jnp.linalg.eigh(a)), [(1024, 1024)]),
    "svd": (lambda a: squared(jnp.linalg.svd(a)), [(1024, 1024)]),
}

SWEEP: dict[str, Program] = {
    f"{name}, {side}": (function, [(side, side)] * len(inspect.signature(function).parameters))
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


def on_xla(text: str, inputs: Path, count: int, output: Path, seconds: float) -> Timing:
    start = time.perf_counter()
    run = xla.Module(text).prepare(xla.load_npz(inputs, [np.float32] * count))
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


def race(program: Program, folder: Path, seconds: float) -> tuple[Timing, Timing, bool]:
    """XLA's times, hlorun's, and whether the results agree."""
    function, shapes = program
    random = np.random.default_rng(0)
    arguments = [random.uniform(-1, 1, shape).astype(np.float32) for shape in shapes]
    with jax.enable_x64(False):
        text = jax.jit(function, keep_unused=True).lower(*arguments).as_text("hlo")
    np.savez(folder / "in.npz", *arguments)
    theirs = on_xla(text, folder / "in.npz", len(arguments), folder / "xla.npz", seconds)
    ours = on_hlorun(text, folder / "in.npz", folder / "ours.npz")
    with np.load(folder / "xla.npz") as expected, np.load(folder / "ours.npz") as actual:
        pairs = [(actual[key].astype(complex), expected[key].astype(complex)) for key in expected]
    agree = all(np.linalg.norm(a - b) <= 1e-3 * np.linalg.norm(b) for a, b in pairs)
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
    for name in filter(re.compile(options.only).search, programs):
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
