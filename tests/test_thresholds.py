"""The one policy for thresholds, and rates that do not flatter."""

import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import rewritten, rows_of
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from keras_fas.datasets.capture import Capture
from keras_fas.datasets.readers import open_dataset
from keras_fas.evaluation import corpus
from keras_fas.evaluation.fitting import fit_threshold
from keras_fas.evaluation.thresholds import bounding_threshold, clips_needed
from keras_fas.inference.loading import load_model
from keras_fas.inference.spec import ModelSpec

TINY = ["--arch", "own_models:tiny", "--epochs", 1, "--batch-size", 8]
OLD_FINGERPRINT = "f98aab237e723785"  # of `stereo_data`, from release 0.1
PRETRAINED = ModelSpec(streams=["depth"], required=["depth"], crop_size=16, margin=1, threshold=3, mix_simulated=True)


def fitted(own_attacks, max_apcer=None, spec=PRETRAINED, frames=1, network=lambda batch: batch["depth"]):
    """Live captures score 2 and 6, simulated attacks -2, and the user's attack clips as given."""
    rows = [(6.0, Capture({}, "", True, clip="a")), (2.0, Capture({}, "", True, clip="b"))]
    rows += [(-2.0, Capture({}, "", False, "print", clip=f"s{n}", mixed_in=True)) for n in range(400)]
    rows += [(score, Capture({}, "", False, "own", clip=f"c{n}")) for n, score in enumerate(own_attacks)] * frames
    scores = np.array([score for score, _ in rows])
    batch = {"depth": scores, "ir": np.ones(len(rows))}
    dev = SimpleNamespace(
        captures=[one for _, one in rows], framing=spec, batches=lambda: [(np.arange(len(rows)), batch)]
    )
    return fit_threshold(network, spec, dev, max_apcer)


def test_the_rule_of_three():
    assert [clips_needed(rate) for rate in (0.1, 0.05, 0.01, 0.001)] == [29, 59, 299, 2995]


@given(st.integers(0, 200), st.sampled_from([0.02, 0.1, 0.3]))
def test_a_bounding_threshold_accepts_as_many_attacks_as_the_binomial_allows(count, rate):
    allowed = sum(binom.cdf(np.arange(count), count, rate) <= 0.05)  # numbers of accepted attacks, from none up
    threshold = bounding_threshold(scores := np.arange(float(count)), rate)
    assert (scores >= threshold).sum() == allowed - 1 if allowed else threshold == np.inf


def test_a_pretrained_threshold_stays_unless_asked_however_many_attacks_there_are():
    for attacks in ([], [-5.0], [-5.0] * 400):
        fit = fitted(attacks)
        assert fit.threshold == 3 and "--max-apcer" in fit.note


def test_it_falls_only_on_enough_clips_and_their_frames_do_not_count():
    thin = fitted([-5.0] * 28, 0.1, frames=30)
    assert thin.threshold == 3 and "1 more attack clips" in thin.note
    enough = fitted([-5.0] * 29, 0.1)
    assert (enough.threshold, enough.note, enough.spec.min_threshold, enough.spec.max_apcer) == (0, "", 0, 0.1)


def test_it_falls_no_further_than_the_bound_holds():
    """One accepted clip of 29 is within 10%, but does not show that the rate is."""
    assert 2.5 < fitted([-5.0] * 28 + [2.5], 0.1).threshold < 2.51
    assert fitted([-5.0] * 28 + [3.5], 0.1).threshold == 3


def test_undecided_attacks_are_no_evidence():
    assert fitted([-5.0] * 28 + [np.nan] * 5, 0.1).threshold == 3


def test_one_accepted_attack_raises_it_and_the_floor_stays_where_it_was():
    fit = fitted([4.0])
    assert (fit.threshold, fit.spec.floor) == (5, 3)


def test_the_rule_holds_without_the_optional_streams():
    spec = PRETRAINED.replace(streams=["depth", "ir"], mix_simulated=False)
    assert fitted([-5.0], spec=spec).threshold == 0
    assert fitted([-5.0], spec=spec, network=lambda batch: batch["depth"] + 3 * (1 - batch["ir"])).threshold == 3


@pytest.mark.xdist_group("simulated depth")
def test_calibrate_and_export_keep_the_shipped_threshold_and_print_the_users_rates_apart(kfas, multimodal_data):
    shipped, attacks = load_model("multimodal"), iter(range(1, 1000))
    live = rewritten(multimodal_data, "live.csv", lambda row: row if row["label"] == "live" else None)
    one = rewritten(
        multimodal_data,
        "one.csv",
        lambda row: row | {"split": ""} if row["label"] == "live" or next(attacks) == 1 else None,
    )
    for command, out, own in (
        (["export", "multimodal", "--data", live], "live.tflite", ("12", "0")),
        (["calibrate", "multimodal", one], "one.tflite", ("60", "1")),
        (["calibrate", "multimodal", one, "--max-apcer", 0.05], "asked.tflite", ("60", "1")),
    ):
        done = kfas(*command, "--out", out)
        assert load_model(out).threshold == shipped.threshold, done.err
        assert re.findall(r"\((\d+) live, (\d+) attack\)", done.out) == [own, own, ("480", "600")]
    assert "58 more attack clips" in done.out
    every = rewritten(multimodal_data, "every.csv", lambda row: row | {"split": ""})
    assert kfas("calibrate", "multimodal", every, "--out", "low.tflite", "--max-apcer", 0.05).code == 0
    lowered = load_model("low.tflite")
    assert lowered.threshold < shipped.threshold and lowered.network.graph == shipped.network.graph
    assert kfas("calibrate", "multimodal", every, "--out", "x.tflite", "--max-apcer", 5).refused("0.01 for 1%")


