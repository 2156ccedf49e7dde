"""What ptxas makes of our PTX, which neither gpu-sim nor a look at the PTX can show."""

import itertools
import os
import re
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from command import HAS_GPU_BACKEND, HLORUN, CommandTest, cases

PTXAS = Path(os.environ["PTXAS"])
NVDISASM = next(Path(HLORUN).parent.glob("nvdisasm/**/bin/nvdisasm"), PTXAS.with_name("nvdisasm"))
ARCHITECTURES = ["sm_80", "sm_90", "sm_100"]
EXTREMES = """e {{ x = {t} parameter(0)  y = {t} parameter(1)  z = {t} parameter(2)
    r = {t} {extreme}({extreme}(x, {op}(y)), z) }}"""

# As LLVM spells it, and as we respell it.
NEGATION = re.compile(
    r"neg\.s(\d+)\s+(%\w+), (%\w+);"
    r"|not\.b(\d+)\s+(%\w+), (%\w+);\s+add\.s\4\s+\5, \5, 1;"
)


def run(*command, text=None):
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[:1000]
    return done


def respelled(ptx, negation, name):
    width, result, operand = (part for part in negation.groups() if part)
    line = f"{name}{width} {result}, {operand};"
    return ptx[: negation.start()] + line + ptx[negation.end() :]


def joined(modules):
    """One module of many, since ptxas and nvdisasm take long to start."""
    own = re.compile(r"\b(routine\d|control\d|__internal|__cudart|__nv_)|_\$_str")
    header, _ = modules[0].split(".address_size 64")
    bodies = (
        own.sub(rf"m{i}\g<0>", module.split(".address_size 64")[1])
        for i, module in enumerate(modules)
    )
    return f"{header}.address_size 64{''.join(bodies)}"


@unittest.skipUnless(HAS_GPU_BACKEND and NVDISASM.exists(), "needs ptxas and nvdisasm")
class MachineCode(CommandTest):
    numbers = itertools.count()

    def ptx(self, text, arch):
        words = "-", "--backend=gpu", "--emit=ptx", f"--gpu-arch={arch}"
        return self.hlorun(*words, text=text, status=None).stdout

    def assembled(self, ptx, arch):
        cubin = self.folder / f"{next(self.numbers)}.cubin"
        return cubin, run(PTXAS, "-v", f"-arch={arch}", "-", "-o", cubin, text=ptx).stderr

    def faults(self, ptx, arch):
        cubin, log = self.assembled(ptx, arch)
        code = run(NVDISASM, "--print-code", "--no-dataflow", cubin).stdout
        yield from re.findall(r"for (\w+)\n.* ([1-9]\d* bytes spill)", log)
        # That is all that is left of max(max(x, -x), y).
        yield from re.findall(r"VIMNMX3\S* \w+, (R\d+)(?:\.reuse)?, \1\b.*", code)

    def dropped_negations(self, ptx, arch):
        """Those under a maximum or minimum that make no difference to the machine code."""
        for negation in NEGATION.finditer(ptx):
            result = negation[2] or negation[5]
            rest_of_kernel = ptx[negation.end() :].split("\n}")[0]
            if re.search(rf"\b(min|max)\.s\d+\s+%\w+, (%\w+, )?{result}\b", rest_of_kernel):
                without, whole = respelled(ptx, negation, "mov.b"), ptx
                if len({self.assembled(x, arch)[0].read_bytes() for x in (without, whole)}) == 1:
                    yield negation[0]

    def modules(self):
        fuzzer = Path(HLORUN).with_name("hlorun-fuzz")
        run(fuzzer, "--first=1", "--count=100", f"--save={self.folder}")
        yield from (file.read_text() for file in sorted(self.folder.glob("**/*.hlo")))
        for folder in "gpu", "schedules", "ops":
            yield from cases(folder)
        for t, extreme, op in itertools.product(
            ["s32[256]", "s16[256]"], ["maximum", "minimum"], ["negate", "abs"]
        ):
            yield EXTREMES.format(t=t, extreme=extreme, op=op)

    def test_no_kernel_spills_or_loses_a_negation(self):
        modules = list(self.modules())

        def faults_for(arch):
            programs = re.split(r"(?=\.version )", "".join(self.ptx(x, arch) for x in modules))
            emitted = sorted({ptx for ptx in programs if ".entry" in ptx})
            self.assertGreater(len(emitted), 300)
            dropped = [x for ptx in emitted for x in self.dropped_negations(ptx, arch)]
            return dropped + list(self.faults(joined(emitted), arch))

        with ThreadPoolExecutor() as pool:
            found = dict(zip(ARCHITECTURES, pool.map(faults_for, ARCHITECTURES), strict=False))
        self.assertEqual(found, {arch: [] for arch in ARCHITECTURES})

    def test_the_checks_see_the_fault_where_ptxas_has_it(self):
        if not re.search(r"V(12\.[6-9]|13\.0)\.", run(PTXAS, "--version").stdout):
            self.skipTest("needs a ptxas that drops negations")
        for op, check in ("negate", self.dropped_negations), ("abs", self.faults):
            ptx = self.ptx(EXTREMES.format(t="s32[1]", extreme="maximum", op=op), "sm_90")
            as_from_llvm = respelled(ptx, NEGATION.search(ptx), "neg.s")
            self.assertTrue(list(check(as_from_llvm, "sm_90")), op)
