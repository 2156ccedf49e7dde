#!/usr/bin/env python3
"""Prints how the time to compile grows with the number of instructions, as a Markdown table."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

HLORUN = Path(__file__).resolve().parents[1] / "build/hlorun"
SIZES = (1_000, 10_000, 100_000, 1_000_000)
RUNS = 3


def elementwise(count: int) -> Iterator[str]:
    yield "v0 = f32[8] parameter(0)"
    for i in range(count):
        yield f"v{i + 1} = f32[8] {('add', 'multiply', 'subtract')[i % 3]}(v{i}, v0)"


def dots(count: int) -> Iterator[str]:
    yield "v0 = f32[8,8] parameter(0)"
    for i in range(count):
        yield f"v{i + 1} = dot(v{i}, v0), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}"


def parameters(count: int) -> Iterator[str]:
    for i in range(count // 2):
        yield f"v{i} = negate(f32[4] parameter({i}))"
    yield f"all = tuple({', '.join(f'v{i}' for i in range(count // 2))})"


MODULES: dict[str, Callable[[int], Iterator[str]]] = {
    "A chain of elementwise ops": elementwise,
    "A chain of dots": dots,
    "Parameters, each with one op": parameters,
}


def compile_ms(lines: Iterator[str], folder: Path) -> float:
    module, report = folder / "module.hlo", folder / "report.json"
    module.write_text("ENTRY main {\n" + "\n".join(lines) + "\n}\n")
    times = []
    for _ in range(RUNS):
        command = [str(HLORUN), str(module), "--no-cache", f"--report={report}"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(float(json.loads(report.read_text())["modules"][0]["compile_ms"]))
    return statistics.median(times)


def main() -> None:
    print(f"| Module | {' | '.join(f'{size:,}' for size in SIZES)} | Worst step |")
    print("|---|" + "--:|" * (len(SIZES) + 1))
    for name, lines in MODULES.items():
        with tempfile.TemporaryDirectory() as folder:
            times = [compile_ms(lines(size), Path(folder)) for size in SIZES]
        worst = max(after / before for before, after in zip(times, times[1:], strict=False))
        print(f"| {name} | {' | '.join(f'{ms:,.0f}' for ms in times)} | {worst:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
