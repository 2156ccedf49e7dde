import json
import struct
import zipfile

from command import CommandTest, npy

LAYER = """e { x.1 = f32[2] parameter(0), metadata={op_name="x"}
    params__h_0_w__.1 = f32[2] parameter(1), metadata={op_name="params[\\'h.0.w\\']"}
    ROOT r = f32[2] subtract(x.1, params__h_0_w__.1) }"""
# Goldens depend on these.
FROZEN = """\
argument 0: f32[1,4] {
  {0.11753198, -0.60847247, 0.18048254, -0.30726218}
}
argument 1: f32[4,2] {
  {0.10356908, -0.24023078},
  {0.4109188, -0.13396163},
  {0.35459402, -0.5782701},
  {-0.67103106, 0.15812969}
}
argument 2: f32[2] {1.0340604, 1.2065369}
argument 3: f32[2] {0.8805364, 0.76021826}
argument 4: f32[2] {-0.026929382, 0.03656189}
"""


def floats(*values):
    return struct.pack(f"<{len(values)}f", *values)


class GivenByName(CommandTest):
    def result(self, *words, status=0):
        done = self.hlorun("-", *words, text=LAYER, status=status)
        return done.stderr if status else done.stdout

    def npz(self, **arrays):
        with zipfile.ZipFile(self.folder / "a.npz", "w") as archive:
            for name, values in arrays.items():
                archive.writestr(f"{name}.npy", npy("<f4", (2,), floats(*values)))
        return "@a.npz"

    def test_by_name_or_number(self):
        words = ["--set=x=f32[2] {5, 7}", "--set=1=f32[2] {1, 2}"]
        self.assertEqual(self.result(*words), "f32[2] {4, 5}\n")

    def test_the_others_are_generated_as_they_would_be(self):
        text = LAYER.replace("subtract(x.1, params__h_0_w__.1)", "copy(params__h_0_w__.1)")
        alone = self.hlorun("-", text=text).stdout
        self.assertEqual(self.hlorun("-", "--set=x=f32[2] {5, 7}", text=text).stdout, alone)

    def test_an_npz_goes_by_name_or_by_order(self):
        file = self.npz(w=(1, 2), x=(5, 7))
        self.assertEqual(self.result(f"--set={file}"), "f32[2] {4, 5}\n")
        done = self.hlorun("-", f"--input={file}", text=LAYER)
        self.assertEqual(done.stdout, "f32[2] {-4, -5}\n")
        self.assertIn("--input goes by order", done.stderr)
        done = self.hlorun("-", f"--input={self.npz(x=(5, 7), w=(1, 2))}", text=LAYER)
        self.assertEqual(done.stderr, "")

    def test_a_number_that_also_ends_a_name_is_refused(self):
        text = """e { x = f32[2] parameter(0)
            ws_0_ = f32[2] parameter(1), metadata={op_name="ws[0]"}
            ROOT r = f32[2] subtract(x, ws_0_) }"""
        done = self.hlorun("-", f"--set={self.npz(**{'0': (1, 2)})}", text=text, status=2)
        self.assertRegex(done.stderr, r"parameter 1 \(ws_0_\) by its name, or parameter 0 \(x\)")
        file = self.npz(**{"ws.0": (1, 2), "x": (5, 7)})
        self.assertEqual(self.hlorun("-", f"--set={file}", text=text).stdout, "f32[2] {4, 5}\n")

    def test_an_npz_needs_no_token(self):
        text = """HloModule m, entry_computation_layout={(token[], f32[2])->f32[2]}
            ENTRY e { t = token[] parameter(0)  ROOT r = f32[2] negate(f32[2] parameter(1)) }"""
        done = self.hlorun("-", f"--input={self.npz(x=(1, 2))}", text=text)
        self.assertEqual(done.stdout, "f32[2] {-1, -2}\n")

    def test_a_checkpoint(self):
        entry = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}
        header = json.dumps({"__metadata__": {}, "model.h.0.w": entry}).encode()
        whole = struct.pack("<Q", len(header)) + header + floats(1, 2)
        words = ["--set=@m.safetensors", "--set=x=f32[2] {5, 7}"]
        self.save("m.safetensors", whole)
        self.assertEqual(self.result(*words), "f32[2] {4, 5}\n")
        self.save("m.safetensors", whole[:-1])
        self.assertIn("m.safetensors", self.result(*words, status=2))

    def test_mistakes_are_named(self):
        self.assertIn("bias", self.result("--set=bias=f32[] 1", status=2))
        self.assertIn("is f32[2], but --set=x is f32[]", self.result("--set=x=f32[] 1", status=2))
        self.assertIn("NAME=LITERAL", self.result("--set=x", status=2))
        self.assertIn("no array", self.result(f"--set={self.npz(q=(1, 2))}", status=2))


