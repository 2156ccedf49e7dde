"""The limits of limits_test.py, for protos and for StableHLO."""

import os
import struct
import subprocess
import unittest

import wire
from command import GIB, HLORUN, IS_SANITIZED, CappedTest

SCALAR = wire.shape("s32")
T = "tensor<i32>"


def of_parameter(shape):
    return wire.module(1, wire.computation(1, 1, wire.instruction(1, "parameter", shape)))


def proto_calls(depth, calls_in_each):
    parameter = wire.instruction(0, "parameter", SCALAR)
    computations = [wire.computation(0, 1, parameter, wire.instruction(1, "negate", SCALAR, 0))]
    for i in range(1, depth + 1):
        calls = (
            wire.instruction(n + 1, "call", SCALAR, n, more=wire.field(38, i - 1))
            for n in range(calls_in_each)
        )
        computations.append(wire.computation(i, calls_in_each, parameter, *calls))
    return wire.module(depth, *computations)


def function(name, *lines, result="%x", kind=T):
    return (
        f"func.func @{name}(%x: {kind}) -> {kind} {{\n"
        + "\n".join(lines)
        + f"\nreturn {result} : {kind}\n}}\n"
    )


def mlir_calls(depth, calls_in_each):
    text = function("f0", f"%0 = stablehlo.negate %x : {T}", result="%0")
    for i in range(1, depth + 1):
        calls = (
            f"%{n} = call @f{i - 1}(%{n - 1 if n else 'x'}) : ({T}) -> {T}"
            for n in range(calls_in_each)
        )
        text += function("main" if i == depth else f"f{i}", *calls, result=f"%{calls_in_each - 1}")
    return text


class ReaderTest(CappedTest):
    def read(self, contents, *words, **caps):
        name = self.save("m", contents.encode() if isinstance(contents, str) else contents)
        return self.capped(None, name, *words, **caps)


class PastALimit(ReaderTest):
    def refused(self, cause, *modules):
        for contents in modules:
            self.assertIn(cause, self.read(contents, status=2))

    def test_nesting(self):
        def nested(depth):
            shape = SCALAR
            for _ in range(depth):
                shape = wire.tuple_shape(shape)
            return shape

        deep, cause = 100_000, "nested more than 200 levels"
        self.refused(
            cause,
            of_parameter(nested(200)),
            of_parameter(nested(5000)),
            function("main", kind="tuple<" * deep),
            function("main", '%0 = "stablehlo.if"(%x) ({' * deep),
            function("main", f"%0 = stablehlo.reverse %x, dims = {'[' * deep}{']' * deep} : {T}"),
        )
        self.read(of_parameter(nested(199)))
        literal = b""
        for _ in range(5000):
            literal = wire.field(1, nested(1)) + wire.field(10, literal)
        self.refused(cause, wire.snapshot(of_parameter(SCALAR), [literal], b""))
        self.refused(
            "too deep",
            'name: "m" computations { instructions { opcode: "x" shape {' + "tuple_shapes {" * deep,
        )

    def test_call_depth(self):
        self.refused(
            "calls nest more than 1000 deep", proto_calls(20_000, 1), mlir_calls(20_000, 1)
        )

    def test_calls_that_double(self):
        self.refused("with its calls written out", proto_calls(60, 2), mlir_calls(60, 2))

    def test_rank(self):
        self.refused(
            "more than 64 dimensions",
            of_parameter(wire.shape("f32", *[1] * 65)),
            function("main", kind=f"tensor<{'1x' * 65}f32>"),
        )

    def test_element_counts(self):
        self.refused(
            "more than 2^52 elements",
            of_parameter(wire.shape("f32", 0, 2**32, 2**32)),
            function("main", kind=f"tensor<0x{2**32}x{2**32}xf32>"),
        )

    def test_a_huge_shape_with_few_elements_allocates_nothing(self):
        huge = wire.shape("f32", 2**40)
        self.refused(
            "does not hold", wire.snapshot(of_parameter(huge), [wire.floats(huge, 1)], b"")
        )
        self.refused("cut short", wire.framed(of_parameter(huge), (huge, bytes(4))))
        self.refused(
            "fewer are given",
            function("main", f"%0 = stablehlo.constant dense<[1]> : tensor<{2**40}xi32>"),
        )

    def test_file_size(self):
        padding = wire.varint(900 << 3 | 2) + wire.varint(2 * GIB)
        for start in (of_parameter(SCALAR) + padding, function("main").encode()):
            self.save("m", start)
            os.truncate(self.folder / "m", len(start) + 2 * GIB)
            self.assertIn(
                "larger than the limit of 2 GiB", self.capped(None, "m", status=2, memory=4 * GIB)
            )


