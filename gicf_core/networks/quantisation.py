"""A transformer as an int8 ONNX graph whose result for a sentence does not depend on its batch.

ONNX Runtime's dynamic quantisation takes one activation scale from the whole batch. Here every
scale is fixed at export, from sample sentences.
"""

import logging
import warnings
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper

from gicf_core.arrays import Floats, Ints

WEIGHT_LIMIT = 63
"""Seven bits: CPUs without VNNI saturate on eight, and would give other scores than CPUs with it."""
SMOOTHING = 0.75
"""How much of each activation channel's range moves into the weights (Xiao et al., SmoothQuant).

What this value was chosen on is not recorded.
"""
MAX_RELATIVE_ERROR = 0.35
"""A graph is refused if int8 moves the vectors by more than this share of their spread. Its basis is not recorded."""
UINT8_STEPS = 255
INT8_LIMIT = 127
LARGE_TABLE_ROWS = 100_000
"""A table of so many token vectors, as a multilingual encoder has, is most of the encoder's size. A round number."""


class QuantisationError(Exception):
    """The architecture cannot be exported, or int8 would change its vectors too much."""


def to_int8_graph(pooled: torch.nn.Module, sample: Sequence[Ints]) -> bytes:
    """Export a pooled transformer as a serialised int8 graph. `sample` holds batches of typical token ids."""
    try:
        model = _export(pooled, max(sample, key=lambda ids: ids.shape[1]))
        products = _weight_products(model.graph)
        ranges, exact = _calibrate(model, list(products), sample)
        _Int8Rewriter(model).rewrite(products, ranges)
        graph: bytes = model.SerializeToString()
        session = _session(graph)
        rounded = np.concatenate([session.run(None, {"ids": ids})[0] for ids in sample])
    except Exception as error:  # The exporter and the runtime raise many unrelated types.
        raise QuantisationError(str(error)) from error
    error_share = np.linalg.norm(rounded - exact) / np.linalg.norm(exact - exact.mean(axis=0))
    if not error_share <= MAX_RELATIVE_ERROR:
        raise QuantisationError(f"int8 moves the vectors by {error_share:.0%} of their spread")
    return graph


def _export(pooled: torch.nn.Module, ids: Ints) -> onnx.ModelProto:
    """The network as a float32 graph for any number and length of rows. It is traced on the first row of `ids`."""
    pooled.transformer.set_attn_implementation("eager")  # type: ignore[operator,union-attr]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    example = torch.from_numpy(ids[[0, 0]])  # Two rows, since the exporter would take a size of 1 as fixed.
    free = torch.export.Dim.DYNAMIC
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            pooled,
            (example,),
            input_names=["ids"],
            dynamic_shapes=({0: free, 1: free},),
            opset_version=20,  # The first that keeps GELU in one piece.
            dynamo=True,
            verbose=False,
        )
    assert program
    model: onnx.ModelProto = program.model_proto
    for node in model.graph.node:  # Stack traces, with this machine's paths.
        node.ClearField("metadata_props")
    return model


def _weight_products(graph: onnx.GraphProto) -> dict[str, list[onnx.NodeProto]]:
    """The nodes that multiply an activation by a stored matrix, by the activation's name."""
    matrices = {each.name for each in graph.initializer if len(each.dims) == 2}
    products = defaultdict(list)
    for node in graph.node:
        if node.op_type == "MatMul":
            activation, other = node.input
            if other in matrices:
                products[activation].append(node)
    return products


def _session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Fatal errors only.
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _calibrate(model: onnx.ModelProto, names: list[str], sample: Sequence[Ints]) -> tuple[dict[str, Floats], Floats]:
    """Each named activation's (lowest, highest) value by channel, and the sample's exact vectors."""
    model.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names)
    session = _session(model.SerializeToString())
    del model.graph.output[1:]
    seen: dict[str, list[Floats]] = defaultdict(list)
    vectors = []
    for ids in sample:
        pooled, *activations = session.run(None, {"ids": ids})
        vectors.append(pooled)
        for name, values in zip(names, activations, strict=True):
            rows = values.reshape(-1, values.shape[-1])
            seen[name] += [rows.min(axis=0), rows.max(axis=0)]
    ranges = {name: np.stack([np.min(ends, axis=0), np.max(ends, axis=0)]) for name, ends in seen.items()}
    return ranges, np.concatenate(vectors)


