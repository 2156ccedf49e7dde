import json
import struct

from command import BACKENDS, TESTDATA, CommandTest

# scripts/write_test_exports.py writes them.
EXPORTS = TESTDATA / "exports"
LAYER = EXPORTS / "layer.jaxexport"


class Exports(CommandTest):
    def test_each_agrees_with_jax(self):
        for path in (*EXPORTS.glob("*.mlirbc"), *EXPORTS.glob("*.jaxexport")):
            stem = path.with_suffix("")
            for backend in BACKENDS:
                with self.subTest(path.name, backend=backend):
                    values = f"--input=@{stem}.in.npz", f"--expected=@{stem}.out.npz"
                    self.hlorun(path, *values, f"--backend={backend}")

    def test_sizes_come_from_flags_or_are_asked_for(self):
        self.assertIn("s32[] 8", self.hlorun(LAYER, "--dim=b=7").stdout)
        self.assertIn("--dim=b=N", self.hlorun(LAYER, status=2).stderr)
        bare = EXPORTS / "bare.mlirbc"
        self.assertIn("f32[15,2]", self.hlorun(bare, "--dim=n=5").stdout)
        self.hlorun("--check", bare, "--dim=n=5")

    def test_arguments_go_by_their_names_or_their_paths(self):
        x = "f32[1,3] {{0, 0, 0}}"
        for names in (("x", "bias"), ("args[2]", "args[0]['bias']")):
            done = self.hlorun(LAYER, f"--set={names[0]}={x}", f"--set={names[1]}=f32[2] {{0, 99}}")
            self.assertRegex(done.stdout, r"(?s){0, 1}.*s32\[\] 2")

    def test_sizes_come_through_a_pipe(self):
        text = "f32[2,2] {{1, 2}, {3, 4}}"
        self.hlorun(EXPORTS / "bare.mlirbc", "--input=@/dev/stdin", text=text)

    def test_a_broken_constraint_has_the_exports_own_message(self):
        done = self.hlorun(EXPORTS / "windows.jaxexport", "--input=f32[1,2] {{1, 2}}", status=2)
        self.assertIn("Division had remainder 1 when computing the value of 'n'", done.stderr)

    def test_names_and_lines_survive(self):
        text = self.hlorun(LAYER, "--dim=b=2", "--emit=hlo", "--no-passes").stdout
        self.assertRegex(text, r'tanh" source_file="write_test_exports.py" source_line=\d+')

    def test_a_newer_file_reads_unless_it_uses_something_new(self):
        newer = (EXPORTS / "mixture-1.0.0.mlirbc").read_bytes().replace(b"_v1.0.0", b"_v9.0.0")
        self.hlorun(self.save("newer", newer))
        done = self.hlorun(self.save("new", newer.replace(b"fft_v1", b"fft_v7")), status=3)
        self.assertRegex(done.stderr, r"vhlo.fft_v7 .* of version 9.0.0, .* up to 1\.")

    def test_a_cut_file_is_named(self):
        for path in (LAYER, EXPORTS / "bare.mlirbc"):
            done = self.hlorun(self.save("cut", path.read_bytes()[:-40]), status=2)
            self.assertRegex(done.stderr, "cut: .*cut short or damaged")


class Checks(CommandTest):
    TEST = """func.func @test() {
        %0 = stablehlo.constant dense<2> : tensor<i32>
        check.expect_eq_const %0, dense<2> : tensor<i32>
        return }"""

    def test_a_file_with_checks_is_a_case(self):
        (self.folder / "tests").mkdir()
        self.save("tests/true.mlir", self.TEST.encode())
        self.save("tests/false.mlir", self.TEST.replace("2", "3", 1).encode())
        for backend in BACKENDS:
            done = self.hlorun("--check", "tests", f"--backend={backend}", status=1)
            self.assertIn("1 passed, 1 failed", done.stdout)

    def test_a_check_that_is_never_reached_is_no_pass(self):
        unreached = self.TEST.replace("@test()", "@test(%x: tensor<i32>)")
        self.save("m.mlir", (unreached + " func.func @main() { return }").encode())
        self.assertIn("checks nothing", self.hlorun("--check", "m.mlir", status=2).stderr)


class Safetensors(CommandTest):
    def test_narrow_floats(self):
        for name, shape, data, values in (
            ("F4", "f4e2m1fn[2]", b"\xf1", "{0.5, -6}"),
            (
                "F6_E2M3",
                "f6e2m3fn[4]",
                (8 | 16 << 6 | 40 << 18).to_bytes(3, "little"),
                "{1, 2, 0, -1}",
            ),
            ("F8_E4M3FNUZ", "f8e4m3fnuz[2]", b"\x40\xc8", "{1, -2}"),
            ("F8_E5M2FNUZ", "f8e5m2fnuz[2]", b"\x40\xc4", "{1, -2}"),
        ):
            entry = {"dtype": name, "shape": [int(shape[-2])], "data_offsets": [0, len(data)]}
            header = json.dumps({"x": entry}).encode()
            self.save("w.safetensors", struct.pack("<Q", len(header)) + header + data)
            done = self.hlorun(
                "-", "--set=@w.safetensors", text=f"e {{ x = {shape} parameter(0) }}"
            )
            self.assertEqual(done.stdout, f"{shape} {values}\n")
