"""A second score for a trained `slnet-mobile`, which asks only whether both views show one person.

One score for all attacks leaves look-alikes near the threshold. The veto adds the evidence of a matcher.
"""

import keras
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from keras_fas.datasets.crops import CropSet
from keras_fas.faces.registration import further_looks
from keras_fas.io.streams import STEREO
from keras_fas.layers import Matcher
from keras_fas.utils.errors import InputError
from keras_fas.utils.progress import track

_HOPELESS = -4.0  # a capture that scores lower needs no veto, and is not learned from;
_SURE = 9.0  # nor is one on which the matcher's log odds pass this, either way
_LEEWAY = 0.5  # added to the veto's log odds, to keep BPCER on simulated dev data a standard error or so under 2%


def logistic_regression(features: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights and a bias for the log odds, under a unit normal prior on the weights of standardised features."""
    mean, spread = features.mean(0), features.std(0) + 1e-3
    rows, penalised = np.c_[(features - mean) / spread, np.ones(len(truth))], np.r_[np.ones(len(mean)), 0]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, prior = rows @ weights, penalised * weights
        return (np.logaddexp(0, odds) - truth * odds).sum() + prior @ prior / 2, (expit(odds) - truth) @ rows + prior

    found = minimize(loss, np.zeros(len(penalised)), jac=True, method="L-BFGS-B").x
    return found[:-1] / spread, found[-1] - found[:-1] @ (mean / spread)


def _trunk(model: keras.Model) -> list[keras.Layer]:
    return [layer for layer in model.layers[:-1] if layer.weights and not isinstance(layer, Matcher)]


def with_matcher(model: keras.Model) -> keras.Model:
    """The model's trunk, frozen, with a new matcher and a new score to train."""
    matching = type(model).from_config(model.get_config() | {"matcher": True, "guided": True})
    for source, target in zip(_trunk(model), _trunk(matching), strict=True):
        target.set_weights(source.get_weights())
        target.trainable = False
    return matching


def _joined(model: keras.Model, matching: keras.Model) -> keras.Model:
    """One model whose two scores are theirs."""
    joined = type(matching).from_config(matching.get_config() | {"veto": True, "frozen": []})
    (own, own_bias), (*weights, kernel, bias) = model.layers[-1].get_weights(), matching.get_weights()
    joined.set_weights([*weights, np.c_[np.eye(len(kernel), len(own)) @ own, kernel], np.r_[own_bias, bias]])
    return joined


def with_veto(model: keras.Model, matching: keras.Model, crops: CropSet) -> keras.Model:
    """A copy of the model with the matcher, and a veto fitted to tell these live captures from these mismatched ones.

    `matching` is `with_matcher(model)`, trained. The veto weighs its score and the model's own features.
    """
    joined = _joined(model, matching)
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
    joined.layers[-1].set_weights([np.c_[kernel[:, 0], evidence @ weights], np.r_[biases[0], bias + _LEEWAY]])
    return joined
