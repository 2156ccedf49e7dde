"""Just enough of protobuf's binary form to write small modules by XLA's field numbers."""

import struct

TYPES = {"pred": 1, "s32": 4, "s64": 5, "f32": 11, "tuple": 13, "bf16": 16, "s4": 21}


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def fields(number, values):
    return b"".join(field(number, value) for value in values)


def shape(kind, *dims, layout=(), dynamic=()):
    order = field(5, fields(1, layout)) if layout else b""
    return field(2, TYPES[kind]) + fields(3, dims) + order + fields(6, dynamic)


def tuple_shape(*elements):
    return shape("tuple") + fields(4, elements)


def floats(of_shape, *values):
    return field(1, of_shape) + field(8, struct.pack(f"<{len(values)}f", *values))


def instruction(number, opcode, of_shape, *operands, more=b""):
    head = field(1, f"v{number}") + field(2, opcode) + field(3, of_shape)
    return head + field(35, number) + fields(36, operands) + more


def computation(number, root, *instructions):
    return field(1, f"c{number}") + fields(2, instructions) + field(5, number) + field(6, root)


def module(entry, *computations):
    return field(1, "m") + fields(3, computations) + field(6, entry)


def unary(opcode, of_shape, more=b""):
    """A module of one op on its parameter."""
    parameter = instruction(1, "parameter", of_shape)
    return module(1, computation(1, 2, parameter, instruction(2, opcode, of_shape, 1, more=more)))


def snapshot(of_module, arguments, result):
    return field(1, field(1, of_module)) + fields(2, arguments) + field(3, result)


def framed(of_module, *arguments):
    """Each argument is a shape and the bytes of its elements."""
    bodies = [struct.pack("<Q", len(of_shape)) + of_shape + data for of_shape, data in arguments]
    head = field(1, of_module) + field(2, fields(2, [field(2, len(body)) for body in bodies]))
    return varint(len(head)) + head + b"".join(bodies)
