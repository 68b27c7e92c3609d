"""A network's scores, with further looks at the close calls."""

from collections.abc import Callable

import cv2
import numpy as np

from keras_fas.faces.cropping import Crops
from keras_fas.faces.framing import Framing
from keras_fas.faces.registration import further_looks

Network = Callable[[Crops], np.ndarray]

_CELLS = 8  # across the crop, when colours are compared
_HAZE = 40.0  # grey levels, so that noise in the dark counts for little
_RAMP = 0.05  # of the colour gap, over which its penalty comes in


def colour_gap(left: np.ndarray, right: np.ndarray) -> float:
    """How unlike two registered crops are, exposure aside: the median deviation of their log ratio.

    The network sees only grey detail, in which two strangers can look alike.
    """
    cells = [cv2.resize(crop, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA) for crop in (left, right)]
    ratios = np.log((cells[0] + _HAZE) / (cells[1] + _HAZE))
    return float(np.median(np.abs(ratios - np.median(ratios))))


def score_batch(network: Network, framing: Framing, batch: Crops) -> np.ndarray:
    """The scores that meet the threshold. The network errs differently on each look, so their mean errs less."""
    scores, rule = network(batch), framing.second_look
    if not rule:
        return scores
    closeness = np.minimum(scores - rule.lowest, rule.highest - scores).clip(0, 1)  # so that no score jumps at the ends
    if len(close := np.flatnonzero(closeness > 0)):
        pairs = np.stack([batch["left"][close], batch["right"][close]], 1).clip(0, 255).astype(np.uint8)
        looks = np.array([further_looks(*pair) for pair in pairs])
        views = looks.reshape(-1, *looks.shape[2:])
        further = network({"left": views[:, 0], "right": views[:, 1]}).reshape(len(close), -1)
        unlike = np.clip([(colour_gap(*pair) - rule.colour_gap) / _RAMP for pair in pairs], 0, 1)
        second = np.c_[scores[close], further].mean(1) - rule.colour_penalty * unlike
        scores[close] += closeness[close] * (second - scores[close])
    return scores
