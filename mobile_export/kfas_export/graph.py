"""Reading and tidying a TFLite graph."""

from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.tools import flatbuffer_utils

from keras_fas.utils.quiet import quiet

FLOAT_SCOPE = "KEEP_FLOAT"
_LANES = 4  # int8 kernels pad their input to 4 or 8 channels, which makes a convolution of a picture slower than float


def parse(graph: bytes) -> Any:
    return flatbuffer_utils.read_model_from_bytearray(bytearray(graph))


def operator_names(model: Any) -> list[str]:
    return [flatbuffer_utils.opcode_to_name(model, op.opcodeIndex) for op in model.subgraphs[0].operators]


def float_operators(model: Any) -> set[int]:
    """The places of the operators that stay float: marked layers with all that feeds them, and the last layer."""
    subgraph, names = model.subgraphs[0], operator_names(model)
    weighted = [place for place, name in enumerate(names) if name in ("FULLY_CONNECTED", "CONV_2D")]
    kept = set(range(weighted[-1] if weighted else 0, len(names)))
    needed: set[int] = set()
    for place, op in reversed(list(enumerate(subgraph.operators))):
        if needed & set(op.outputs) or FLOAT_SCOPE.encode() in subgraph.tensors[op.outputs[0]].name.split(b";")[0]:
            kept.add(place)
            needed |= set(op.inputs)
    for place in [place for place in kept if names[place] == "LOGISTIC"]:
        maps = subgraph.operators[place].outputs[0]
        readers = [reader for reader, op in enumerate(subgraph.operators) if maps in op.inputs]
        if [names[reader] for reader in readers] == ["CONV_2D"]:  # faint disparity is a few int8 steps of a sigmoid
            kept.add(readers[0])
    floats = {*subgraph.inputs, *(subgraph.operators[place].outputs[0] for place in kept)}
    for place, op in enumerate(subgraph.operators):
        if names[place] == "CONV_2D" and op.inputs[0] in floats and subgraph.tensors[op.inputs[0]].shape[-1] < _LANES:
            kept.add(place)
    return kept


class _SharingBuilder(flatbuffers.Builder):
    """Writes equal lists of zero points once: each int8 channel has two, of eight bytes, and all are 0.

    They are a graph's only int64 vectors. The others are not shared, as tools edit them in place.
    """

    def __init__(self) -> None:
        super().__init__()
        self.written: dict[bytes, int] = {}

    def CreateNumpyVector(self, x: np.ndarray) -> int:
        if x.dtype != np.int64:
            return super().CreateNumpyVector(x)
        if (key := x.tobytes()) not in self.written:
            self.written[key] = super().CreateNumpyVector(x)
        return self.written[key]


def stripped(model: Any, named: bool = False) -> bytes:
    """The graph with nothing that only a debugger reads. Its ends, or with `named` all tensors, are named by number."""
    subgraph = model.subgraphs[0]
    for number, tensor in enumerate(subgraph.tensors):
        tensor.name = str(number).encode() if named or number in (*subgraph.inputs, *subgraph.outputs) else None
        tensor.shapeSignature = None
        if tensor.quantization is not None and tensor.quantization.scale is None:
            tensor.quantization = None
        elif tensor.quantization is not None:
            tensor.quantization.min = tensor.quantization.max = None
    for entry in model.metadata or []:
        model.buffers[entry.buffer].data = None
    model.metadata = model.description = None
    return _packed(model)


def _packed(model: Any) -> bytes:
    builder = _SharingBuilder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def joined(*graphs: bytes) -> bytes:
    """One file with the signatures of all. The first graph's stays first."""
    whole, *others = map(parse, graphs)
    for other in others:
        whole.operatorCodes += [
            code for code in other.operatorCodes if vars(code) not in map(vars, whole.operatorCodes)
        ]
        codes = list(map(vars, whole.operatorCodes))
        for subgraph in other.subgraphs:
            for op in subgraph.operators:
                op.opcodeIndex = codes.index(vars(other.operatorCodes[op.opcodeIndex]))
            for tensor in subgraph.tensors:
                buffer = other.buffers[tensor.buffer]
                tensor.buffer = 0 if buffer.data is None else len(whole.buffers)  # buffer 0 is always empty
                whole.buffers += [buffer] * bool(tensor.buffer)
        for signature in other.signatureDefs:
            signature.subgraphIndex += len(whole.subgraphs)
        whole.subgraphs += other.subgraphs
        whole.signatureDefs += other.signatureDefs
    return _packed(whole)


@dataclass(frozen=True)
class GraphFacts:
    multiply_adds: int
    partitions: int
    fully_delegated: bool
    operators: set[str]


def graph_facts(graph: bytes) -> GraphFacts:
    """Multiply-adds count convolutions and dense layers, as papers do."""
    model = parse(graph)
    subgraph, names, total = model.subgraphs[0], operator_names(model), 0
    for name, op in zip(names, subgraph.operators, strict=True):
        if name in ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"):
            output, kernel = subgraph.tensors[op.outputs[0]].shape, subgraph.tensors[op.inputs[1]].shape
            total += int(np.prod(output[:-1])) * int(np.prod(kernel))
    with quiet():
        interpreter = Interpreter(model_content=graph, num_threads=1)
        interpreter.allocate_tensors()
    parts = [op for op in interpreter._get_ops_details() if op["op_name"] == "DELEGATE"]  # no public form exists
    whole = any(
        set(subgraph.outputs) <= set(op["outputs"]) and set(subgraph.inputs) <= set(op["inputs"]) for op in parts
    )
    return GraphFacts(total, len(parts), whole and len(parts) == 1, set(names))