class WithinTheLimits(ReaderTest):
    def test_a_long_chain(self):
        count = 30_000 if IS_SANITIZED else 1_000_000
        steps = [wire.instruction(i + 1, "add", SCALAR, i, 0) for i in range(count)]
        proto = wire.module(
            1, wire.computation(1, count, wire.instruction(0, "parameter", SCALAR), *steps)
        )
        lines = (f"%{i} = stablehlo.add %{i - 1 if i else 'x'}, %x : {T}" for i in range(count))
        for contents in (proto, function("main", *lines, result=f"%{count - 1}")):
            result = self.read(
                contents, "--backend=interpreter", "--input=s32[] 1", memory=4 * GIB, seconds=60
            )
            self.assertEqual(result, f"s32[] {count + 1}\n")

    def test_the_deepest_calls(self):
        for contents in (proto_calls(1000, 1), mlir_calls(1000, 1)):
            self.assertEqual(self.read(contents, "--input=s32[] 3"), "s32[] -3\n")

    def test_ten_thousand_values_that_a_loop_captures(self):
        count = 10_000
        outside = (f"%a{i} = stablehlo.add %x, %x : {T}" for i in range(count))
        inside = "\n".join(f"%s{i + 1} = stablehlo.add %s{i}, %a{i} : {T}" for i in range(count))
        loop = f"""%r = stablehlo.while(%s0 = %x) : {T}
            cond {{ %p = stablehlo.compare EQ, %s0, %x : ({T}, {T}) -> tensor<i1>
                stablehlo.return %p : tensor<i1> }}
            do {{ {inside}  stablehlo.return %s{count} : {T} }}"""
        result = self.read(
            function("main", *outside, loop, result="%r"),
            "--backend=interpreter",
            "--input=s32[] 1",
        )
        self.assertEqual(result, f"s32[] {2 * count + 1}\n")

    def test_a_constant_of_100_megabytes(self):
        count = 25_000_000
        kind = f"tensor<{count}xi32>"
        text = function(
            "main",
            f'%0 = stablehlo.constant dense<"0x{"01000000" * (count - 1)}07000000"> : {kind}',
            f"%1 = stablehlo.slice %0 [{count - 1}:{count}] : ({kind}) -> tensor<1xi32>",
            f"%2 = stablehlo.reshape %1 : (tensor<1xi32>) -> {T}",
            result="%2",
        )
        self.assertEqual(self.read(text), "s32[] 7\n")

    @unittest.skipIf(IS_SANITIZED, "a sanitizer has memory of its own")
    def test_a_snapshot_of_300_megabytes_takes_under_twice_that(self):
        count = 75_000_000
        shape, last = wire.shape("f32", count), wire.shape("f32", 1)
        data = bytes(4 * count - 4) + struct.pack("<f", 7)
        literal = wire.field(1, shape) + wire.field(8, data)

        def last_of(opcode, more=b""):
            ends = wire.field(
                17, wire.field(1, count - 1) + wire.field(2, count) + wire.field(3, 1)
            )
            whole = wire.instruction(1, opcode, shape, more=more)
            return wire.module(
                1, wire.computation(1, 2, whole, wire.instruction(2, "slice", last, 1, more=ends))
            )

        for make in (
            lambda: wire.snapshot(last_of("parameter"), [literal], wire.floats(last, 7)),
            lambda: wire.snapshot(
                last_of("constant", wire.field(8, literal)), [], wire.floats(last, 7)
            ),
            lambda: wire.framed(last_of("parameter"), (shape, data)),
        ):
            # A small process in between, since a child's peak starts at its parent's size.
            script = (
                "import resource as r, subprocess as s, sys; s.run(sys.argv[1:]); "
                "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
            )
            command = ["python3", "-c", script, HLORUN, self.save("big.pb", make())]
            result, kibibytes = subprocess.check_output(
                command, cwd=self.folder, text=True
            ).splitlines()
            self.assertEqual(result, "f32[1] {7}")
            self.assertLess(int(kibibytes) * 1024, 2 * len(data))
