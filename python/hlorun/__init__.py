"""Checks JAX functions with hlorun, and runs modules on NumPy's arrays. See docs/python.md."""

from hlorun._arrays import run
from hlorun._binary import Error, Mismatch, Verdict
from hlorun._functions import check, save_case, watch

__all__ = ["Error", "Mismatch", "Verdict", "check", "run", "save_case", "watch"]
