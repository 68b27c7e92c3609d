"""Pictures of the captures that a model got most wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from keras_fas.datasets.crops import CropSet
from keras_fas.evaluation.scores import Scores
from keras_fas.faces.pictures import heat, side_by_side

_EACH_CLASS = 8


@dataclass(frozen=True)
class Mistake:
    """`picture` shows each stream, then the disparity or attention map if the model is a Keras one."""

    caption: str
    picture: np.ndarray


def worst_mistakes(crops: CropSet, scores: Scores, threshold: float, model: Any = None) -> list[Mistake]:
    wrong = np.isfinite(scores.score) & ((scores.score >= threshold) != scores.live)
    ranked = np.argsort(-np.abs(scores.score - threshold))
    rows = [row for live in (False, True) for row in ranked[(wrong & (scores.live == live))[ranked]][:_EACH_CLASS]]
    if not rows:
        return []
    batch, maps = crops.read(rows), None
    if model is not None:
        from keras_fas.inference.explanation import inner_maps

        maps = inner_maps(model, batch)
    mistakes = []
    for place, row in enumerate(rows):
        capture, picture = (
            crops.captures[row],
            side_by_side({name: crop[place] for name, crop in batch.items()}),
        )
        if maps is not None:
            picture = np.hstack([picture, heat(maps[place], len(picture))])
        what = "Live, rejected" if capture.live else f"Attack ({capture.attack or 'unspecified'}), accepted"
        mistakes.append(Mistake(f"{what}: score {scores.score[row]:.2f}, {capture.clip or capture.subject}", picture))
    return mistakes
