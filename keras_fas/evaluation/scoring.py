"""Running a network over prepared crops."""

from collections.abc import Callable
from functools import partial

import numpy as np

from keras_fas.datasets.crops import CropSet
from keras_fas.evaluation.scores import Scores
from keras_fas.faces.cropping import Crops
from keras_fas.inference.looks import Network, score_batch


def score_crops(network: Network, crops: CropSet, change: Callable[[Crops], Crops] = dict) -> Scores:
    """One score for each capture; an unusable one is undecided."""

    def other_cuts(indices: np.ndarray, row: int) -> Crops:
        return change(crops.other_cuts(indices[row]))

    score = np.full(len(crops.captures), -np.inf)
    for indices, batch in crops.batches():
        score[indices] = score_batch(network, crops.framing, change(batch), partial(other_cuts, indices))
    return Scores.of(
        score=score,
        live=[capture.live for capture in crops.captures],
        attack=[capture.attack for capture in crops.captures],
        subject=[capture.subject for capture in crops.captures],
        clip=[capture.clip for capture in crops.captures],
    )
