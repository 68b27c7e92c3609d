"""A network's scores, with further looks at the close calls."""

from collections.abc import Callable

import numpy as np

from keras_fas.faces.cropping import Crops
from keras_fas.faces.framing import Framing
from keras_fas.faces.registration import further_looks

Network = Callable[[Crops], np.ndarray]


def score_batch(network: Network, framing: Framing, batch: Crops) -> np.ndarray:
    """The scores that meet the threshold. The network errs differently on each look, so their mean errs less."""
    scores, rule = network(batch), framing.second_look
    if not rule:
        return scores
    closeness = np.minimum(scores - rule.lowest, rule.highest - scores).clip(0, 1)  # so that no score jumps at the ends
    if len(close := np.flatnonzero(closeness > 0)):
        looks = np.array([further_looks(batch["left"][index], batch["right"][index]) for index in close])
        views = looks.reshape(-1, *looks.shape[2:])
        further = network({"left": views[:, 0], "right": views[:, 1]}).reshape(len(close), -1)
        scores[close] += closeness[close] * (np.c_[scores[close], further].mean(1) - scores[close])
    return scores
