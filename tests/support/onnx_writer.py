"""Writes ONNX files field by field, since no exporter will write a malformed one."""

import math
import struct

FLOAT, INT64 = 1, 7
# The field that holds each kind of attribute, and its type's number. Bytes are a graph.
ATTRIBUTES = {int: (3, 2), str: (4, 3), bytes: (6, 5), list: (8, 7)}

# How many inputs each takes at most, and its attributes; a list stands for a list of integers.
WINDOW = {"kernel_shape": [], "strides": [], "pads": [], "dilations": []}
OPERATORS = {
    **dict.fromkeys(("Conv", "ConvTranspose"), (3, WINDOW | {"group": 0})),
    **dict.fromkeys(("MaxPool", "AveragePool", "MaxUnpool"), (2, WINDOW)),
    **dict.fromkeys(("Add", "Mul", "Div", "Pow", "Mod", "Equal", "MatMul"), (2, {})),
    **dict.fromkeys(("Relu", "Erf", "Sqrt", "Identity", "Size", "GlobalAveragePool"), (1, {})),
    **dict.fromkeys(("Reshape", "Expand", "Tile", "Squeeze", "Unsqueeze", "Pad"), (2, {})),
    **dict.fromkeys(("Concat", "Gather", "Split", "LayerNormalization"), (3, {"axis": 0})),
    **dict.fromkeys(("Softmax", "Flatten", "ArgMax"), (1, {"axis": 0})),
    **dict.fromkeys(("Slice", "Resize", "BatchNormalization", "LSTM", "STFT"), (5, {})),
    **dict.fromkeys(("Where", "Range", "Clip", "Unknown"), (3, {})),
    "Einsum": (3, {"equation": ""}),
    "Gemm": (3, {"transA": 0, "transB": 0}),
    "Attention": (4, {"kv_num_heads": 0, "is_causal": 0}),
    "GatherND": (2, {"batch_dims": 0}),
    "ReduceMean": (2, {"axes": [], "keepdims": 0}),
    "Transpose": (1, {"perm": []}),
    "Shape": (1, {"start": 0, "end": 0}),
    "Cast": (1, {"to": 0}),
    "ConstantOfShape": (1, {}),
    "Constant": (0, {"value_ints": []}),
}


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, *contents):
    """Of a protobuf message, once for each of the integers, texts or bytes."""

    def one(content):
        if isinstance(content, int):
            return varint(number << 3) + varint(content)
        content = content.encode() if isinstance(content, str) else content
        return varint(number << 3 | 2) + varint(len(content)) + content

    return b"".join(map(one, contents))


def declared(place, name, sides, element):
    shape = field(1, *(field(2 if isinstance(side, str) else 1, side) for side in sides))
    return field(place, field(1, name) + field(2, field(1, field(1, element) + field(2, shape))))


def data(name, *sides, element=FLOAT):
    return declared(11, name, sides, element)


def result(name, *sides):
    return declared(12, name, sides, FLOAT)


def weight(name, *sides):
    """Its values are in another file."""
    return field(5, field(1, *sides) + field(2, FLOAT) + field(8, name) + field(14, 1))


def constant(name, *values, element=INT64):
    raw = struct.pack(f"<{len(values)}{'q' if element == INT64 else 'f'}", *values)
    return field(5, field(1, len(values)) + field(2, element) + field(8, name) + field(9, raw))


def node(kind, inputs, outputs, **attributes):
    content = field(1, *inputs) + field(2, *outputs) + field(4, kind)
    for name, value in attributes.items():
        place, type_number = ATTRIBUTES[type(value)]
        given = field(place, *(value if isinstance(value, list) else [value]))
        content += field(5, field(1, name) + given + field(20, type_number))
    return field(1, content)


def model(*parts, opset=17):
    return field(1, 8) + field(7, b"".join(parts)) + field(8, field(2, opset))


def random_model(dice):
    """Well-formed as protobuf, with nodes that may or may not fit their inputs."""

    def number():
        odd = [-(2**63), -5, -1, 0, 0, 2**31, 2**63 - 1]
        return dice.choice(odd if dice.random() < 0.2 else [1, 1, 2, 3, 4])

    def numbers():
        return [number() for _ in range(dice.choice([0, 1, 1, 2, 2, 4]))]

    def equation():
        def term():
            return dice.choice(["", "", "..."]) + "".join(
                dice.choices("abcd.", k=dice.randint(0, 4))
            )

        return ",".join(term() for _ in range(dice.randint(1, 2))) + dice.choice(
            ["", "->" + term()]
        )

    def sides():
        rank = dice.choice([0, 1, 2, 2, 3, 4, 4, 4, 5])
        return [dice.choice([0, 1, 1, 2, 3, 4, 4, 4, 4, 8, 6000]) for _ in range(rank)]

    parts = [data("x", 2, *sides()[1:], element=dice.choice([FLOAT, FLOAT, INT64]))]
    names = ["x"]
    for step in range(dice.randint(1, 6)):
        kind = dice.choice([*OPERATORS, *["Conv", "MatMul", "Add", "Softmax"] * 3])
        most, attributes = OPERATORS[kind]
        inputs = []
        for place in range(most if dice.random() < 0.6 else dice.randint(0, most)):
            name = f"c{step}{place}"
            if dice.random() < (0.8 if place == 0 else 0.3):
                name = dice.choice([names[-1]] * 8 + names + [""])
            elif dice.random() < 0.6:
                parts.append(weight(name, *sides()))
            elif dice.random() < 0.7:
                parts.append(constant(name, *numbers()))
            else:
                odd = dice.choice([0.5, 1e30, -math.inf, math.nan])
                parts.append(constant(name, odd, element=FLOAT))
            inputs.append(name)
        outputs = [f"t{step}{place}" for place in range(dice.choice([1, 1, 1, 2, 3]))]
        chosen = {
            name: {list: numbers, int: number, str: equation}[type(like)]()
            for name, like in attributes.items()
            if like == "" or dice.random() < 0.4
        }
        parts.append(node(kind, inputs, outputs, **chosen))
        if dice.random() < 0.2:
            parts.append(result(outputs[0], *sides()))
        names += outputs[::-1]
    return model(*parts, opset=dice.choice([7, 11, 13, 17, 17, 21]))
