"""The second score, which asks whether both views show one person."""

import numpy as np
import pytest

from keras_fas.datasets.capture import Capture, Source
from keras_fas.datasets.crops import prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.inference.keras_file import KerasNetwork
from keras_fas.inference.loading import load_model
from keras_fas.models import SLNetMobile
from keras_fas.training.veto import logistic_regression, with_strangers, with_veto


def test_a_stranger_is_never_the_same_subject():
    live = [
        Capture({name: Source(f"{number}{name}") for name in ("left", "right")}, "", True, subject=subject)
        for number, subject in enumerate("aab")
    ]
    found = [(one.sources["left"].path, one.sources["right"].path, one.live) for one in with_strangers(live, [1])]
    assert found == [("2left", "1right", False), ("0left", "2right", False)]


def test_the_regression_finds_the_log_odds_of_two_groups():
    """One in four is true at 10, and nine in ten at 30."""
    features = np.repeat([[10.0], [30.0]], 20_000, 0)
    truth = np.r_[np.arange(20_000) % 4 == 0, np.arange(20_000) % 10 > 0]
    weights, bias = logistic_regression(features, truth.astype(float))
    assert np.array([[10], [30]]) @ weights + bias == pytest.approx(np.log([1 / 3, 9]), abs=0.01)


def test_a_veto_only_lowers_scores_and_lowers_those_of_strangers_most(stereo_data):
    shipped, model = load_model("stereo", trainable=True), SLNetMobile()
    *trunk, kernel, _ = shipped.keras_model.get_weights()
    model.set_weights([*trunk, 0 * kernel[:, :1], np.array([5.0])])  # it gives everything 5
    live = [one for one in open_dataset(stereo_data).captures if one.live]
    crops = prepare(live + with_strangers(live, range(5, 10)), shipped.cropper())
    scores = KerasNetwork(with_veto(model, crops))(crops.read(crops.usable))
    is_live = crops.usable < len(live)
    assert scores.max() == pytest.approx(5) and np.median(scores[is_live]) > 3 and np.median(scores[~is_live]) < 0
