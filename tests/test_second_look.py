"""Close calls on stereo: a second registration, and the mean over several looks."""

import shutil
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from helpers import clip, rows_of
from hypothesis import given
from hypothesis import strategies as st

from keras_fas import LivenessChecker
from keras_fas.datasets.capture import Source
from keras_fas.datasets.crops import prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.evaluation.scores import Scores
from keras_fas.evaluation.scoring import score_crops
from keras_fas.evaluation.thresholds import choose_threshold
from keras_fas.faces.cropping import Cropper
from keras_fas.faces.registration import further_looks
from keras_fas.inference.loading import load_model
from keras_fas.inference.looks import colour_gap, score_batch
from keras_fas.inference.spec import ModelSpec
from keras_fas.utils.errors import Unusable

ONE_LOOK = ModelSpec(streams=("left", "right"), required=(), crop_size=64, margin=1.15, registration="homography")
SEVERAL = ONE_LOOK.with_second_look()
WEIGHTS = {-9: 0, -3: 0, -2.5: 0.5, -2: 1, 1: 1, 4.75: 0.25, 5.1: 0, np.nan: 0}  # of the mean, for each first score


def grey(levels):
    crops = np.broadcast_to(levels[:, None, None, None], (len(levels), 64, 64, 3))
    return {"left": crops, "right": crops}


def test_the_looks_are_zooms_about_the_centre_and_mirror_images():
    ramp = np.broadcast_to(4 * np.arange(64, dtype="uint8")[:, None], (64, 64, 3))
    slopes = [4 / 1.1, 4 / 0.9, -4, -4 / 1.1, -4 / 0.9]
    for (_, right), slope in zip(further_looks(ramp, ramp), slopes, strict=True):
        np.testing.assert_allclose(right[32, 8:56, 0], 126 + slope * (np.arange(8, 56) - 31.5), atol=0.6)


def test_two_looks_fit_the_views_again():
    shot = clip("stereo")[0]
    right = Cropper(ONE_LOOK).crop(shot.images, {"right": shot.box})["right"]
    *refitted, only_mirrored = (
        cv2.absdiff(*look)[12:-12, 12:-12].mean() for look in further_looks(np.roll(right, 2, 1), right)[:3]
    )
    assert max(refitted) < 0.2 * only_mirrored


def test_the_other_cuts_show_less_and_more_of_the_frames():
    shot = clip("stereo")[0]
    _, *cuts = Cropper(SEVERAL).cuts(shot.images, {"right": shot.box})
    for cut, margin in zip(cuts, (1.15 * 0.82, 1.15 * 1.25), strict=True):
        side = round(shot.box.side * margin)
        patch = cv2.getRectSubPix(shot.images["right"], (side, side), np.subtract(shot.box.centre, 0.5))
        assert cv2.absdiff(cut["right"], cv2.resize(patch, (64, 64), interpolation=cv2.INTER_AREA)).mean() < 2.5
        assert np.corrcoef(*(cut[name][16:-16, 16:-16, 1].ravel() for name in cut))[0, 1] > 0.9


@given(st.lists(st.sampled_from(list(WEIGHTS)), min_size=1, max_size=5))
def test_only_close_calls_get_the_mean_of_their_own_ten_looks(firsts):
    """Each capture is one grey level. Five further looks score that level, and the four at its other cuts 9 more."""
    levels, asked = 10 * np.arange(len(firsts)), []
    batch = grey(levels)

    def network(given):
        return np.array(firsts, float) if given is batch else given["left"].mean((1, 2, 3))

    def other_cuts(row):
        asked.append(row)
        return grey(levels[[row, row]] + 9)

    means = (np.array(firsts) + 9 * levels + 4 * 9) / 10
    expected = [one + WEIGHTS[one] * (mean - one) for one, mean in zip(firsts, means, strict=True)]
    np.testing.assert_allclose(score_batch(network, SEVERAL, batch, other_cuts), expected)
    np.testing.assert_array_equal(score_batch(network, ONE_LOOK, batch, other_cuts), firsts)
    assert asked == [row for row, one in enumerate(firsts) if WEIGHTS[one]]


def test_a_stored_rule_without_other_margins_keeps_its_six_looks():
    rule, batch = SEVERAL.replace(second_look={"match": 0.75}), grey(np.array([7]))
    scores = score_batch(lambda given: np.ones(1) if given is batch else given["left"][:, 0, 0, 0], rule, batch, None)
    assert scores == pytest.approx([(1 + 5 * 7) / 6])


def test_the_colour_gap_is_the_median_deviation_of_the_log_ratio():
    """With 40 added, the channels' ratios are 2, 1 and 1/3: a third each deviate by log 2, 0 and log 3."""
    left, right = (np.full((64, 64, 3), colour, "uint8") for colour in ((160, 50, 10), (60, 50, 110)))
    assert colour_gap(left, right) == colour_gap(right, left) == pytest.approx(np.log(2))


