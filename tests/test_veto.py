"""The second score, which asks whether both views show one person."""

import numpy as np
import pytest
from helpers import ROOT

from keras_fas.datasets.capture import Capture, Source
from keras_fas.datasets.crops import prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.inference.keras_file import KerasNetwork
from keras_fas.inference.loading import load_model
from keras_fas.models import SLNetMobile
from keras_fas.simulation.dataset import Simulation
from keras_fas.training.veto import _joined, logistic_regression, with_matcher, with_veto
from keras_fas.utils.errors import InputError


def test_a_stranger_is_never_the_same_subject(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import simulated

    monkeypatch.setattr(simulated, "STRANGERS", 1)
    live = [
        Capture({name: Source(f"{number}{name}") for name in ("left", "right")}, "", True, subject=subject)
        for number, subject in enumerate("aab")
    ]
    found = [(one.sources["left"].path, one.sources["right"].path, one.live) for one in simulated.with_strangers(live)]
    assert found == [("2left", "1right", False), ("0left", "2right", False)]


def test_the_regression_finds_the_log_odds_of_two_groups():
    """One in four is true at 10, and nine in ten at 30."""
    features = np.repeat([[10.0], [30.0]], 20_000, 0)
    truth = np.r_[np.arange(20_000) % 4 == 0, np.arange(20_000) % 10 > 0]
    weights, bias = logistic_regression(features, truth.astype(float))
    assert np.array([[10], [30]]) @ weights + bias == pytest.approx(np.log([1 / 3, 9]), abs=0.01)


@pytest.fixture(scope="module")
def strangers(tmp_path_factory):
    lineups = Simulation("stereo", 16, 1, 12, ["live"] * 3, 0, held_out=(0, 0), size=(192, 192), lineup=4)
    data = lineups.write(tmp_path_factory.mktemp("lineups") / "data")
    return prepare(open_dataset(data).captures, load_model("stereo").cropper())


def test_only_the_matcher_and_the_score_learn():
    matching = with_matcher(SLNetMobile())
    assert [layer.name for layer in matching.layers if layer.trainable_weights] == ["matcher", "score"]


def test_a_joined_model_gives_the_lower_of_its_parts_scores(strangers):
    parts, batch = (model := SLNetMobile(), with_matcher(model)), strangers.read(strangers.usable)
    for part in parts:  # so that each is the lower for some captures
        part.layers[-1].bias.assign([-np.median(KerasNetwork(part)(batch))])
    own = np.array([KerasNetwork(part)(batch) for part in parts])
    assert set(own.argmin(0)) == {0, 1}
    np.testing.assert_allclose(KerasNetwork(_joined(*parts))(batch), own.min(0), atol=1e-3)


def test_a_veto_only_lowers_scores_and_lowers_those_of_strangers_most(strangers):
    model, matcher = SLNetMobile(), with_matcher(SLNetMobile())
    model.layers[-1].set_weights([np.zeros((64, 1)), np.array([5.0])])  # all score 5
    *shipped, kernel, _ = load_model("stereo", trainable=True).keras_model.get_weights()
    matcher.set_weights([*shipped, kernel[:, 1:] / 20, np.zeros(1)])  # so unsure that every capture is learned from
    scores = KerasNetwork(with_veto(model, matcher, strangers))(strangers.read(strangers.usable))
    live = np.array([strangers.captures[index].live for index in strangers.usable])
    assert scores.max() <= 5 and np.median(scores[live]) > 1 and np.median(scores[~live]) < -1
    with pytest.raises(InputError, match="lack one"):  # or it would refuse everyone
        with_veto(model, matcher, strangers.subset(strangers.usable[~live]))
