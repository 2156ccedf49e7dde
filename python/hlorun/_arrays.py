"""Modules on NumPy's arrays."""

import os
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from hlorun import _binary


def _with_type(array: Any, name: str) -> Any:
    """NumPy's files hold the types that it lacks as raw bytes."""
    if array.dtype.kind != "V":
        return array
    import ml_dtypes

    for ours, theirs in (("bf", "bfloat"), (r"f(\d)", r"float\1_"), ("s", "int"), ("u", "uint")):
        if re.match(ours, name):
            return array.view(getattr(ml_dtypes, re.sub(ours, theirs, name, count=1)))
    return array


def raw(array: Any) -> Any:
    """As it is to be saved. NumPy would give some narrow floats a type that no reader knows."""
    array = np.asarray(array)
    return array.view(f"V{array.itemsize}") if array.dtype.isbuiltin == 2 else array


def run(module: str | bytes | os.PathLike[str], *arrays: Any, **options: Any) -> Any:
    """Runs a module, given as a path or as a file's contents, on these arrays or on generated ones.

    Returns an array, or for a tuple all the arrays in it.
    """
    __tracebackhide__ = True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(module, str) and "{" in module:
            module = module.encode()
        if isinstance(module, bytes):
            (folder / "module").write_bytes(module)
            module = folder / "module"
        given = [f"--input=@{folder}/in.npz"] if arrays else []
        np.savez(folder / "in.npz", *map(raw, arrays))
        report = options.pop("report", None)
        flags = (*given, f"--output={folder}/out.npz", *_binary.flags_of(options))
        (outcome,) = _binary.call(Path(module).absolute(), *flags, report=report)
        types = [name for name in re.findall(r"(\w+)\[", outcome["result"]) if name != "token"]
        with np.load(folder / "out.npz") as saved:
            results = tuple(map(_with_type, saved.values(), types))
    return results if outcome["result"].startswith("(") or not results else results[0]
