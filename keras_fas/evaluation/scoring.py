"""Running a network over prepared crops."""

from collections.abc import Callable
from functools import partial

import numpy as np

from keras_fas.datasets.crops import CropSet
from keras_fas.evaluation.scores import Scores
from keras_fas.evaluation.thresholds import choose_threshold
from keras_fas.faces.cropping import Crops
from keras_fas.inference.looks import Network, score_batch
from keras_fas.inference.spec import ModelSpec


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


def fit_threshold(network: Network, spec: ModelSpec, dev: CropSet) -> tuple[float, Scores]:
    """The threshold by the spec's rule, and the dev scores. The rule must hold without optional streams too."""
    scores = score_crops(network, dev)
    candidates = [choose_threshold(scores, spec.max_apcer)]
    if set(spec.required) != set(spec.streams):
        bare = score_crops(
            network, dev, lambda batch: {name: crop * (name in spec.required) for name, crop in batch.items()}
        )
        candidates.append(choose_threshold(bare, spec.max_apcer))
    return max(candidates + ([] if spec.min_threshold is None else [spec.min_threshold])), scores
