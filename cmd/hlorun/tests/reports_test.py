"""What a person, or a CI system, reads of a verdict."""

import json
import struct
from xml.etree import ElementTree

from command import CommandTest

COUNT = 30
TYPE = "tensor<4xf32>"


def step(factor):
    """As jax writes it: many named outputs, which all follow from one scaled value."""
    results = ", ".join(f"""{TYPE} {{jax.result_info = "result['w{i}']"}}""" for i in range(COUNT))
    return f"""module {{ func.func public @main(%x: {TYPE} loc("x"), %y: {TYPE} loc("y"))
          -> ({results}) {{ %c = stablehlo.constant dense<{factor}> : {TYPE}
      %0 = stablehlo.tanh %x : {TYPE}
      %1 = stablehlo.multiply %0, %c : {TYPE} loc("jit(step)/scale"("model.py":7:1))
      %2 = stablehlo.add %1, %y : {TYPE}
      return {", ".join(["%2"] * COUNT)} : {", ".join([TYPE] * COUNT)} }} }}"""


class Reports(CommandTest):
    def compared(self, factor, *words, status):
        self.save("a.mlir", step(0.3).encode())
        self.save("b.mlir", step(factor).encode())
        return self.hlorun("a.mlir", "--reference-module=b.mlir", *words, status=status).stderr

    def test_a_failure_fits_a_screen_and_names_its_outputs_and_inputs(self):
        said = self.compared(0.4, "--set=x=f32[4] {1, 2, 3, 4}", status=1)
        self.assertLess(len(said.splitlines()), 24)
        self.assertIn("30 of 30 outputs differ", said)
        self.assertIn("result['w0'] (#0)", said)
        self.assertRegex(said, "1 of 2 inputs were generated.*: y")
        self.assertIn("result['w29'] (#29) (f32[4])", self.compared(0.4, "-v", status=1))

    def test_the_verdict_and_the_margin_are_fields(self):
        for factor, status, verdict in (
            (0.3, 0, "identical"),
            (0.30000004, 0, "rounding"),
            (0.4, 1, "different"),
        ):
            words = [
                "--report=r.json",
                "--junit=r.xml",
                "--ignore-outputs=1",
                "--set=y=f32[4] {0, 0, 0, 0}",
            ]
            said = self.compared(factor, *words, "--timeout=60", status=status)
            (module,) = json.loads((self.folder / "r.json").read_text())["modules"]
            self.assertEqual((module["verdict"], module["margin"] > 1), (verdict, status == 1))
            self.assertEqual(module["warnings"], ["result['w1'] (#1) left out of the comparison"])
            properties = ElementTree.parse(self.folder / "r.xml").iter("property")
            fields = {field.get("name"): field.get("value") for field in properties}
            self.assertEqual((fields["verdict"], fields["warning"]), (verdict, *module["warnings"]))
            if verdict == "rounding":
                self.assertRegex(said, "% of what rounding allows, and a relative change of")
                self.compared(0.3 * (1 + 2 * module["sensitivity"]), words[-1], status=1)

    def test_explain_says_where_two_modules_part(self):
        said = self.compared(0.4, "--explain", status=1)
        for name in "ab":
            self.assertIn(f"multiply at {name}.mlir:4, from jit(step)/scale at model.py:7", said)

    def test_a_checkpoint_for_unnamed_parameters_gets_advice_that_works(self):
        header = json.dumps({"w": {"dtype": "F32", "shape": [], "data_offsets": [0, 4]}}).encode()
        self.save("m.safetensors", struct.pack("<Q", len(header)) + header + bytes(4))
        text = "e { ROOT Arg_0.1 = f32[] parameter(0) }"
        said = self.hlorun("-", "--set=@m.safetensors", text=text, status=2).stderr
        self.assertIn("as_text(debug_info=True)", said)
        self.assertNotIn("--input", said)


class Nans(CommandTest):
    GUARDED = """e { x = f32[2] parameter(0)  zero = f32[2] constant({0, 0})
        logs = f32[2] log(x)
        safe = f32[2] select(pred[2] compare(x, zero), direction=GT, logs, zero)
        ROOT roots = f32[2] sqrt(safe) }"""

    def test_one_that_reaches_no_output_is_passed_over(self):
        done = self.hlorun("-", "--find-nan", "--input=f32[2] {-1, 2}", text=self.GUARDED)
        self.assertIn("goes nowhere is made by logs", done.stderr)
        done = self.hlorun(
            "-", "--find-nan", "--input=f32[2] {-1, 0.5}", text=self.GUARDED, status=1
        )
        self.assertRegex(done.stdout, r"(?s)^the first NaN is made by roots.*at \[1\]")

    def test_the_infinity_behind_a_nan_is_named(self):
        text = (
            "e { big = f32[] exponential(f32[] constant(99))  ROOT r = f32[] subtract(big, big) }"
        )
        found = self.hlorun("-", "--find-nan", text=text, status=1).stdout
        self.assertRegex(found, "(?s)infinity is made by big.*NaN is made by r")