class _Int8Rewriter:
    """Replaces each product with a weight matrix by three steps: smooth, quantise, and multiply as integers.

    A large table of token vectors is rounded too. That speeds no arithmetic, but every copying and loading.
    """

    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self._stored = {each.name: each for each in model.graph.initializer}
        self._readers = defaultdict(list)
        for node in model.graph.node:
            for name in node.input:
                self._readers[name].append(node)
        self._replacements: dict[str, list[onnx.NodeProto]] = {}
        """The nodes that take the place of a node, by the name of its output."""

    def rewrite(self, products: dict[str, list[onnx.NodeProto]], ranges: dict[str, Floats]) -> None:
        """Change the model in place. Both arguments are by the name of the activation that is multiplied."""
        for activation, nodes in products.items():
            self._replace_products(activation, nodes, ranges[activation])

        graph = self._model.graph
        for node in graph.node:
            if self._reads_large_table(node):
                self._replace_lookup(node)

        nodes = []
        for node in graph.node:
            nodes += self._replacements.get(node.output[0], [node])
        used = set(chain.from_iterable(node.input for node in nodes))
        constants = [each for each in graph.initializer if each.name in used]
        graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, constants))
        self._model.opset_import.append(helper.make_opsetid("com.microsoft", 1))

    def _replace_products(self, activation: str, nodes: list[onnx.NodeProto], value_range: Floats) -> None:
        """Replace all the products that read one activation, which is quantised once for them all."""
        matrices = [numpy_helper.to_array(self._stored[node.input[1]]) for node in nodes]
        largest_activations = np.abs(value_range).max(axis=0).clip(1e-4)
        largest_weights = np.abs(np.hstack(matrices)).max(axis=1).clip(1e-4)
        smoothing = largest_activations**SMOOTHING / largest_weights ** (1 - SMOOTHING)
        quantising = self._quantising_nodes(activation, value_range / smoothing, smoothing)
        for index, (node, matrix) in enumerate(zip(nodes, matrices, strict=True)):
            product = self._integer_product(activation, node.output[0], matrix * smoothing[:, None])
            self._replacements[node.output[0]] = [*quantising, product] if index == 0 else [product]

    def _quantising_nodes(self, activation: str, smoothed_range: Floats, smoothing: Floats) -> list[onnx.NodeProto]:
        """The nodes that divide an activation's channels by `smoothing`, and round it to uint8 at a fixed scale."""
        low = min(smoothed_range.min(), 0)
        high = max(smoothed_range.max(), 1e-6)
        scale = self._constant(f"{activation}/scale", (high - low) / UINT8_STEPS)
        zero = self._constant(f"{activation}/zero", round(-low * UINT8_STEPS / (high - low)), np.uint8)
        factors = self._constant(f"{activation}/smoothing", 1 / smoothing)
        return [
            helper.make_node("Mul", [activation, factors], [f"{activation}/smooth"]),
            helper.make_node("QuantizeLinear", [f"{activation}/smooth", scale, zero], [f"{activation}/int8"]),
        ]

    def _integer_product(self, activation: str, output: str, matrix: Floats) -> onnx.NodeProto:
        """The node that multiplies the quantised activation by `matrix`, rounded with one scale for each column."""
        column_scales = np.abs(matrix).max(axis=0).clip(1e-8) / WEIGHT_LIMIT
        weights = self._constant(f"{output}/weights", np.round(matrix / column_scales), np.int8)
        scales = self._constant(f"{output}/scales", column_scales)
        inputs = [f"{activation}/int8", weights, f"{activation}/scale", scales, f"{activation}/zero"]

        # A bias added inside the product saves a pass over memory, and lets the runtime use its faster GELU.
        reader, *other_readers = self._readers[output]
        biases = [
            name for name in reader.input if name in self._stored and self._stored[name].dims == [matrix.shape[1]]
        ]
        if reader.op_type == "Add" and biases and not other_readers:
            inputs += ["", biases[0]]  # The empty name stands for the weights' zero point, which is 0.
            output = reader.output[0]
            self._replacements[output] = []
        return helper.make_node("MatMulIntegerToFloat", inputs, [output], domain="com.microsoft")

    def _reads_large_table(self, node: onnx.NodeProto) -> bool:
        table = self._stored.get(node.input[0]) if node.op_type == "Gather" else None
        return table is not None and len(table.dims) == 2 and table.dims[0] >= LARGE_TABLE_ROWS

    def _replace_lookup(self, node: onnx.NodeProto) -> None:
        """Store the node's table in int8, with one scale for each row, and scale the rows that are looked up."""
        table_name, ids = node.input
        output = node.output[0]
        table = numpy_helper.to_array(self._stored[table_name])
        row_scales = np.abs(table).max(axis=1, keepdims=True).clip(1e-8) / INT8_LIMIT
        rows = self._constant(f"{output}/table", np.round(table / row_scales), np.int8)
        scales = self._constant(f"{output}/scales", row_scales)
        self._replacements[output] = [
            helper.make_node("Gather", [rows, ids], [f"{output}/int8"]),
            helper.make_node("Cast", [f"{output}/int8"], [f"{output}/unscaled"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Gather", [scales, ids], [f"{output}/scale"]),
            helper.make_node("Mul", [f"{output}/unscaled", f"{output}/scale"], [output]),
        ]

    def _constant(self, name: str, value: object, dtype: type = np.float32) -> str:
        """Store a constant in the graph, and return its name."""
        self._model.graph.initializer.append(numpy_helper.from_array(np.asarray(value, dtype=dtype), name))
        return name
