#!/usr/bin/env python3
"""Runs the fuzzer's portable modules on real XLA, and sorts the differences. Needs jax 0.10.2."""

import argparse
import multiprocessing
import re
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import numpy as np
import xla

FUZZER = Path(__file__).resolve().parents[1] / "build/hlorun-fuzz"
AGREES = "agrees"
DIFFERS = "differs"
UNOPTIMIZED = {
    "xla_disable_hlo_passes": "algsimp,constant_folding",
    "xla_backend_optimization_level": 0,
    "xla_cpu_enable_fast_min_max": False,
}


def difference(ours: Any, theirs: Any, is_exact: bool) -> str:
    if ours.dtype.kind in "biu":
        return AGREES if np.array_equal(ours, theirs) else DIFFERS
    is_narrow = ours.dtype.itemsize == 2
    a, b = (np.ascontiguousarray(x, np.complex128).view(np.float64) for x in (ours, theirs))
    if not is_exact:
        close = np.allclose(a, b, rtol=2e-2 if is_narrow else 1e-4, atol=1e-6, equal_nan=True)
        return AGREES if close else DIFFERS
    if np.array_equal(a, b, equal_nan=True):
        same_zeros = np.array_equal(np.signbit(a[a == 0]), np.signbit(b[b == 0]))
        return AGREES if same_zeros else "differs only in the sign of a zero"
    if np.allclose(a, b, rtol=1e-6, atol=1e-6, equal_nan=True):
        return "differs only in the last bits"
    return DIFFERS


def judge(stem: Path) -> str:
    # XLA's parser reads the constant -0 as the integer 0.
    text = re.sub(r"(?<=[ ({])-0(?=[,)}])", "-0.0", stem.with_suffix(".hlo").read_text())
    exact_results = int(text.splitlines()[0].split(":")[1])

    def compare(**flags: Any) -> str:
        module = xla.Module(text)
        types = [dtype for _, dtype in module.parameters()]
        arguments = xla.load_npz(stem.with_suffix(".in.npz"), types)
        theirs = module.prepare(arguments, xla_allow_excess_precision=False, **flags)()
        ours = xla.load_npz(stem.with_suffix(".out.npz"), [result.dtype for result in theirs])
        verdicts = [difference(ours[i], theirs[i], i < exact_results) for i in range(len(ours))]
        return min((verdict for verdict in verdicts if verdict != AGREES), default=AGREES)

    try:
        if compare() == AGREES:
            return AGREES
        verdict = compare(**UNOPTIMIZED)
    except RuntimeError:
        return "XLA refuses it"
    return "agrees once XLA does not optimize" if verdict == AGREES else verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=2000)
    options = parser.parse_args()

    def new_worker() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    seeds = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--first={options.first}", f"--count={options.count}", f"--save={folder}"]
        subprocess.run([FUZZER, "--portable", *flags], check=True)
        worker = new_worker()
        for seed in range(options.first, options.first + options.count):
            try:
                seeds[worker.submit(judge, Path(folder, str(seed))).result()].append(seed)
            except BrokenProcessPool:
                seeds["XLA crashes"].append(seed)
                worker = new_worker()
    for verdict, found in sorted(seeds.items()):
        print(f"{verdict}: {len(found)}", *([] if verdict == AGREES else [found]))


if __name__ == "__main__":
    main()
