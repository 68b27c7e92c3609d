"""Running a `.tflite` graph."""

from queue import Empty, SimpleQueue

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from keras_fas.faces.cropping import Crops
from keras_fas.utils.quiet import quiet


class _Runner:
    def __init__(self, graph: bytes) -> None:
        self.interpreter = Interpreter(model_content=graph, num_threads=1)
        self.interpreter.allocate_tensors()
        signature = self.interpreter.get_signature_runner("serving_default")
        self.inputs = {
            name: self.interpreter.tensor(one["index"]) for name, one in signature.get_input_details().items()
        }
        self.output = self.interpreter.tensor(signature.get_output_details()["score"]["index"])

    def __call__(self, batch: Crops, index: int) -> float:
        for name, view in self.inputs.items():
            view()[0] = batch[name][index]
        self.interpreter.invoke()
        return self.output().item()


class LiteRTNetwork:
    """Scores batches of crops. Threads may share it: each call borrows an interpreter of its own."""

    def __init__(self, graph: bytes) -> None:
        self.graph = graph
        self._idle: SimpleQueue[_Runner] = SimpleQueue()
        with quiet():  # LiteRT announces its delegate once in a process
            self._idle.put(_Runner(graph))

    def __call__(self, batch: Crops) -> np.ndarray:
        try:
            runner = self._idle.get_nowait()
        except Empty:
            runner = _Runner(self.graph)
        scores = [runner(batch, index) for index in range(len(next(iter(batch.values()))))]
        self._idle.put(runner)
        return np.array(scores)

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return LiteRTNetwork, (self.graph,)
