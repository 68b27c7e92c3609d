"""Choosing a threshold from dev scores. A score equal to the threshold is accepted."""

import math

import numpy as np
from scipy.special import betaincinv

from keras_fas.evaluation.intervals import CONFIDENCE
from keras_fas.evaluation.scores import Scores
from keras_fas.utils.errors import InputError

MAX_APCER = 0.01


def _cuts(score: np.ndarray) -> np.ndarray:
    """One threshold in each gap between scores, and one beyond each end."""
    levels = np.unique(score[np.isfinite(score)])
    if not len(levels):
        return np.zeros(1)
    middles = np.maximum(levels[:-1] / 2 + levels[1:] / 2, np.nextafter(levels[:-1], np.inf))
    return np.r_[levels[0], middles, levels[-1] + 1e-3 * (1 + abs(levels[-1]))]


def equal_error(*, live: np.ndarray, attack: np.ndarray) -> tuple[float, float]:
    """The threshold at which the two error rates are closest, and their mean there. Ties go to the stricter."""
    cuts = _cuts(np.r_[live, attack])
    rejected = np.searchsorted(np.sort(live), cuts) * len(attack)
    accepted = (len(attack) - np.searchsorted(np.sort(attack), cuts)) * len(live)
    best = np.lexsort([-cuts, accepted + rejected, np.abs(accepted - rejected)])[0]
    return float(cuts[best]), float((accepted[best] + rejected[best]) / (2 * len(live) * len(attack)))


def choose_threshold(dev: Scores, max_apcer: float | None = MAX_APCER) -> float:
    """The equal-error point, or stricter if a species' APCER would pass `max_apcer`.

    When the classes separate, it is the middle of the gap. Undecided captures play no part in the
    equal-error point, since no threshold changes their fate.
    """
    decided = np.isfinite(dev.score)
    live, attack = dev.score[dev.live & decided], dev.score[~dev.live & decided]
    if not len(live) or not len(attack):
        raise InputError("The dev data has scores of one class only. A threshold needs live captures and attacks.")
    threshold = equal_error(live=live, attack=attack)[0]
    if max_apcer is None:
        return threshold
    ranked = (np.sort(dev.score[rows])[::-1] for rows in dev.species().values())
    must_fail = max(scores[min(int(max_apcer * len(scores) + 1e-9), len(scores) - 1)] for scores in ranked)
    cuts = _cuts(dev.score)
    return max(threshold, float(cuts[np.searchsorted(cuts, must_fail, "right")]))


def clips_needed(max_apcer: float) -> int:
    """How many attacks must all fail to show that their rate is at most this."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-max_apcer)) if max_apcer < 1 else 1


def bounding_threshold(attacks: np.ndarray, max_apcer: float) -> float:
    """The lowest threshold at which the upper Clopper-Pearson bound of APCER is `max_apcer` at most, or infinity.

    `attacks` has one score for each independent presentation. The bound is one-sided.
    """
    accepted = np.arange(len(attacks))
    allowed = np.flatnonzero(betaincinv(accepted + 1, len(attacks) - accepted, CONFIDENCE) <= max_apcer)
    return float(np.nextafter(np.sort(attacks)[::-1][allowed[-1]], np.inf)) if len(allowed) else math.inf
