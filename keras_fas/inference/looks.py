"""A network's scores, with further looks at the close calls."""

from collections.abc import Callable

import cv2
import numpy as np

from keras_fas.faces.cropping import Crops
from keras_fas.faces.framing import Framing
from keras_fas.faces.registration import further_looks
from keras_fas.io.streams import STEREO

Network = Callable[[Crops], np.ndarray]
OtherCuts = Callable[[int], Crops]  # from a row to a batch of what `Cropper.cuts` gives after the first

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


def score_batch(network: Network, framing: Framing, batch: Crops, other_cuts: OtherCuts) -> np.ndarray:
    """The scores that meet the threshold. The network errs differently on each look, so their mean errs less."""
    scores, rule = network(batch), framing.second_look
    if not rule:
        return scores
    closeness = np.minimum(scores - rule.lowest, rule.highest - scores).clip(0, 1)  # so that no score jumps at the ends
    for row in np.flatnonzero(closeness > 0).tolist():
        pair = [batch[name][row].clip(0, 255).astype(np.uint8) for name in STEREO]
        looks = dict(zip(STEREO, np.swapaxes(further_looks(*pair), 0, 1), strict=True))
        for name, cuts in other_cuts(row).items() if rule.margins else ():
            looks[name] = np.concatenate([looks[name], cuts, cuts[:, :, ::-1]])
        unlike = np.clip((colour_gap(*pair) - rule.colour_gap) / _RAMP, 0, 1)
        second = np.append(network(looks), scores[row]).mean() - rule.colour_penalty * unlike
        scores[row] += closeness[row] * (second - scores[row])
    return scores