@pytest.fixture
def plain_run(kfas, stereo_data):
    data = rewritten(stereo_data, "plain.csv", lambda row: row | {"split": ""})
    assert kfas("train", data, "--out", "run", *TINY).code == 0
    return data


def test_what_was_trained_on_is_never_tested_on_or_fitted_to(kfas, plain_run, stereo_data):
    tested = {row["subject"] for row in rows_of("run/test_scores.csv")}
    assert kfas("evaluate", "run", shutil.copy(plain_run, "same.csv"), "--json").json["counts"]["subjects"] == 2
    assert kfas("evaluate", "stereo", plain_run, "--json").json["counts"]["subjects"] == 10
    Path("fewer.csv").write_text("".join(plain_run.read_text().splitlines(keepends=True)[:-1]))
    moved = shutil.copytree(stereo_data, "moved")
    rewritten(stereo_data, "resplit.csv", lambda row: row | {"split": "train" if row["subject"] in tested else "test"})
    Path(moved, "manifest.csv").write_text(Path("fewer.csv").read_text().replace(f"{stereo_data}/", ""))
    for data in ("fewer.csv", moved, "resplit.csv"):
        assert kfas("evaluate", "run", data).refused("row ", "trained on that capture")
    assert kfas("calibrate", "run", "fewer.csv", "--out", "x.keras").refused("trained on that capture")
    unseen = rewritten(stereo_data, "unseen.csv", lambda row: row | {"split": ""} if row["subject"] in tested else None)
    assert kfas("evaluate", "run", unseen, "--json").json["counts"]["subjects"] == 2
    shutil.copy("fewer.csv", plain_run)
    assert kfas("evaluate", "run", plain_run).refused("has changed")
    assert kfas("export", "run", "--out", "x.tflite").refused("has changed")


def test_other_captures_of_the_same_names_are_not_taken_for_the_training_ones(kfas, plain_run, stereo_data):
    for file in Path(shutil.copytree(stereo_data, "other")).rglob("*.jpg"):
        file.write_bytes(file.read_bytes() + b"\0")
    assert kfas("evaluate", "run", "other").code == 0


def test_a_blank_first_split_does_not_hide_the_others(kfas, stereo_data):
    blanks = [{"split": ""}]
    data = rewritten(stereo_data, "blank.csv", lambda row: row | (blanks.pop() if blanks else {}))
    assert kfas("evaluate", "stereo", data).refused("row 2", "no split")
    assert kfas("calibrate", "stereo", data, "--out", "x.tflite").refused("row 2", "no split")


@pytest.mark.parametrize("change", [{"label": "attack"}, {"split": "train"}, {"attack": "other", "label": "attack"}])
def test_the_fingerprint_covers_labels_and_splits_and_an_old_one_is_still_known(stereo_data, change):
    changes = [change]
    before = open_dataset(stereo_data)
    after = open_dataset(rewritten(stereo_data, "new.csv", lambda row: row | (changes.pop() if changes else {})))
    assert before.has_fingerprint(before.fingerprint()) and not after.has_fingerprint(before.fingerprint())
    assert before.has_fingerprint(OLD_FINGERPRINT)


def test_a_run_does_not_resume_on_changed_labels(kfas, plain_run):
    plain_run.write_text(plain_run.read_text().replace(",live,", ",attack,", 1))
    assert kfas("train", plain_run, "--out", "run", *TINY, "--resume").refused("labels")


def test_a_model_that_admits_no_one_is_not_exported(kfas, stereo_data):
    swapped = {"live": {"label": "attack"}, "attack": {"label": "live", "attack": ""}}
    data = rewritten(stereo_data, "swapped.csv", lambda row: row | swapped[row["label"]])
    load_model("stereo", trainable=True).keras_model.save("plain.keras")
    assert kfas("export", "plain.keras", "--data", data, "--out", "x.tflite").refused("rejects every live")
    assert (
        kfas("train", data, "--init", "plain.keras", "--out", "run", "--epochs", 1, "--learning-rate", 1e-9).code == 0
    )
    assert json.loads(Path("run/metrics.json").read_text())["dev"]["bpcer"] == 1
    data.unlink()
    assert kfas("export", "run", "--out", "x.tflite", "--quantize", "none").refused("rejects every live")
    assert not Path("x.tflite").exists()


def test_calibration_uses_dev_captures_only_and_none_that_were_trained_on(kfas, plain_run, stereo_data):
    untested = rewritten(
        stereo_data, "gone.csv", lambda row: row | {"left": "gone.jpg"} if row["split"] != "dev" else row
    )
    load_model("run").keras_model.save("plain.keras")
    assert kfas("calibrate", "plain.keras", untested, "--out", "dev.keras").code == 0
    everything = rewritten(stereo_data, "dev.csv", lambda row: row | {"split": "dev"})
    assert kfas("calibrate", "run", everything, "--out", "x.keras").refused("trained on that capture")


def test_a_species_that_is_left_out_is_not_mixed_in(monkeypatch):
    captures = [Capture({}, "", False, name, split=split) for name in ("print", "tablet") for split in ("train", "dev")]
    monkeypatch.setattr(corpus, "simulated_captures", lambda _: captures)
    assert corpus.mixed_in(PRETRAINED.replace(protocol="leave-out:tablet"), "dev") == [captures[1]]
