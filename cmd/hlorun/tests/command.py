"""For tests of the binary as users call it. CTest sets the environment."""

import os
import resource
import struct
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
GIB = 1 << 30
IS_SANITIZED = "-fsanitize" in os.environ["CXX_FLAGS"]


def cases(folder):
    for file in sorted((TESTDATA / folder).glob("*.hlo")):
        yield from file.read_text().split("// -----\n")


def identity(shape):
    return f"e {{ ROOT x = {shape} parameter(0) }}"


def npy(descr, shape, data, fortran=False, version=1):
    header = f"{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n".encode()
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    return b"\x93NUMPY" + bytes([version, 0]) + length + header + data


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
        if status is not None:
            self.assertEqual(done.returncode, status, done.stderr)
        return done

    def save(self, name, contents):
        (self.folder / name).write_bytes(contents)
        return name


class CappedTest(CommandTest):
    def capped(self, text, *words, status=0, memory=GIB, seconds=10):
        def cap():
            # A sanitizer is slow, and reserves terabytes of addresses.
            if not IS_SANITIZED:
                resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
                resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

        words = (*words, "--threads=2") if text is None else ("-", *words, "--threads=2")
        done = self.hlorun(*words, status=status, text=text or "", preexec_fn=cap)
        return done.stderr if status else done.stdout
