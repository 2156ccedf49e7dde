#!/usr/bin/env python3
"""Prints how times grow with the size of a module, as Markdown tables."""

import json
import statistics
import subprocess
import tempfile
import time
import zipfile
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


def named(count: int) -> Iterator[str]:
    for i in range(count):
        yield f"w{i} = f32[4] parameter({i})  v{i} = negate(w{i})"
    yield f"all = tuple({', '.join(f'v{i}' for i in range(count))})"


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


def command_ms(count: int, flag: str, folder: Path) -> float:
    """A whole command, on a module with this many parameters and as many outputs."""
    (folder / "module.hlo").write_text("ENTRY main {\n" + "\n".join(named(count)) + "\n}\n")
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (4,)}\n"
    array = b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + bytes(16)
    with zipfile.ZipFile(folder / "arrays.npz", "w") as archive:
        for i in range(count):
            archive.writestr(f"w{i}.npy", array)
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        command = [str(HLORUN), "module.hlo", "--no-cache", flag]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def main() -> None:
    print(f"| Module | {' | '.join(f'{size:,}' for size in SIZES)} | Worst step |")
    print("|---|" + "--:|" * (len(SIZES) + 1))
    for name, lines in MODULES.items():
        with tempfile.TemporaryDirectory() as folder:
            times = [compile_ms(lines(size), Path(folder)) for size in SIZES]
        worst = max(after / before for before, after in zip(times, times[1:], strict=False))
        print(f"| {name} | {' | '.join(f'{ms:,.0f}' for ms in times)} | {worst:.1f}× |", flush=True)
    print("\n| Flag | 1,000 | 10,000 | Step |\n|---|--:|--:|--:|")
    for flag in ("--set=@arrays.npz", "--html=page.html"):
        with tempfile.TemporaryDirectory() as folder:
            few, many = (command_ms(size, flag, Path(folder)) for size in SIZES[:2])
        print(f"| `{flag}` | {few:,.0f} | {many:,.0f} | {many / few:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