class Generated(CommandTest):
    NETWORK = """
    more { s = (s32[], f32[4,64], f32[24,64,64]) parameter(0)
        i = s32[] get-tuple-element(s), index=0
        ROOT r = pred[] compare(i, s32[] constant(24)), direction=LT }
    layer { s = (s32[], f32[4,64], f32[24,64,64]) parameter(0)
        i = s32[] get-tuple-element(s), index=0
        x = f32[4,64] get-tuple-element(s), index=1
        ws = f32[24,64,64] get-tuple-element(s), index=2
        zero = s32[] constant(0)
        w = f32[1,64,64] dynamic-slice(ws, i, zero, zero), dynamic_slice_sizes={1,64,64}
        y = f32[4,64] dot(x, f32[64,64] reshape(w)), lhs_contracting_dims={1},
            rhs_contracting_dims={0}
        relu = f32[4,64] maximum(y, f32[4,64] broadcast(f32[] constant(0)))
        ROOT t = tuple(s32[] add(i, s32[] constant(1)), relu, ws) }
    ENTRY e { t = tuple(s32[] constant(0), f32[4,64] parameter(0), f32[24,64,64] parameter(1))
        w = while(t), condition=more, body=layer
        y = f32[4,64] get-tuple-element(w), index=1
        ROOT r = f32[256] reshape(y) }"""
    NORM = """e { x = f32[1,4] parameter(0)  w = f32[4,2] parameter(1)  scale = f32[2] parameter(2)
        variance = f32[2] parameter(3)  offset = f32[2] parameter(4)
        xs = f32[3,4] broadcast(f32[4] reshape(x)), dimensions={1}
        y = f32[3,2] dot(xs, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
        spread = f32[3,2] broadcast(f32[2] rsqrt(variance)), dimensions={1}
        scales = f32[3,2] broadcast(scale), dimensions={1}
        offsets = f32[3,2] broadcast(offset), dimensions={1}
        ROOT r = f32[3,2] add(multiply(multiply(y, spread), scales), offsets) }"""

    def test_a_signal_keeps_its_size_through_a_loop_of_layers(self):
        text = self.hlorun("-", "--input-mode=model", text=self.NETWORK).stdout
        largest = max(map(float, text[text.index("{") + 1 : -2].split(",")))
        self.assertTrue(0.05 < largest < 20, largest)

    def test_what_the_model_mode_generates_is_frozen(self):
        words = ["-", "--input-mode=model", "--seed=3", "--print-literals"]
        arguments = self.hlorun(*words, text=self.NORM).stdout.split("result")[0]
        self.assertEqual(arguments, FROZEN)

    def test_a_golden_of_large_inputs_keeps_the_seed_and_the_mode(self):
        self.save("a.hlo", self.NETWORK.encode())
        self.hlorun("--update-goldens", "a.hlo", "--seed=5", "--input-mode=model")
        self.assertIn("// flags: --seed=5 --input-mode=model", (self.folder / "a.hlo").read_text())
        self.assertEqual(list(self.folder.glob("*.npz")), [])
        self.hlorun("--check", "a.hlo", "--seed=6", "--exact")
