"""Quantizing a float graph, operator by operator, so that it stays one XNNPACK partition."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import BuiltinOperator

from keras_fas.datasets.crops import CropSet
from keras_fas.faces.cropping import Crops
from keras_fas.utils.quiet import quiet
from kfas_export.graph import float_operators, operator_names, parse, stripped

CALIBRATION_CAPTURES = 400
_NARROWEST = 0.1  # range of an activation; a unit that never fires would get steps too fine for XNNPACK to load
_LARGE = 256  # weights; in an int8 graph, such a kernel of a float convolution is stored as float16
_WEIGHTED = {"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"}
_SAME_SCALE = {"CONCATENATION", "MAX_POOL_2D", "REDUCE_MAX", "RESHAPE", "PAD"}
# For each mode, the operators that XNNPACK runs in that form. All others stay float.
MODES: dict[str, set[str]] = {
    "int8": _WEIGHTED
    | {
        "ADD",
        "SUB",
        "MUL",
        "MEAN",
        "REDUCE_MAX",
        "LOGISTIC",
        "MAX_POOL_2D",
        "PAD",
        "CONCATENATION",
        "RESHAPE",
    },
    "dynamic": {"CONV_2D", "FULLY_CONNECTED"},
    "float16": _WEIGHTED,
    "none": set(),
}


def calibration_sample(train: CropSet, count: int = CALIBRATION_CAPTURES) -> np.ndarray:
    """Usable captures, half of them live and the rest equally from each species."""
    groups = defaultdict(list)
    for index in train.usable:
        groups[train.captures[index].live, train.captures[index].attack].append(index)
    rng, species = np.random.default_rng(0), max(sum(not live for live, _ in groups), 1)
    shares = {key: count // 2 if key[0] else max(count // 2 // species, 1) for key in groups}
    return np.concatenate([np.resize(rng.permutation(rows), shares[key]) for key, rows in groups.items()])


def _ranges(graph: bytes, samples: Iterable[Crops], kept: set[int]) -> dict[str, dict[str, np.ndarray]]:
    """Each activation's range: wide enough to hold all of it for 99 captures in 100."""
    model = parse(graph)
    subgraph = model.subgraphs[0]
    with quiet(), warnings.catch_warnings(action="ignore"):
        interpreter = Interpreter(model_content=graph, experimental_preserve_all_tensors=True)
        interpreter.allocate_tensors()
    run = interpreter.get_signature_runner()
    tensors, extremes = [*subgraph.inputs, *(op.outputs[0] for op in subgraph.operators)], []
    for sample in samples:
        run(**sample)
        extremes.append([(values.min(), values.max()) for values in map(interpreter.get_tensor, map(int, tensors))])
    lows, highs = (
        np.percentile(np.array(extremes)[..., 0], 1, 0),
        np.percentile(np.array(extremes)[..., 1], 99, 0),
    )
    highs = np.maximum(highs, np.minimum(lows, 0) + _NARROWEST)
    place = {tensor: number for number, tensor in enumerate(tensors)}
    tied = [
        [place[tensor] for tensor in (*op.inputs, *op.outputs) if tensor in place]
        for number, (name, op) in enumerate(zip(operator_names(model), subgraph.operators, strict=True))
        if name in _SAME_SCALE and number not in kept
    ]
    for group in tied + tied[::-1] + tied:  # with one range, no operator is needed to convert between them
        lows[group], highs[group] = lows[group].min(), highs[group].max()
    ranges = {}
    for tensor, low, high in zip(tensors, lows, highs, strict=True):
        shape = (1,) * len(subgraph.tensors[tensor].shape)
        ranges[str(tensor)] = {
            "min": np.full(shape, low, np.float32),
            "max": np.full(shape, high, np.float32),
        }
    return ranges


def quantize(graph: bytes, mode: str, samples: Iterable[Crops] = ()) -> bytes:
    """`samples`, batches of one capture, calibrate int8."""
    model = parse(graph)
    kept, subgraph = float_operators(model), model.subgraphs[0]
    chosen = defaultdict(list)
    for place, (name, op) in enumerate(zip(operator_names(model), subgraph.operators, strict=True)):
        if name in MODES[mode] and place not in kept:
            chosen[name, mode].append(str(op.outputs[0]))
        elif mode == "int8" and name == "CONV_2D" and np.prod(subgraph.tensors[op.inputs[1]].shape) >= _LARGE:
            chosen[name, "float16"].append(str(op.outputs[0]))
    if not chosen:
        return stripped(model)
    graph = stripped(model, named=True)
    ranges = _ranges(graph, samples, kept) if mode == "int8" else None
    # The quantizer does not know REDUCE_MAX, which needs exactly what it does for REDUCE_MIN.
    maxima = chosen["REDUCE_MIN", mode] = chosen.pop(("REDUCE_MAX", mode), [])
    disguised = _recode(parse(graph), maxima, BuiltinOperator.REDUCE_MIN)
    with quiet(), warnings.catch_warnings(action="ignore"):
        from ai_edge_quantizer import Quantizer, qtyping

        quantizer = Quantizer(bytearray(stripped(disguised, named=True)))
        for (name, form), outputs in filter(lambda item: item[1], chosen.items()):
            scope, operator = f"^({'|'.join(outputs)});?$", qtyping.TFLOperationName[name]
            if form == "int8":
                quantizer.add_static_config(scope, operator, 8, 8)
            elif form == "dynamic":
                quantizer.add_dynamic_config(scope, operator, 8)
            else:
                quantizer.add_weight_only_config(scope, operator, 16, algorithm_key="float_casting")
        result = quantizer.quantize(ranges, enable_progress_bar=False, enable_progress_report=False)
    return stripped(_recode(parse(bytes(result.quantized_model)), maxima, BuiltinOperator.REDUCE_MAX))


def _recode(model: Any, outputs: list[str], operator: int) -> Any:
    """Give another type to the operator code used by those that write the named tensors."""
    subgraph = model.subgraphs[0]
    for op in subgraph.operators:
        if subgraph.tensors[op.outputs[0]].name.decode() in outputs:
            code = model.operatorCodes[op.opcodeIndex]
            code.builtinCode = code.deprecatedBuiltinCode = operator
    return model
