"""`pytest --hlorun FOLDER` collects each test case under the folder as a test."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from hlorun import _binary

# An .mlir file may be any tool's.
SIGN_OF_A_CASE = re.compile(rb"(?m)^\s*//\s*(flags|input|expect[-\w]*)\s*:|check\.(expect_|eq)")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hlorun")
    group.addoption("--hlorun", action="store_true", help="collect hlorun's test cases too")
    group.addoption("--hlorun-flags", default="", help="for each case, such as --backend=gpu")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not parent.config.getoption("hlorun"):
        return None
    suffix = file_path.suffix.lower()
    if suffix == ".hlo" or (suffix == ".mlir" and SIGN_OF_A_CASE.search(file_path.read_bytes())):
        return CaseFile.from_parent(parent, path=file_path)
    return None


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        lines = enumerate(self.path.read_bytes().splitlines(), 1)
        starts = [1, *(number for number, line in lines if line.strip().startswith(b"// -----"))]
        for number, start in enumerate(starts, 1):
            shard = f"--shard={number}/{len(starts)}"
            yield Case.from_parent(self, name=f"line{start}", line=start, shard=shard)


class Case(pytest.Item):
    def __init__(self, *, line: int, shard: str, **others: Any) -> None:
        super().__init__(**others)
        self.line, self.shard = line, shard

    def runtest(self) -> None:
        flags = shlex.split(self.config.getoption("hlorun_flags"))
        try:
            _binary.call("--check", self.path, self.shard, *flags)
        except (_binary.Mismatch, _binary.Error) as failure:
            raise pytest.fail.Exception(str(failure), pytrace=False) from None

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.line - 1, f"{self.path.name}:{self.line}"
