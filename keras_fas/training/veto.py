"""A second score for a trained `slnet-mobile`, which asks only whether both views show one person.

One score for all attacks leaves look-alikes near the threshold. The veto adds the evidence of a matcher.
"""

import keras
import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import expit

from keras_fas.datasets.crops import CropSet
from keras_fas.errors import InputError
from keras_fas.faces.registration import further_looks
from keras_fas.layers import Matcher
from keras_fas.models.base import raw_inputs
from keras_fas.progress import track
from keras_fas.streams import STEREO

_HOPELESS = -4.0  # a capture that scores lower needs no veto, and is not learned from;
_SURE = 9.0  # nor is one on which the matcher's log odds pass this, either way
_CAUTION = 1.75  # taken off the veto's log odds: the most that keeps BPCER under 2% on simulated dev data


def logistic_regression(features: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights and a bias for the log odds, under a unit normal prior on the weights of standardised features."""
    mean, spread = features.mean(0), features.std(0) + 1e-3
    rows, penalised = np.c_[(features - mean) / spread, np.ones(len(truth))], np.r_[np.ones(len(mean)), 0]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, prior = rows @ weights, penalised * weights
        return (np.logaddexp(0, odds) - truth * odds).sum() + prior @ prior / 2, (expit(odds) - truth) @ rows + prior

    found = minimize(loss, np.zeros(len(penalised)), jac=True, method="L-BFGS-B").x
    return found[:-1] / spread, found[-1] - found[:-1] @ (mean / spread)


def lone_matcher(input_size: int = 64) -> keras.Model:
    """A `Matcher` with a score of its own, which trains several times faster than the model that it will join."""
    inputs = raw_inputs(STEREO, input_size)
    return keras.Model(inputs, keras.layers.Dense(1, name="score")(Matcher(name="matcher")(list(inputs.values()))))


def _joined(model: keras.Model, matcher: keras.Model) -> keras.Model:
    """One model with the layers of both, whose two scores are theirs."""
    joined = type(model).from_config(model.get_config() | {"veto": True, "matcher": True})
    old, new = (
        [layer for layer in one.layers[:-1] if layer.weights and not isinstance(layer, Matcher)]
        for one in (model, joined)
    )
    for source, target in zip([*old, matcher.get_layer("matcher")], [*new, joined.get_layer("matcher")], strict=True):
        target.set_weights(source.get_weights())
    kernels, biases = zip(*(one.layers[-1].get_weights() for one in (model, matcher)), strict=True)
    joined.layers[-1].set_weights([block_diag(*kernels), np.concatenate(biases)])
    return joined


def with_veto(model: keras.Model, matcher: keras.Model, crops: CropSet) -> keras.Model:
    """A copy of the model with the matcher, and a veto fitted to tell these live captures from these mismatched ones.

    The veto weighs the matcher's score and the model's own features.
    """
    joined = _joined(model, matcher)
    trunk, (kernel, biases) = keras.Model(joined.input, joined.layers[-1].input), joined.layers[-1].get_weights()
    features, truth = [], []
    for indices, batch in track(crops.batches(), "Fitting the veto", -(-len(crops.usable) // 64)):
        score, same = ((plain := trunk.predict_on_batch(batch)) @ kernel + biases).T
        if len(rows := np.flatnonzero((score > _HOPELESS) & (abs(same) < _SURE))):
            looks = np.array([further_looks(*(batch[name][row].astype(np.uint8) for name in STEREO)) for row in rows])
            views = looks.reshape(-1, *looks.shape[2:]).astype(np.float32).swapaxes(0, 1)
            further = trunk.predict_on_batch(dict(zip(STEREO, views, strict=True))).reshape(*looks.shape[:2], -1)
            features.append(np.concatenate([plain[rows, None], further], 1).mean(1))
            truth += [crops.captures[index].live for index in indices[rows]]
    if len(set(truth)) < 2:
        raise InputError("A veto is fitted to doubtful captures, live and mismatched, and these lack one. Add more.")
    evidence = np.c_[np.eye(len(kernel), model.layers[-1].input.shape[-1]), kernel[:, 1]]
    weights, bias = logistic_regression(np.concatenate(features) @ evidence, np.array(truth, float))
    joined.layers[-1].set_weights([np.c_[kernel[:, 0], evidence @ weights], np.r_[biases[0], bias - _CAUTION]])
    return joined
