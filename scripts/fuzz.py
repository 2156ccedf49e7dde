#!/usr/bin/env python3
"""Builds the libFuzzer targets, seeds them from testdata/, and runs each in turn.

Corpora and whatever breaks a target are kept in build-fuzz/NAME/. To repeat a failure, give its
file to build-fuzz/fuzz-NAME.
"""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-fuzz"
LONGEST_INPUT = 4096
LONGEST_DUMP = 16384


def cases(pattern: str = "*.hlo") -> Iterator[str]:
    for file in sorted((ROOT / "testdata").rglob(pattern)):
        yield from file.read_text().split("// -----\n")


def matches(pattern: str) -> Iterator[bytes]:
    for case in cases():
        yield from (text.encode() for text in re.findall(pattern, case, re.MULTILINE))


def modules() -> Iterator[bytes]:
    return (re.sub(r"(?m)^//.*\n", "", case).encode() for case in cases())


def literals() -> Iterator[bytes]:
    return matches(r"^// (?:input|expect): (.*)")


def configurations() -> Iterator[bytes]:
    return matches(r'backend_config=(\{[\s\S]*?\}$|".*")')


def arrays() -> Iterator[bytes]:
    """The results of the test modules, as hlorun writes them."""
    with tempfile.TemporaryDirectory() as folder:
        for module in modules():
            for path in (Path(folder, "seed.npy"), Path(folder, "seed.npz")):
                command = [str(ROOT / "build/hlorun"), "-", "--timeout=5", f"--output={path}"]
                done = subprocess.run(command, input=module, capture_output=True, check=False)
                if done.returncode == 0:
                    yield path.read_bytes()


def protos() -> Iterator[bytes]:
    for pattern in ("*.pb", "*.pbtxt", "unoptimized.txt"):
        yield from (file.read_bytes() for file in (ROOT / "testdata").rglob(pattern))


def stablehlo_modules() -> Iterator[bytes]:
    return (re.sub(r"(?m)^//.*\n", "", case).encode() for case in cases("*.mlir"))


def bytecode() -> Iterator[bytes]:
    for pattern in ("*.mlirbc", "*.jaxexport"):
        yield from (file.read_bytes() for file in (ROOT / "testdata").rglob(pattern))


SEEDS: dict[str, Callable[[], Iterator[bytes]]] = {
    "module": modules,
    "literal": literals,
    "npy": arrays,
    "backend_config": configurations,
    "proto": protos,
    "stablehlo": stablehlo_modules,
    "bytecode": bytecode,
}


def fuzz(name: str, seconds: int) -> bool:
    corpus = BUILD / name / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    longest = LONGEST_DUMP if name in ("proto", "bytecode") else LONGEST_INPUT
    for seed in SEEDS[name]():
        if len(seed) <= longest:
            (corpus / hashlib.sha256(seed).hexdigest()).write_bytes(seed)
    limits = [f"-max_total_time={seconds}", f"-max_len={longest}", "-timeout=60"]
    command = [str(BUILD / f"fuzz-{name}"), str(corpus), *limits]
    leaks = os.environ | {"LSAN_OPTIONS": f"suppressions={ROOT}/cmake/leaks.supp"}
    return subprocess.run(command, cwd=corpus.parent, env=leaks, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SEEDS, action="append", help="a target; all by default")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    options = parser.parse_args()
    names: list[str] = options.only or list(SEEDS)

    targets = [f"fuzz-{name}" for name in names]
    for command in (
        ["scripts/build"],
        ["scripts/install-packages", "libclang-rt-22-dev"],
        ["cmake", "--preset", "fuzz"],
        ["cmake", "--build", "--preset", "fuzz", "--target", *targets],
    ):
        subprocess.run(command, cwd=ROOT, check=True)
    failed = [name for name in names if not fuzz(name, options.seconds)]
    print(f"failed: {', '.join(failed)}" if failed else "all targets ran clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