@given(st.integers(0, 2**32 - 1), st.floats(1, 1.5), st.integers(0, 16))
def test_exposure_and_something_at_the_rim_open_no_colour_gap(seed, gain, covered):
    right = cv2.resize(np.random.default_rng(seed).integers(0, 150, (5, 5, 3), "uint8"), (64, 64))
    left = np.rint((right + 40.0) * gain - 40).astype("uint8")
    left[:covered] = 255
    assert colour_gap(left, right) < 0.015


@pytest.mark.parametrize(
    ("score", "red", "expected"), [(2, 160, 2), (2, 184, 2 - 60 * (np.log(1.12) - 0.09)), (2, 240, -1), (6, 240, 6)]
)
def test_only_a_close_call_pays_for_unlike_colours(score, red, expected):
    batch = {"left": np.full((1, 64, 64, 3), (red, 160, 0)), "right": np.full((1, 64, 64, 3), 160)}
    scores = score_batch(lambda given: np.full(len(given["left"]), float(score)), SEVERAL, batch, lambda _: batch)
    assert scores == pytest.approx([expected])


def test_a_bold_background_that_misleads_the_search_gets_a_second_try():
    shot = clip("stereo")[0]
    (x, y), side = shot.box.centre, shot.box.side
    rows, columns = np.mgrid[:240, :320]
    face = np.maximum(abs(columns - x), abs(rows - y)) < 0.36 * side
    wall = cv2.resize(np.random.default_rng(0).choice(np.uint8([0, 255]), (24, 32, 1)), (320, 240), interpolation=0)
    left, right = (
        np.where(face[..., None], shot.images["right"], np.roll(wall, shift, 1)[..., None]) for shift in (40, 0)
    )
    with pytest.raises(Unusable, match="same face"):
        Cropper(ONE_LOOK).crop({"left": left, "right": right}, {"right": shot.box})
    for crops in Cropper(SEVERAL).cuts({"left": left, "right": right}, {"right": shot.box}):
        found, a_pixel_off = (
            cv2.absdiff(one, crops["right"])[20:-20, 20:-20].mean()
            for one in (crops["left"], np.roll(crops["right"], 1, 0))
        )
        assert found < a_pixel_off


def test_evaluation_and_prediction_take_the_same_looks(stereo_data):
    model, captures = load_model("stereo"), open_dataset(stereo_data).captures
    crops = prepare(captures, model.cropper())
    evaluated = score_crops(model.network, crops).score[crops.usable]
    predicted = [result.score for (result,) in LivenessChecker(model).check_all(captures) if result.score is not None]
    np.testing.assert_array_equal(evaluated, predicted)
    checker = LivenessChecker(model)
    singly = [
        checker.check(**one.frames(), box=one.boxes["right"]).score for one in crops.subset(crops.usable).captures
    ]
    np.testing.assert_array_equal(evaluated, singly)
    assert 0 < (evaluated != model.network(crops.read(crops.usable))).mean() < 0.3


def test_a_close_call_whose_file_changes_before_its_second_look_is_undecided(stereo_data):
    capture = next(one for one in open_dataset(stereo_data).captures if one.live)
    capture.sources["left"] = Source(shutil.copy(capture.sources["left"].path, "left.jpg"))

    def network(batch):
        shutil.copy(capture.sources["right"].path, "left.jpg")
        return np.full(len(batch["left"]), 3.0)

    checker = LivenessChecker(replace(load_model("stereo"), network=network))
    ((result,),) = checker.check_all([capture])
    assert result.verdict == "undecided" and "changed while" in result.reason


def test_a_finished_run_carries_the_threshold_of_all_its_looks_and_hands_the_rule_on(kfas, stereo_data):
    assert kfas("train", stereo_data, "--arch", "slnet-mobile", "--epochs", 1, "--out", "run").code == 0
    model = load_model("run")
    assert model.spec.second_look and model.threshold == choose_threshold(Scores.read(Path("run/dev_scores.csv")))
    assert model.threshold != float(rows_of("run/history.csv")[0]["threshold"])
    tuning = ("train", stereo_data, "--init", "run", "--epochs", 1, "--out", "tuned")
    assert "keeps the model's own second_look" in " ".join(kfas(*tuning, "--set", "second_look=false").err.split())
    assert kfas(*tuning, "--settings", "run/settings.json").code == 0 and load_model("tuned").spec.second_look


def test_a_stopped_run_scores_by_the_one_look_that_gave_its_threshold(kfas, stereo_data, monkeypatch):
    training = ("train", stereo_data, "--arch", "slnet-mobile", "--epochs", 1, "--out", "run", "--resume")
    with monkeypatch.context() as patch:
        patch.setattr("keras_fas.training.results.fit_threshold", Mock(side_effect=KeyboardInterrupt))
        assert kfas(*training).code == 130
    stopped = load_model("run")
    assert not stopped.spec.second_look and stopped.threshold == float(rows_of("run/history.csv")[0]["threshold"])
    assert kfas(*training).code == 0 and load_model("run").spec.second_look
