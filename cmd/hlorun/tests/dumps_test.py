"""Protos, snapshots and dump folders. scripts/write_test_dumps.py has jax write testdata/dumps."""

import json
import os
import pty
import shutil
import struct
import subprocess

import wire
from command import ADD, BACKENDS, HLORUN, TESTDATA, CommandTest, identity

DUMPS = TESTDATA / "dumps"
SNAPSHOT = DUMPS / "snapshot.pb"
# Worked out by hand: w cubed is w.
RESULT = "(\nf32[2] {1, 1},\ns32[2] {1, 0}\n)\n"
PAIR = wire.shape("f32", 2)
NEGATE = wire.unary("negate", PAIR)


class WhatJaxWrites(CommandTest):
    def test_each_form_gives_the_result_on_each_backend(self):
        for file in sorted(DUMPS.iterdir()):
            has_inputs = file.name in ("snapshot.pb", "framed.pb", "unoptimized.txt")
            inputs = [] if has_inputs else [f"--input=@{SNAPSHOT}"]
            for backend in BACKENDS:
                with self.subTest(file=file.name, backend=backend):
                    done = self.hlorun(file, f"--backend={backend}", *inputs)
                    self.assertEqual(done.stdout, RESULT)

    def test_each_form_prints_as_text_that_runs(self):
        for file in sorted(DUMPS.iterdir()):
            text = self.hlorun(file, "--no-passes", "--emit=hlo").stdout
            self.assertEqual(self.hlorun("-", f"--input=@{SNAPSHOT}", text=text).stdout, RESULT)

    def test_a_proto_keeps_the_line_of_the_model(self):
        text = self.hlorun(DUMPS / "module.pb", "--no-passes", "--emit=hlo").stdout
        self.assertRegex(text, r'source_file="write_test_dumps.py" source_line=\d+')

    def test_a_file_that_is_cut_anywhere_is_refused_by_name(self):
        for name in ("snapshot.pb", "framed.pb", "after.hlo.pb", "unoptimized.txt"):
            whole = (DUMPS / name).read_bytes()
            for size in (20, 300, len(whole) // 2, len(whole) - 3):
                with self.subTest(name=name, size=size):
                    done = self.hlorun(self.save("cut", whole[:size]), status=2)
                    self.assertRegex(done.stderr, "^(error: )?cut")


class Snapshots(CommandTest):
    def snapshot(self, *result):
        contents = wire.snapshot(NEGATE, [wire.floats(PAIR, 1, 2)], wire.floats(PAIR, *result))
        return self.save("s.pb", contents)

    def test_the_recorded_result_is_compared_only_when_asked(self):
        self.assertEqual(self.hlorun(self.snapshot(-1, 5)).stdout, "f32[2] {-1, -2}\n")
        done = self.hlorun("s.pb", "--expected=recorded", status=1)
        self.assertIn("differs from the recorded result", done.stderr)
        self.hlorun("--check", "s.pb", status=1)
        self.hlorun(self.snapshot(-1, -2), "--expected=recorded")

    def test_other_inputs_take_the_place_of_the_recorded_ones(self):
        self.snapshot(-1, -2)
        self.assertEqual(self.hlorun("s.pb", "--input=f32[2] {3, 4}").stdout, "f32[2] {-3, -4}\n")
        self.assertEqual(self.hlorun("s.pb", "--input-mode=iota").stdout, "f32[2] {-0, -1}\n")
        self.hlorun("s.pb", "--input-mode=iota", "--expected=recorded", status=2)

    def test_a_file_with_no_result_says_so(self):
        for file in (ADD, DUMPS / "framed.pb"):
            done = self.hlorun(file, "--expected=recorded", status=2)
            self.assertIn("records no result", done.stderr)

    def test_updating_goldens_leaves_a_snapshot_alone(self):
        before = (self.folder / self.snapshot(-1, 5)).read_bytes()
        self.hlorun("--update-goldens", "s.pb", status=1)
        self.assertEqual((self.folder / "s.pb").read_bytes(), before)

    def test_framed_arguments_are_packed_and_may_be_dynamic(self):
        bounded = wire.shape("f32", 3, dynamic=[1])
        for shape, data, printed in (
            (wire.shape("pred", 3), b"\x05", "pred[3] {true, false, true}"),
            (wire.shape("s4", 3), b"\x2f\x08", "s4[3] {-1, 2, -8}"),
            (bounded, struct.pack("<i3f", 2, 1, 2, 9), "f32[2] {1, 2}"),
        ):
            self.save("f.pb", wire.framed(wire.unary("copy", shape), (shape, data)))
            self.assertEqual(self.hlorun("f.pb").stdout, printed + "\n")


class Protos(CommandTest):
    def test_unknown_fields_are_skipped(self):
        unknown = wire.field(900, "new") + wire.field(901, 7)
        self.save("m.pb", unknown + wire.unary("negate", PAIR + unknown, more=unknown) + unknown)
        self.assertEqual(self.hlorun("m.pb", "--input=f32[2] {1, 2}").stdout, "f32[2] {-1, -2}\n")
        text = (DUMPS / "unoptimized.txt").read_text()
        text = text.replace("opcode:", 'newer { a: [1, 2] b: C }\nname_2: "x"\nopcode:')
        self.assertEqual(self.hlorun("-", text="# a comment\n" + text).stdout, RESULT)

    def test_an_error_names_the_computation_and_the_instruction(self):
        place = "m.pb: error: in computation 'c1', instruction 'v2': "
        for contents, status, cause in (
            (wire.unary("wavelet", PAIR), 2, "unknown opcode 'wavelet'; it may come from a newer"),
            (wire.unary("add", PAIR), 2, "add takes 2 operands, but has 1"),
            (wire.unary("add", PAIR, more=wire.field(36, 77)), 2, "an operand has the id 77"),
            (wire.unary("custom-call", PAIR, more=wire.field(28, "mine")), 3, "custom-call to"),
        ):
            done = self.hlorun(self.save("m.pb", contents), status=status)
            self.assertIn(place + cause, done.stderr)

    def test_an_error_in_the_text_format_has_its_line(self):
        text = 'name: "m"\ncomputations {\n  instructions { opcode: "negate" id: x }\n}\n'
        self.assertIn("<stdin>:3:", self.hlorun("-", text=text, status=2).stderr)

    def test_a_literal_is_in_the_order_of_its_layout(self):
        self.save("x.pb", wire.floats(wire.shape("f32", 2, 3, layout=[0, 1]), 1, 4, 2, 5, 3, 6))
        expected = "--expected=f32[2,3] {{1, 2, 3}, {4, 5, 6}}"
        self.hlorun("-", "--input=@x.pb", expected, text=identity("f32[2,3]"))
        self.hlorun(
            "-", "--input-mode=iota", "--expected=@x.pb", text=identity("f32[2,3]"), status=1
        )

    def test_each_encoding_of_a_literal(self):
        in_text = b'shape { element_type: BF16 dimensions: 2 }\nbf16s: "\\200?\\000\\300"'
        for contents, printed in (
            (
                wire.field(1, wire.shape("s64", 2)) + wire.fields(5, [-3, 2**40]),
                f"s64[2] {{-3, {2**40}}}",
            ),
            (wire.field(1, wire.shape("s4", 2)) + wire.field(21, b"\x0f\x07"), "s4[2] {-1, 7}"),
            (in_text, "bf16[2] {1, -2}"),
        ):
            done = self.hlorun(
                "-", f"--input=@{self.save('x', contents)}", text=identity(printed.split()[0])
            )
            self.assertEqual(done.stdout, printed + "\n")
        self.save("x", wire.floats(PAIR, 1))
        done = self.hlorun("-", "--input=@x", text=identity("f32[2]"), status=2)
        self.assertIn("does not hold 2 elements", done.stderr)


class EveryCall(CommandTest):
    SOURCE = """module { func.func public @main(%x: tensor<2xf32>) -> tensor<2xf32> {
        %0 = stablehlo.sqrt %x : tensor<2xf32>
        return %0 : tensor<2xf32> } }"""

    def setUp(self):
        super().setUp()
        (self.folder / "dump/module_0001.jit_f").mkdir(parents=True)
        self.save("dump/module_0001.jit_f/module.mlir", self.SOURCE.encode())
        for number in range(-11, -7):
            self.record(number, number * number, -number)

    def record(self, number, x, result, op="sqrt", more=b""):
        contents = wire.snapshot(
            wire.unary(op, PAIR), [wire.floats(PAIR, x, 0)], wire.floats(PAIR, result, 0)
        )
        self.save(f"dump/module_0001.jit_f.snapshot.{number}.pb", contents + more)

    def test_one_compilation_serves_them_all(self):
        done = self.hlorun("--check", "dump", "-v")
        self.assertIn("checked against a recording, in 4 of 4 calls", done.stderr)
        self.assertEqual(done.stderr.count("compiling, in all"), 1)

    def test_a_late_result_that_neither_module_gives_is_laid_to_code_generation(self):
        self.record(-9, 81, 9.001)
        said = self.hlorun("--check", "dump", status=1).stderr
        self.assertRegex(said, "(?s)call 3 of 4.*code generation is at fault")

    def test_one_that_only_the_optimized_module_gives_is_laid_to_the_passes(self):
        self.record(-8, 64, 64, op="abs")
        said = self.hlorun("--check", "dump", status=1).stderr
        self.assertRegex(said, "(?s)call 4 of 4.*passes are at fault.*--bisect=dump")

    def test_a_nan_is_found_in_the_call_that_makes_it(self):
        self.record(-10, -1, float("nan"))
        for words in (["dump"], ["--check", "dump"]):
            self.assertIn("call 2 of 4", self.hlorun(*words, "--find-nan", status=1).stderr)

    def test_every_function_is_accounted_for(self):
        shutil.copytree(
            self.folder / "dump/module_0001.jit_f", self.folder / "dump/module_0002.jit_g"
        )
        self.save("dump/module_0003.jit_h.debug_options", b"")
        done = self.hlorun("--check", "dump", "--report=r.json")
        self.assertEqual(done.stdout, "2 passed, 0 failed, 1 skipped\n")
        modules = json.loads((self.folder / "r.json").read_text())["modules"]
        for module, coverage in zip(
            modules, ("a recording", "generated inputs", "not checked"), strict=True
        ):
            self.assertIn(coverage, module["coverage"])
            self.assertIn(module["coverage"], done.stderr)

    def test_a_snapshot_from_a_gpu_may_have_used_tf32(self):
        text = """e { x = f32[2] parameter(0)
            ROOT r = f32[2] dot(f32[2,2] constant({{1, 0}, {0, 1}}), x),
                lhs_contracting_dims={1}, rhs_contracting_dims={0} }"""
        words = [
            "-",
            *(f"--{flag}=@dump/module_0001.jit_f.snapshot.0.pb" for flag in ("input", "expected")),
        ]
        for platform, status in (("cpu", 1), ("CUDA", 0)):
            self.record(0, 1.0003, 1, more=wire.field(4, platform))
            self.hlorun(*words, text=text, status=status)


class Folders(CommandTest):
    def setUp(self):
        super().setUp()
        self.dump = self.folder / "dump"
        (self.dump / "module_0002.jit_layer").mkdir(parents=True)
        for name, ending in (
            ("before.txt", "before_optimizations.txt"),
            ("after.hlo.pb", "cpu_after_optimizations.hlo.pb"),
            ("snapshot.pb", "snapshot.-7.pb"),
        ):
            shutil.copy(DUMPS / name, self.dump / f"module_0002.jit_layer.{ending}")
        for ending in ("cpu_after_optimizations-buffer-assignment.txt", "ir-with-opt.ll"):
            self.save(f"dump/module_0002.jit_layer.{ending}", b"BufferAssignment:\n")
        for number, x in ((-9, 1), (-8, 5)):
            contents = wire.snapshot(NEGATE, [wire.floats(PAIR, x, 2)], wire.floats(PAIR, -x, -2))
            self.save(f"dump/module_0010.jit_negate.snapshot.{number}.pb", contents)

    def test_each_function_runs_once_from_its_first_snapshot(self):
        self.assertEqual(self.hlorun("dump").stdout, RESULT + "f32[2] {-1, -2}\n")
        self.assertEqual(self.hlorun("--check", "dump").stdout, "2 passed, 0 failed\n")

    def test_a_wrong_recorded_result_fails_the_check(self):
        contents = wire.snapshot(NEGATE, [wire.floats(PAIR, 1, 2)], wire.floats(PAIR, 1, 2))
        self.save("dump/module_0011.jit_wrong.snapshot.1.pb", contents)
        done = self.hlorun("--check", "dump", status=1)
        self.assertIn("FAILED dump/module_0011.jit_wrong.snapshot.1.pb", done.stderr)

    def test_a_function_that_never_ran_is_checked_against_the_interpreter(self):
        shutil.copy(DUMPS / "before.txt", self.dump / "module_0003.f.before_optimizations.txt")
        done = self.hlorun("--check", "dump")
        self.assertEqual(done.stdout, "3 passed, 0 failed\n")
        self.assertIn("so the interpreter is the reference", done.stderr)

    def test_reports_are_skipped_with_a_note(self):
        done = self.hlorun(*sorted(self.dump.glob("*.txt")), f"--input=@{SNAPSHOT}")
        self.assertEqual(done.stdout, RESULT)
        self.assertIn("note: skipped 1 of XLA's reports", done.stderr)
        done = self.hlorun(*self.dump.glob("*.ll"), status=2)
        self.assertIn("is one of XLA's reports", done.stderr)

    def test_a_flag_for_one_module_is_refused(self):
        self.assertIn("just one module", self.hlorun("dump", "--output=o.npz", status=2).stderr)

    def test_a_folder_of_other_modules_runs_them(self):
        (self.folder / "mine").mkdir()
        shutil.copy(DUMPS / "pretty.mlir", self.folder / "mine")
        self.save("mine/notes.txt", b"Remember the milk.\n")
        self.assertEqual(self.hlorun("mine", f"--input=@{SNAPSHOT}").stdout, RESULT)

    def test_progress_is_shown_only_on_a_terminal(self):
        for words in (["dump"], ["--check", "dump"]):
            self.assertNotIn("1 of 2", self.hlorun(*words).stderr)
            screen, terminal = pty.openpty()
            subprocess.run(
                [HLORUN, *words],
                cwd=self.folder,
                stdout=subprocess.DEVNULL,
                stderr=terminal,
                check=True,
            )
            self.assertIn(b"1 of 2", os.read(screen, 10_000))
            os.close(screen)
            os.close(terminal)
