"""For tests of the binary as users call it. CTest sets the environment."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

HLORUN = os.environ["HLORUN"]
TESTDATA = Path(__file__).resolve().parents[3] / "testdata"
ADD = TESTDATA / "examples/add.hlo"
CONVOLUTION = TESTDATA / "examples/conv_relu.hlo"
INPUTS = ["--input=f32[3] {1, 2, 3}", "--input=f32[3] {0.1, -2, inf}"]
SUM = "f32[3] {1.1, 0, inf}\n"
HAS_GPU_BACKEND = os.environ["HAS_GPU_BACKEND"] == "ON"
BACKENDS = ["interpreter", "cpu", *["gpu-sim"] * HAS_GPU_BACKEND]
IS_SANITIZED = "-fsanitize" in os.environ["CXX_FLAGS"]


def cases(folder):
    for file in sorted((TESTDATA / folder).glob("*.hlo")):
        yield from file.read_text().split("// -----\n")


class CommandTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        os.environ["XDG_CACHE_HOME"] = str(self.folder / "cache")

    def hlorun(self, *words, status=0, text="", **options):
        command = [HLORUN, *map(str, words)]
        done = subprocess.run(
            command,
            input=text,
            capture_output=True,
            text=True,
            errors="replace",
            cwd=self.folder,
            check=False,
            **options,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def save(self, name, contents):
        (self.folder / name).write_bytes(contents)
        return name
