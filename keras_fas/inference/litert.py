"""Scoring crops with a `.tflite` graph."""

import numpy as np

from keras_fas.faces.cropping import Crops
from keras_fas.utils.litert import Graph

SIGNATURE = "serving_default"


class LiteRTNetwork:
    """Scores batches of crops. Threads may share it."""

    def __init__(self, graph: bytes) -> None:
        self.graph, self.signatures = graph, Graph(graph)
        self.streams = self.signatures.inputs[SIGNATURE]

    def __call__(self, batch: Crops) -> np.ndarray:
        rows = zip(*(batch[name] for name in self.streams), strict=True)
        return np.array(
            [self.signatures.run(SIGNATURE, **dict(zip(self.streams, row, strict=True))).item() for row in rows]
        )
