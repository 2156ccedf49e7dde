import subprocess
import tempfile
import unittest
from pathlib import Path

from command import BACKENDS, HLORUN, CommandTest

# .ci/run puts it there.
HEADERS = Path(HLORUN).parent / "jaxlib/jaxlib/include"
X = "--input=f32[2,2] {{1, 2}, {3, 4}}"


def module(more="", layout=""):
    return f"""e {{ x = f32[2,2] parameter(0)
        y = f32[2,2]{layout} custom-call(x), custom_call_target="mine",
            api_version=API_VERSION_TYPED_FFI {more}
        ROOT r = f32[4] reshape(f32[2,2] add(x, y)) }}"""


class Stubs(CommandTest):
    SUMS = """add { ROOT r = f32[] add(f32[] parameter(0), f32[] parameter(1)) }
        ENTRY e { ROOT r = f32[2,2] reduce-window(f32[2,2] parameter(0), f32[] constant(0)),
            window={size=1x2 pad=0_0x1_0}, to_apply=add }"""

    def test_zeros_are_owned_up_to(self):
        for backend in BACKENDS:
            done = self.hlorun("-", X, "--stub=mine", f"--backend={backend}", text=module())
            self.assertEqual(done.stdout, "f32[4] {1, 2, 3, 4}\n")
            self.assertIn("calls to mine give zeros", done.stderr)

    def test_the_module_that_fits_stands_in(self):
        self.save("other.hlo", b"e { ROOT x = f32[] parameter(0) }")
        self.save("sums.hlo", self.SUMS.encode())
        stubs = ["--stub=mine=other.hlo", "--stub=mine=sums.hlo"]
        for backend in BACKENDS:
            done = self.hlorun("-", X, *stubs, f"--backend={backend}", text=module())
            self.assertEqual((done.stdout, done.stderr), ("f32[4] {2, 5, 6, 11}\n", ""))
        done = self.hlorun("-", stubs[0], text=module(), status=2)
        self.assertIn("but the stub other.hlo takes (f32[]) and gives f32[]", done.stderr)

    def test_a_case_finds_its_stub_beside_it(self):
        (self.folder / "suite").mkdir()
        self.save("suite/sums.txt", self.SUMS.encode())
        directives = "// flags: --stub=mine=sums.txt --reference=interpreter\n"
        self.save("suite/a.hlo", (directives + module()).encode())
        self.hlorun("--check", "suite")

    def test_a_file_cannot_load_code(self):
        self.save("a.hlo", f"// flags: --plugin=mine=a.so:f\n{module()}".encode())
        done = self.hlorun("--check", "a.hlo", status=2)
        self.assertIn("--plugin", done.stdout + done.stderr)

    def test_mistakes_are_named(self):
        for flag, cause in {
            "--stub=mine=": "TARGET=FILE.hlo",
            "--stub=mine=absent.hlo": "absent.hlo",
            "--plugin=mine=a.so": "LIBRARY.so:SYMBOL",
            "--plugin=mine=absent.so:f": "does not exist",
        }.items():
            self.assertIn(cause, self.hlorun("-", flag, text=module(), status=2).stderr)


@unittest.skipUnless(HEADERS.exists(), "needs jaxlib's headers")
class Plugins(CommandTest):
    RAMP = """, backend_config={slope = 1.0e+01 : f32, offsets = array<i32: 0, 100>,
        sign = "-\\0A", more = {scale = 2.0 : f64}}"""

    @classmethod
    def setUpClass(cls):
        cls.library = Path(cls.enterClassContext(tempfile.TemporaryDirectory())) / "handlers.so"
        source = Path(__file__).with_name("handlers.cpp")
        flags = ["-std=c++17", "-shared", "-fPIC", "-isystem", HEADERS]
        subprocess.run(["c++", *flags, source, "-o", cls.library], check=True)

    def call(self, symbol, text, backends=BACKENDS, status=0):
        flag = f"--plugin=mine={self.library}:{symbol}"
        runs = [
            self.hlorun("-", X, flag, f"--backend={backend}", text=text, status=status)
            for backend in backends
        ]
        (said,) = {done.stderr if status else done.stdout for done in runs}
        return said

    def test_attributes(self):
        self.assertEqual(self.call("ramp", module(self.RAMP)), "f32[4] {-201, -222, -243, -264}\n")

    def test_layouts(self):
        by_columns = self.RAMP + ", operand_layout_constraints={f32[2,2]{0,1}}"
        self.assertEqual(self.call("ramp", module(by_columns)), "f32[4] {-201, -224, -241, -264}\n")
        both = self.call("ramp", module(by_columns, "{0,1}"))
        self.assertEqual(both, "f32[4] {-201, -242, -223, -264}\n")

    def test_an_aliased_operand_is_still_there_afterwards(self):
        text = module(", output_to_operand_aliasing={{}: (0, {})}")
        self.assertEqual(self.call("in_place", text), "f32[4] {3, 4, 6, 8}\n")

    def test_a_future_is_waited_for(self):
        self.assertEqual(self.call("later", module()), "f32[4] {2, 3, 4, 5}\n")

    def test_each_device_is_told_which_it_is(self):
        for layout in ("", "{0,1}"):
            text = f"""HloModule m, replica_count=2, num_partitions=2
                e {{ y = f32[2,2]{layout} custom-call(f32[2,2] parameter(0)),
                        custom_call_target="mine", api_version=API_VERSION_TYPED_FFI
                    corner = f32[1,1] slice(y), slice={{[0:1], [0:1]}}
                    ROOT r = (f32[], u32[]) tuple(f32[] reshape(corner), u32[] replica-id()) }}"""
            said = self.call("ordinal", text)
            self.assertRegex(said, r"(?s)f32\[4\] \{0, 1, 2, 3\}.*u32\[4\] \{0, 0, 1, 1\}")

    def test_only_a_gpu_has_a_stream(self):
        self.assertIn("asks for a stream", self.call("on_stream", module(), BACKENDS[:2], 3))
        for backend in BACKENDS[2:]:
            self.assertEqual(self.call("on_stream", module(), [backend]), "f32[4] {5, 5, 5, 5}\n")

    def test_failures_are_the_handlers(self):
        self.assertIn(
            "in_place failed: these must alias", self.call("in_place", module(), status=2)
        )
        self.assertIn("number of attributes", self.call("ramp", module(), status=2))
        self.assertIn("crash crashed", self.call("crash", module(), status=2))
        self.assertIn("has no symbol absent", self.call("absent", module(), status=2))


class ConflictingStubs(CommandTest):
    def test_an_operand_goes_with_no_other_stub(self):
        text = 'e { r = f32[2] custom-call(f32[2] parameter(0)), custom_call_target="T" }'
        done = self.hlorun("-", "--stub=T=operand", "--stub=T", text=text, status=2)
        self.assertIn("does not go with --stub=T=operand", done.stderr)
