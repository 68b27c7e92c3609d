"""Running the signatures of a `.tflite` graph."""

from collections.abc import Callable

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from keras_fas.utils.quiet import quiet


class Graph:
    """Threads may share it: each call borrows an interpreter of its own. `inputs` names each signature's inputs."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        with quiet():  # LiteRT announces its delegate once in a process
            interpreter = Interpreter(model_content=content, num_threads=1)
            interpreter.allocate_tensors()
        self.inputs: dict[str, list[str]] = {
            name: ends["inputs"] for name, ends in interpreter.get_signature_list().items()
        }
        self._idle = [self._runners(interpreter)]

    def _runners(self, interpreter: Interpreter) -> dict[str, Callable[..., dict[str, np.ndarray]]]:
        return {name: interpreter.get_signature_runner(name) for name in self.inputs}

    def run(self, signature: str, **inputs: np.ndarray) -> np.ndarray:
        """The signature's one output, for one image of each input."""
        try:
            runners = self._idle.pop()
        except IndexError:
            runners = self._runners(Interpreter(model_content=self.content, num_threads=1))
        batch = {
            name: np.ascontiguousarray(image, np.float32).reshape(1, *image.shape[:2], -1)
            for name, image in inputs.items()
        }
        (output,) = runners[signature](**batch).values()
        self._idle.append(runners)
        return output

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Graph, (self.content,)
