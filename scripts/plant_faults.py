#!/usr/bin/env python3
"""Shows that the fuzzer catches faults: plants each in a copy of the sources, and runs it there."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
SEEDS = 1500  # as many as the tests run


class Fault(NamedTuple):
    name: str
    file: str
    right: str
    wrong: str


FAULTS = [
    Fault(
        "fusion: a reduction's result is read at another index inside its kernel",
        "lib/passes/fuse/kernel_shape.cc",
        "(x.Has(kElementwise) || x.Is(Op::kReshape))",
        "(x.Has(kElementwise) || x.Has(kView))",
    ),
    Fault(
        "buffer reuse: an operand is overwritten one step early",
        "lib/codegen/buffers/buffer_assignment.cc",
        "owned->second <= now_",
        "owned->second <= now_ + 1",
    ),
    Fault(
        "buffer reuse: swapped loop state is copied without a spare",
        "lib/codegen/buffers/buffer_assignment.cc",
        "source == saved ? spare : source",
        "source == saved && spare == kNone ? spare : source",
    ),
    Fault(
        "vector tails: the last vector is stored whole",
        "lib/codegen/cpu/schedules/vectors.cc",
        "store(axis.extent % lanes)",
        "store(lanes)",
    ),
    Fault(
        "vector tails: a sum takes one lane too many",
        "lib/codegen/cpu/schedules/reduction.cc",
        "point(vectors_.axis.variable) < vectors_.axis.extent",
        "point(vectors_.axis.variable) <= vectors_.axis.extent",
    ),
]


def is_caught(copy: Path, fault: Fault) -> bool:
    file = copy / fault.file
    original = file.read_text()
    if original.count(fault.right) != 1:
        sys.exit(f"{fault.file} no longer has exactly one '{fault.right}'")
    file.write_text(original.replace(fault.right, fault.wrong))
    subprocess.run([copy / "scripts/build", "hlorun-fuzz"], check=True, capture_output=True)
    file.write_text(original)
    fuzzer = [str(copy / "build/hlorun-fuzz"), f"--count={SEEDS}"]
    return subprocess.run(fuzzer, capture_output=True, check=False).returncode == 1


def main() -> int:
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "hlorun")
        for part in ("cmake", "cmd", "lib", "scripts"):
            shutil.copytree(ROOT / part, copy / part)
        for part in ("CMakeLists.txt", "CMakePresets.json"):
            shutil.copy(ROOT / part, copy)
        for fault in FAULTS:
            caught = is_caught(copy, fault)
            missed += not caught
            print("caught:" if caught else "MISSED:", fault.name, flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
