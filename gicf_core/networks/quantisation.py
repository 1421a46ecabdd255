"""A transformer as an int8 ONNX graph whose result for a sentence does not depend on its batch.

ONNX Runtime's dynamic quantisation takes one activation scale from the whole batch. Here every
scale is fixed at export, from sample sentences.
"""

import logging
import warnings
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper

from gicf_core.arrays import Floats, Ints

WEIGHT_LIMIT = 63
"""Seven bits: CPUs without VNNI saturate on eight, and would give other scores than CPUs with it."""
SMOOTHING = 0.75
"""How much of each activation channel's range moves into the weights (Xiao et al., SmoothQuant)."""
MAX_RELATIVE_ERROR = 0.35


class QuantisationError(Exception):
    """The architecture cannot be exported, or int8 would change its vectors too much."""


def to_int8_graph(pooled: torch.nn.Module, sample: Sequence[Ints]) -> bytes:
    try:
        model = _export(pooled, max(sample, key=lambda ids: ids.shape[1]))
        weights = {each.name: each for each in model.graph.initializer if len(each.dims) == 2}
        products = defaultdict(list)
        for node in model.graph.node:
            if node.op_type == "MatMul" and node.input[1] in weights:
                products[node.input[0]].append(node)
        ranges, exact = _calibrate(model, list(products), sample)
        _rewrite(model, products, ranges)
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
    pooled.transformer.set_attn_implementation("eager")  # type: ignore[operator,union-attr]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    example, free = torch.from_numpy(ids[[0, 0]]), torch.export.Dim.DYNAMIC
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


def _session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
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


def _rewrite(model: onnx.ModelProto, products: dict[str, list[onnx.NodeProto]], ranges: dict[str, Floats]) -> None:
    """Replace each product with a weight matrix by: smooth, quantise, integer product with its bias."""
    graph = model.graph
    stored = {each.name: each for each in graph.initializer}
    replacements: dict[str, list[onnx.NodeProto]] = {}
    readers = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)

    def constant(name: str, value: object, dtype: type = np.float32) -> str:
        graph.initializer.append(numpy_helper.from_array(np.asarray(value, dtype=dtype), name))
        return name

    for source, nodes in products.items():
        matrices = [numpy_helper.to_array(stored[node.input[1]]) for node in nodes]
        reach = np.abs(ranges[source]).max(axis=0).clip(1e-4)
        strength = np.abs(np.hstack(matrices)).max(axis=1).clip(1e-4)
        smoothing = reach**SMOOTHING / strength ** (1 - SMOOTHING)
        low, high = min((ranges[source] / smoothing).min(), 0), max((ranges[source] / smoothing).max(), 1e-6)
        scale = constant(f"{source}/scale", (high - low) / 255)
        zero = constant(f"{source}/zero", round(-low * 255 / (high - low)), np.uint8)
        steps = [
            helper.make_node("Mul", [source, constant(f"{source}/smoothing", 1 / smoothing)], [f"{source}/smooth"]),
            helper.make_node("QuantizeLinear", [f"{source}/smooth", scale, zero], [f"{source}/int8"]),
        ]
        for node, matrix in zip(nodes, matrices, strict=True):
            name = node.output[0]
            smoothed = matrix * smoothing[:, None]
            column_scales = np.abs(smoothed).max(axis=0).clip(1e-8) / WEIGHT_LIMIT
            rounded = constant(f"{name}/weights", np.round(smoothed / column_scales), np.int8)
            inputs = [f"{source}/int8", rounded, scale, constant(f"{name}/scales", column_scales), zero]
            # A bias added inside the product saves a pass over memory, and lets the runtime use its faster GELU.
            result, [reader, *others] = name, readers[name]
            biases = [each for each in reader.input if each in stored and stored[each].dims == [matrix.shape[1]]]
            if reader.op_type == "Add" and biases and not others:
                inputs, result = [*inputs, "", biases[0]], reader.output[0]
                replacements[result] = []
            product = helper.make_node("MatMulIntegerToFloat", inputs, [result], domain="com.microsoft")
            replacements[name] = [*steps, product]
            steps = []

    rewritten = [new for node in graph.node for new in replacements.get(node.output[0], [node])]
    used = {name for node in rewritten for name in node.input}
    constants = [each for each in graph.initializer if each.name in used]
    graph.CopyFrom(helper.make_graph(rewritten, graph.name, graph.input, graph.output, constants))
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
