"""Writes a traced JAX function as an ONNX graph, one primitive at a time."""

import itertools
import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
import onnx
from jax.extend import core
from onnx import helper, numpy_helper

from adsh_prg.errors import UserError

_OPSET, _IR_VERSION = 18, 8
_INPUT = "inputs"
_ELEMENTWISE = {
    **{name: name.title() for name in "abs add asinh div erf exp log max min mul neg".split()},
    **{name: name.title() for name in "pow sqrt sub tanh and".split()},
    **{"ge": "GreaterOrEqual", "gt": "Greater", "le": "LessOrEqual", "lt": "Less", "eq": "Equal"},
    **{"logistic": "Sigmoid", "stop_gradient": "Identity", "copy": "Identity"},
}
_CALLS = ("jit", "closed_call", "custom_jvp_call", "custom_vjp_call")
_CHANNELS_FIRST, _CHANNELS_LAST = (0, 3, 1, 2), (0, 2, 3, 1)

Value = str | np.ndarray  # a node's output, or a constant


def to_onnx(
    function: Callable[[jax.Array], Any],
    batch: jax.ShapeDtypeStruct,
    metadata: Mapping[str, str],
    names: Sequence[str] = ("probabilities",),
) -> onnx.ModelProto:
    """The first axis of `batch` is symbolic. `names` are those of the function's outputs."""
    traced, graph = jax.make_jaxpr(function)(batch), _Graph()
    for name, value in zip(names, graph.call(traced, [_INPUT]), strict=True):
        graph.nodes.append(helper.make_node("Identity", [value], [name]))
    inputs, outputs = [_declared(_INPUT, batch)], list(map(_declared, names, traced.out_avals))
    model = helper.make_model(
        helper.make_graph(graph.nodes, "adsh_prg", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="adsh_prg",
    )
    helper.set_model_props(model, dict(metadata))
    return model


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def call(self, traced: Any, arguments: Sequence[Value]) -> list[Any]:
        known: dict[Any, Value] = dict(zip(traced.jaxpr.invars, arguments, strict=True))
        known.update(zip(traced.jaxpr.constvars, map(np.asarray, traced.consts), strict=True))

        def read(variable: Any) -> Value:
            is_literal = isinstance(variable, core.Literal)
            return np.asarray(variable.val, variable.aval.dtype) if is_literal else known[variable]

        for equation in traced.jaxpr.eqns:
            results = self._translate(equation, list(map(read, equation.invars)))
            known.update(zip(equation.outvars, results, strict=True))
        return list(map(read, traced.jaxpr.outvars))

    def _translate(self, equation: Any, inputs: list[Value]) -> list[Any]:
        primitive, params = equation.primitive, equation.params
        if primitive.name in _CALLS:
            return self.call(params.get("jaxpr") or params["call_jaxpr"], inputs)
        is_fixed = all(isinstance(size, int) for x in equation.outvars for size in x.aval.shape)
        if is_fixed and not any(isinstance(value, str) for value in inputs):
            result = primitive.bind(*inputs, **params)
            return list(map(np.asarray, result if primitive.multiple_results else [result]))
        if primitive.name in _ELEMENTWISE:
            return [self._node(_ELEMENTWISE[primitive.name], *map(_without_leading_ones, inputs))]
        if primitive.name == "split":
            ends = np.cumsum([0, *params["sizes"]])[:, None]
            axis = [params["axis"]]
            return [self._node("Slice", *inputs, *pair, axis) for pair in itertools.pairwise(ends)]
        if primitive.name == "unstack":
            places = np.arange(len(equation.outvars), dtype=np.int64)
            axis = params["axis"]
            return [self._node("Gather", *inputs, np.asarray(at), axis=axis) for at in places]
        if primitive.name == "top_k":
            results = [f"{part}{len(self.nodes)}" for part in ("largest", "positions")]
            arguments = [str(inputs[0]), self._constant([params["k"]])]
            self.nodes.append(helper.make_node("TopK", arguments, results))
            return results
        return [self._other(equation, inputs)]

    def _other(self, equation: Any, inputs: list[Value]) -> str:
        node, params, x = self._node, equation.params, inputs[0] if inputs else ""
        result, given = equation.outvars[0].aval, [variable.aval for variable in equation.invars]
        match equation.primitive.name:
            case "convert_element_type":
                return node("Cast", x, to=_type(result.dtype))
            case "rsqrt":
                return node("Reciprocal", node("Sqrt", x))
            case "square" | "integer_pow":
                return node("Pow", x, np.asarray(params.get("y", 2), result.dtype))
            case "select_n" if len(inputs) == 3:
                return node("Where", x, inputs[2], inputs[1])
            case "reduce_sum" | "reduce_max" as name:
                kind = name.title().replace("_", "")
                return node(kind, x, params["axes"], keepdims=0, noop_with_empty_axes=1)
            case "reshape" | "squeeze" if (
                params.get("dimensions") is None or "new_sizes" not in params
            ):
                return node("Reshape", x, self._shape(result.shape))
            case "transpose":
                return node("Transpose", x, perm=params["permutation"])
            case "concatenate":
                return node("Concat", *inputs, axis=params["dimension"])
            case "stack":
                parts = [node("Unsqueeze", part, [params["axis"]]) for part in inputs]
                return node("Concat", *parts, axis=params["axis"])
            case "broadcast_in_dim":
                sizes = dict(zip(params["broadcast_dimensions"], given[0].shape, strict=True))
                aligned = self._shape([sizes.get(axis, 1) for axis in range(result.ndim)])
                return node("Expand", node("Reshape", x, aligned), self._shape(result.shape))
            case "slice":
                ends = map(self._shape, (params["start_indices"], params["limit_indices"]))
                steps = params["strides"] or [1] * result.ndim
                return node("Slice", x, *ends, range(result.ndim), steps)
            case "gather" if given[1].ndim == 1 and not isinstance(inputs[1], str):
                axes = params["dimension_numbers"].start_index_map
                starts = inputs[1].astype(np.int64)
                lengths = self._shape([params["slice_sizes"][axis] for axis in axes])
                part = node("Slice", x, starts, node("Add", starts, lengths), axes)
                return node("Reshape", part, self._shape(result.shape))
            case "pad" if not any(inner for *_, inner in params["padding_config"]):
                return node("Pad", x, np.transpose(params["padding_config"])[:2].ravel(), inputs[1])
            case "dot_general":
                return self._product(inputs, given, *params["dimension_numbers"])
            case "conv_general_dilated" if set(params["lhs_dilation"]) == {1} and result.ndim == 4:
                image, kernel, output = params["dimension_numbers"]
                convolved = node(
                    "Conv",
                    node("Transpose", x, perm=image),
                    node("Transpose", inputs[1], perm=kernel),
                    strides=params["window_strides"],
                    pads=np.transpose(params["padding"]).ravel().tolist(),
                    dilations=params["rhs_dilation"],
                    group=params["feature_group_count"],
                )
                return node("Transpose", convolved, perm=np.argsort(output).tolist())
            case "reduce_window_max" if params["window_dimensions"][::3] == (1, 1):
                pooled = node(
                    "MaxPool",
                    node("Transpose", x, perm=_CHANNELS_FIRST),
                    kernel_shape=params["window_dimensions"][1:3],
                    strides=params["window_strides"][1:3],
                    pads=np.transpose(params["padding"][1:3]).ravel().tolist(),
                )
                return node("Transpose", pooled, perm=_CHANNELS_LAST)
        raise UserError(
            f"this network uses {equation.primitive.name}, which cannot be written as ONNX; "
            "export it as a .jax file"
        )

    def _product(self, inputs: list[Value], given: list[Any], summed: Any, batched: Any) -> str:
        left_rank, right_rank = (aval.ndim for aval in given)
        if right_rank == 2 and (summed, batched) == (((left_rank - 1,), (0,)), ((), ())):
            return self._node("MatMul", *inputs)
        left, right = string.ascii_lowercase[:left_rank], list(string.ascii_lowercase[-right_rank:])
        for first, second in [*zip(*summed, strict=True), *zip(*batched, strict=True)]:
            right[second] = left[first]
        kept = [letter for letter in (*left, *right) if (letter in left) != (letter in right)]
        output = "".join([*(left[axis] for axis in batched[0]), *kept])
        return self._node("Einsum", *inputs, equation=f"{left},{''.join(right)}->{output}")

    def _shape(self, sizes: Sequence[Any]) -> Value:
        """A size that is no number is the batch's."""
        if all(isinstance(size, int) for size in sizes):
            return np.array(sizes, np.int64)
        if any(not isinstance(size, int) and str(size) != "batch" for size in sizes):
            raise UserError("this network folds the batch into another axis; export a .jax file")
        batch = self._node("Shape", _INPUT, end=1)
        parts = ([size] if isinstance(size, int) else batch for size in sizes)
        return self._node("Concat", *parts, axis=0)

    def _node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def _constant(self, value: Any) -> str:
        array = value if isinstance(value, np.ndarray) else np.array(value, np.int64)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def _without_leading_ones(value: Value) -> Value:
    """ONNX broadcasts them again, and OpenCV refuses a bias that has them."""
    while isinstance(value, np.ndarray) and value.ndim > 1 and len(value) == 1:
        value = value[0]
    return value


def _declared(name: str, array: Any) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _type(array.dtype), ["batch", *array.shape[1:]])


def _type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
