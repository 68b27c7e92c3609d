import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from keras_fas.evaluation.intervals import rate_interval
from keras_fas.evaluation.metrics import measure
from keras_fas.evaluation.scores import Scores
from keras_fas.evaluation.thresholds import choose_threshold

TIED = st.lists(st.integers(-6, 6), min_size=1, max_size=30)


def scores(live, **attacks):
    names = [""] * len(live) + [name for name, values in attacks.items() for _ in values]
    values = [*live, *(value for values in attacks.values() for value in values)]
    return Scores.of(score=values, live=[not name for name in names], attack=names)


def test_rates_worked_by_hand():
    found = measure(scores([3, 2, 1, np.nan], paper=[2, 0], screen=[0, 0, 0, 0, 1, np.nan]), threshold=2)
    assert found["apcer_by_attack"] == {"paper": 1 / 2, "screen": 0}  # a tie is accepted
    assert (found["apcer"], found["apcer_pooled"], found["bpcer"]) == (1 / 2, 1 / 8, 2 / 4)
    assert (found["acer"], found["acer_pooled"]) == (1 / 2, 5 / 16)
    assert (found["counts"]["undecided_live"], found["counts"]["undecided_attack"]) == (1, 1)


@given(TIED, TIED)
def test_ranking_matches_brute_force(live, attack):
    found, live, attack = measure(scores(live, a=attack), None), np.array(live), np.array(attack)
    assert found["auc"] == pytest.approx(np.mean((live[:, None] > attack) + 0.5 * (live[:, None] == attack)))
    points = [((attack >= cut).mean(), (live >= cut).mean()) for cut in range(-6, 8)]
    assert found["tpr_at_fpr"]["1e-2"] == max(tpr for fpr, tpr in points if fpr <= 0.01)
    assert found["eer"] == pytest.approx(
        min((round(abs(fpr + tpr - 1), 9), (fpr + 1 - tpr) / 2) for fpr, tpr in points)[1]
    )
    assert found["apcer"] is found["bpcer"] is None


@given(TIED, TIED, TIED, st.sampled_from([0, 0.01, 0.2]))
def test_the_threshold_holds_every_species(live, first, second, limit):
    dev = scores(live, first=first, second=second)
    threshold = choose_threshold(dev, limit)
    assert measure(dev, threshold)["apcer"] <= limit and threshold >= choose_threshold(dev, None)


def test_separated_classes_get_the_middle_of_the_gap_however_narrow():
    assert choose_threshold(scores([7, 9, np.nan], a=[-5, 1])) == 4
    assert 0.5 < choose_threshold(scores([0.5 + 2e-12], a=[0.5])) < 0.5 + 2e-12


def test_the_threshold_is_no_stricter_than_it_must_be():
    assert choose_threshold(scores(np.arange(100) + 50.25, a=range(100))) == 98.125


def test_intervals():
    errors, alone, subjects = np.arange(400) < 40, np.arange(400), np.arange(400) // 40
    exact = binomtest(40, 400).proportion_ci()
    assert rate_interval(errors, alone) == pytest.approx([exact.low, exact.high], abs=1e-4)
    one_of_ten = binomtest(1, 10).proportion_ci()
    assert rate_interval(errors, subjects) == pytest.approx([one_of_ten.low, one_of_ten.high])
    assert rate_interval(errors & False, subjects) == pytest.approx([0, 1 - 0.025 ** (1 / 10)])


def test_a_clip_is_judged_by_its_median():
    frames = Scores.of(score=[1, 1, -1, 1, -1, -1, 1, -1], live=[1] * 6 + [0] * 2, clip=list("aaabbbcc"))
    found = measure(frames, 0)
    assert (found["bpcer"], found["apcer"]) == (0.5, 0.5)
    assert (found["by_clip"]["bpcer"], found["by_clip"]["apcer"], found["by_clip"]["counts"]["live"]) == (
        0.5,
        0,
        2,
    )


def test_the_threshold_comes_from_dev_and_never_from_the_scores(kfas, tmp_path):
    scores([10], a=[0]).write(tmp_path / "dev.csv")
    scores([3, 4], a=[1]).write(tmp_path / "test.csv")
    found = kfas("metrics", "test.csv", "--dev", "dev.csv", "--json").json
    assert (found["threshold"], found["bpcer"], found["eer"]) == (5, 1, 0)
    assert kfas("metrics", "test.csv", "--json").json["acer"] is None
    assert "too few attacks" in kfas("metrics", "test.csv", "--threshold", 2).out


def test_one_class_gives_nulls(kfas, tmp_path):
    scores([1, 3]).write(tmp_path / "live.csv")
    found = kfas("metrics", "live.csv", "--threshold", 2, "--json").json
    assert (found["bpcer"], found["apcer"], found["auc"], found["tpr_at_fpr"]["1e-2"]) == (
        0.5,
        None,
        None,
        None,
    )
    assert kfas("metrics", "live.csv", "--dev", "live.csv").refused("one class")


def test_published_scores(kfas, real_data):
    for name, expected in json.loads((real_data / "scores/expected.json").read_text()).items():
        found = kfas("metrics", real_data / "scores" / name, "--threshold", expected["threshold"], "--json").json
        for key in ("apcer_pooled", "bpcer", "acer_pooled", "auc", "tpr_at_fpr"):
            assert found[key] == pytest.approx(expected[key], abs=1e-12)
