"""A second score for a trained `slnet-mobile`, which asks only whether both views show one person.

One score for all attacks leaves look-alikes near the threshold, although its features can tell most of them apart.
"""

from collections.abc import Sequence
from dataclasses import replace

import keras
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from keras_fas.datasets.capture import Capture
from keras_fas.datasets.crops import CropSet
from keras_fas.faces.registration import further_looks
from keras_fas.progress import track
from keras_fas.streams import STEREO

_HOPELESS = -4.0  # a capture that scores lower needs no veto, and is not learned from
_LENIENCY = 1.5  # added to the log odds, so that the veto costs few live faces; chosen on simulated dev data


def with_strangers(live: Sequence[Capture], steps: Sequence[int]) -> list[Capture]:
    """Each capture with the left view of the one that is each of `steps` further on, if that is another subject's."""
    pairs = ((own, live[(number + step) % len(live)]) for number, own in enumerate(live) for step in steps)
    return [
        replace(own, sources=own.sources | {"left": other.sources["left"]}, live=False, attack="mismatch")
        for own, other in pairs
        if own.subject != other.subject
    ]


def logistic_regression(features: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights and a bias for the log odds, under a unit normal prior on the weights of standardised features."""
    mean, spread = features.mean(0), features.std(0) + 1e-3
    rows, penalised = np.c_[(features - mean) / spread, np.ones(len(truth))], np.r_[np.ones(len(mean)), 0]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, prior = rows @ weights, penalised * weights
        return (np.logaddexp(0, odds) - truth * odds).sum() + prior @ prior / 2, (expit(odds) - truth) @ rows + prior

    found = minimize(loss, np.zeros(len(penalised)), jac=True, method="L-BFGS-B").x
    return found[:-1] / spread, found[-1] - found[:-1] @ (mean / spread)


def with_veto(model: keras.Model, crops: CropSet) -> keras.Model:
    """A copy of the model with a veto, fitted to tell these live captures from these mismatched ones."""
    trunk = keras.Model(model.input, [model.output, model.layers[-1].input])
    features, truth = [], []
    for indices, batch in track(crops.batches(), "Fitting the veto", -(-len(crops.usable) // 64)):
        scores, plain = trunk.predict_on_batch(batch)
        if len(rows := np.flatnonzero(scores[:, 0] > _HOPELESS)):
            looks = np.array([further_looks(*(batch[name][row].astype(np.uint8) for name in STEREO)) for row in rows])
            views = looks.reshape(-1, *looks.shape[2:]).astype(np.float32).swapaxes(0, 1)
            further = trunk.predict_on_batch(dict(zip(STEREO, views, strict=True)))[1].reshape(*looks.shape[:2], -1)
            features.append(np.concatenate([plain[rows, None], further], 1).mean(1))
            truth += [crops.captures[index].live for index in indices[rows]]
    weights, bias = logistic_regression(np.concatenate(features), np.array(truth, float))
    *others, kernel, first_bias = model.get_weights()
    vetoing = type(model).from_config(model.get_config() | {"veto": True})
    vetoing.set_weights([*others, np.c_[kernel, weights], np.r_[first_bias, bias + _LENIENCY]])
    return vetoing
