"""The binary, as a process that takes flags and writes a report."""

import functools
import json
import os
import subprocess
import tempfile
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

MISMATCH = 1
COMMA_SEPARATED = {"passes", "disable_passes", "ignore_outputs"}


class Mismatch(AssertionError):
    """A comparison failed."""


class Error(RuntimeError):
    """hlorun could not get as far as a verdict. `status` is its exit status."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message, status)
        self.status = status

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass(frozen=True)
class Verdict:
    """Of a run that passed. The fields are those of hlorun's JSON report."""

    verdict: str
    margin: float | None
    sensitivity: float | None
    warnings: list[str]
    messages: str


@functools.cache
def path() -> str:
    """$HLORUN, or else the one that came in the wheel."""
    if "HLORUN" in os.environ:
        return os.environ["HLORUN"]
    (binary,) = (file for file in metadata.files("hlorun") or [] if file.match("bin/hlorun"))
    return str(binary.locate())


def flags_of(options: Mapping[str, Any]) -> list[str]:
    """True is a bare flag. A list repeats one, and so does a dict, with KEY=VALUE."""
    flags: list[str] = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            flags.append(flag)
        elif isinstance(value, Mapping):
            flags += (f"{flag}={key}={item}" for key, item in value.items())
        elif isinstance(value, list | tuple) and name in COMMA_SEPARATED:
            flags.append(f"{flag}={','.join(map(str, value)) or ','}")
        elif isinstance(value, list | tuple):
            flags += (f"{flag}={item}" for item in value)
        elif value is not None and value is not False:
            flags.append(f"{flag}={value}")
    return flags


def call(*words: str | Path, report: str | Path | None = None) -> list[dict[str, Any]]:
    """Returns the report of each module, or raises what the exit status means."""
    __tracebackhide__ = True
    with tempfile.TemporaryDirectory() as folder:
        report = Path(report or Path(folder, "report.json"))
        done = subprocess.run(
            [path(), *words, f"--report={report}"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode == MISMATCH:
            raise Mismatch((done.stderr + done.stdout).strip())
        if done.returncode != 0:
            raise Error(done.stderr.strip(), done.returncode)
        modules: list[dict[str, Any]] = json.loads(report.read_bytes())["modules"]
    for module in modules:
        module["output"] = done.stdout
        for warning in module["warnings"]:
            warnings.warn(warning, stacklevel=3)
    return modules
