import json
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import keras
import numpy as np
import pytest
from helpers import ROOT, rewritten, rows_of, start
from hypothesis import given
from hypothesis import strategies as st
from own_models import tiny

from keras_fas import InputError
from keras_fas.datasets.augment import augment, mirror
from keras_fas.datasets.augment_stereo import mismatch
from keras_fas.datasets.crops import prepare
from keras_fas.datasets.feed import LIVE, MADE, Feed
from keras_fas.datasets.readers import open_dataset
from keras_fas.faces.cropping import Cropper
from keras_fas.faces.framing import Framing
from keras_fas.inference.keras_file import describe
from keras_fas.training import train
from keras_fas.training.callbacks import HardExampleMining, Progress, best_row
from keras_fas.training.folder import RunFolder
from keras_fas.training.learner import Learner, LearnerFeed
from keras_fas.training.muon import orthogonalised
from keras_fas.training.recipe import Recipe, default_recipe
from keras_fas.training.schedules import learning_rate

TINY = ["--arch", "own_models:tiny", "--epochs", 12, "--batch-size", 8, "--learning-rate", 0.03]


def test_the_papers_recipes():
    slnet, msfa = default_recipe("slnet"), default_recipe("msfa")
    assert [float(learning_rate(slnet, 20)(epoch)) for epoch in (0, 9, 10, 14, 15)] == pytest.approx(
        [1e-2, 1e-2, 1e-3, 1e-3, 1e-4]
    )
    assert [float(learning_rate(msfa, 10)(step)) for step in (0, 5, 10)] == pytest.approx([2e-4, 1e-4, 0], abs=1e-9)
    for schedule, last in (("cosine", 0.5), ("steps", 0.1)):
        rate = learning_rate(Recipe(learning_rate=1, warmup=0.2, schedule=schedule), 100)
        assert [float(rate(step)) for step in (0, 10, 20, 60)] == pytest.approx([0.02, 0.51, 1, last])
    for recipe in (slnet, msfa):
        assert recipe.batch_size == 32 and recipe.max_apcer is None
        assert not (recipe.jitter_copies or recipe.drop_streams or recipe.swap_streams or recipe.hard_mining)
        assert not recipe.mismatch


def test_a_users_stereo_model_learns_mismatched_views_by_default(stereo_data):
    recipe = default_recipe("own_models:tiny")
    crops = prepare(open_dataset(stereo_data).captures[::2], Cropper(describe(tiny(), "tiny").framing))
    feed = Feed(crops, recipe, length=1200)
    kinds = np.concatenate([feed.batch(step)[1] for step in range(len(feed))])
    assert 0.03 < np.mean(kinds == MADE) < 0.09


@given(st.integers(0, 1000), st.sampled_from([(6, 40), (40, 6)]))
def test_muon_keeps_a_gradients_directions_and_evens_out_their_sizes(seed, shape):
    matrix = np.random.default_rng(seed).normal(size=shape).astype("float32") * np.linspace(1, 9, shape[1], dtype="f")
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    core = left.T @ np.asarray(orthogonalised(matrix)) @ right.T
    np.testing.assert_allclose(core, np.diag(np.diag(core)), atol=1e-3)
    assert ((np.diag(core) > 0.65) & (np.diag(core) < 1.25)).all()


def test_the_species_head_learns_and_is_no_part_of_the_model(stereo_data):
    keras.utils.set_random_seed(0)
    model, recipe = tiny(), Recipe(species_loss=1, learning_rate=0.05, epochs=1)
    crops = prepare(open_dataset(stereo_data).captures[:24], Cropper(describe(model, "tiny").framing))
    feed = LearnerFeed(crops, recipe, "plain", length=480)
    assert len({(capture.attack, kind) for capture, kind in zip(crops.captures, feed.kind, strict=True)}) == 5
    (learner := Learner(model, recipe)).prepare(feed)
    learner.fit(feed, verbose=0)
    bias = learner.state[-1].numpy()
    assert bias[MADE] < 0 < bias[LIVE] and len(model.outputs) == 1  # none is made an attack; a third are live


def test_hardness_follows_each_captures_error_and_decides_how_often_it_is_drawn(stereo_data):
    """The model gives every capture a 90% chance of being live, and does not learn."""
    model, recipe = tiny(), Recipe(learning_rate=1e-30, epochs=1, batch_size=8)
    model.layers[-1].set_weights([np.zeros((8, 1)), np.log([9.0])])
    crops = prepare(open_dataset(stereo_data).captures[:24], Cropper(describe(model, "tiny").framing))
    feed = LearnerFeed(crops, recipe)
    (learner := Learner(model, recipe)).prepare(feed)
    learner.fit(feed, callbacks=[HardExampleMining(feed)], verbose=0)
    error, kept = np.where(feed.live, 0.1, 0.9), 0.5 ** np.bincount(feed.order, minlength=24)
    np.testing.assert_allclose(feed.hardness, kept * 0.5 + (1 - kept) * error, atol=1e-5)
    feed.length, feed.hardness[:] = 20_000, np.arange(24) == (hard := crops.usable[0])
    feed.set_epoch(1)
    others = feed.live[crops.usable].sum() - 1
    assert np.mean(feed.order == hard) == pytest.approx(0.5 * 1.04 / (1.04 + 0.04 * others), abs=0.02)


def test_a_mismatch_takes_the_most_similar_other_subject_and_never_its_own():
    faces = np.random.default_rng(0).integers(0, 250, (2, 16, 16, 3), "uint8")
    right = np.stack([faces[0], faces[0] + 1, faces[1], faces[0] + 2])
    batch = {"left": right.copy(), "right": right}
    assert not len(mismatch(batch, np.array([0]), np.zeros(4))) and (batch["left"] == right).all()
    assert mismatch(batch, np.array([0]), np.array([0, 0, 1, 2])).tolist() == [0]
    assert (batch["left"] == right[[3, 1, 2, 3]]).all()


def test_a_lucky_first_epoch_is_not_the_best_after_a_warm_up():
    history = [{"stage": 1, "dev_auc": auc, "dev_loss": loss} for auc, loss in ((0.98, 0.7), (0.97, 0.3), (0.97, 0.4))]
    assert best_row(history, Recipe()) is history[1]
    assert best_row(history[:1], Recipe()) is best_row(history, default_recipe("slnet")) is history[0]


def test_a_mirror_swaps_the_views():
    left, right = np.zeros((2, 1, 2, 9, 3), "float32")
    left[0, :, 5], right[0, :, 3] = 1, 1  # a near point lies further right in the left view
    mirror(batch := {"left": left, "right": right}, np.array([0]))
    assert batch["left"][0, 0, :, 0].argmax() - batch["right"][0, 0, :, 0].argmax() == 2


def test_unequal_colour_changes_one_view_and_makes_about_a_third_of_them_grey():
    batch = {name: np.tile(np.uint8([160, 100, 60]), (300, 16, 16, 1)) for name in ("left", "right")}
    recipe = default_recipe("slnet").changed({"unequal_colour": 1})
    assert not len(augment(np.random.default_rng(0), batch, np.arange(300), recipe, Framing.for_looking(batch)))
    left, right = (crops[:, 0, 0] for crops in batch.values())
    kept = [(view == [160, 100, 60]).all(1) for view in (left, right)]
    assert (kept[0] != kept[1]).all() and 120 < kept[0].sum() < 180
    assert 80 < sum((np.ptp(view, axis=1) == 0).sum() for view in (left, right)) < 130


@given(st.integers(0, 1000))
def test_augmentation_never_drops_required_depth_or_bends_a_flat_sheet(seed):
    batch = {
        name: np.full((64, 16, 16, channels), 90, "uint8" if channels == 3 else "uint16")
        for name, channels in (("rgb", 3), ("depth", 1), ("ir", 1))
    }
    framing = Framing(streams=list(batch), required=["depth"], crop_size=16, margin=1, depth_kind="metric")
    augment(np.random.default_rng(seed), batch, np.arange(64), Recipe(), framing)
    assert (batch["depth"] == 90).all()
    assert all(5 < (batch[name].max((1, 2, 3)) == 0).sum() < 50 for name in ("rgb", "ir"))


@pytest.mark.xdist_group("run")
def test_a_run_learns_and_its_folder_is_whole(kfas, stereo_run, stereo_data):
    files = {
        "settings.json",
        "history.csv",
        "checkpoint.npz",
        "model.keras",
        "dev_scores.csv",
        "test_scores.csv",
        "metrics.json",
        "report.html",
    }
    assert {path.name for path in stereo_run.glob("[!.]*")} == files
    stored = json.loads((stereo_run / "metrics.json").read_text())
    assert stored["auc"] > 0.8 and stored["data"] == "simulated"
    assert "tablet" not in {row["attack"] for row in rows_of(stereo_run / "dev_scores.csv")}
    from_files = kfas("metrics", stereo_run / "test_scores.csv", "--dev", stereo_run / "dev_scores.csv", "--json").json
    evaluated = kfas("evaluate", stereo_run, stereo_data, "--json").json
    for key in ("threshold", "apcer_by_attack", "bpcer", "auc"):
        assert from_files[key] == pytest.approx(stored[key], abs=1e-5) == evaluated[key]
    for test in ("overall", "scale-up", "scale-down", "blur"):
        found = kfas("evaluate", stereo_run, stereo_data, "--test", test, "--out", test, "--json").json
        assert list(found["apcer_by_attack"]) == ["printed", "video"]
        assert (rows_of(f"{test}/scores.csv")[0]["score"] == rows_of("evaluations/001/scores.csv")[0]["score"]) == (
            test == "overall"
        )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda row: row if row["label"] == "live" else None, ["no usable attacks"]),
        (lambda row: row | {"left": "gone.jpg"}, ["row ", "gone.jpg"]),
        (lambda row: row | {"label": ""}, ["row 2", "no label"]),
        (
            lambda row: {"lfet" if key == "left" else key: value for key, value in row.items()},
            ["bad.csv", "left"],
        ),
    ],
)
def test_bad_data_is_refused_before_anything_is_written(kfas, stereo_data, change, words):
    assert kfas("train", rewritten(stereo_data, "bad.csv", change), "--out", "run", *TINY).refused(*words)
    assert not Path("run").exists()


def test_wrong_usage(kfas, stereo_data):
    assert kfas("train", stereo_data, "--arch", "msfa-mobile", "--out", "run").refused("multimodal model")
    assert kfas("train", stereo_data, "--arch", "vgg", "--out", "run").refused("slnet-mobile")
    assert kfas("train", stereo_data, "--arch", "slnet", "--out", "run", "--set", "model.depht=1").refused("depht")
    with RunFolder(Path("run")).locked():
        assert kfas("train", stereo_data, "--out", "run", *TINY).refused("in use")


def wait_for_an_epoch(process):
    while not Path("run/checkpoint.npz").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def test_a_killed_run_resumes_to_the_same_scores(kfas, stereo_data):
    options = [*TINY, "--set", "stages=[balanced,plain]", "--set", "species_loss=0.5"]
    process = start("train", stereo_data, "--out", "run", *options)
    wait_for_an_epoch(process)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert len(RunFolder(Path("run")).load_checkpoint().history) < 24
    assert kfas("train", stereo_data, "--out", "run", *options).refused("--force")
    assert kfas("train", stereo_data, "--out", "run", *options, "--resume", "--seed", 5).refused("seed=0")
    assert kfas("train", stereo_data, "--out", "run", "--resume").refused("--arch own_models:tiny")
    assert "Resuming" in kfas("train", stereo_data, "--out", "run", *options, "--resume").err
    assert kfas("train", stereo_data, "--out", "straight", *options).code == 0
    assert rows_of("run/test_scores.csv") == rows_of("straight/test_scores.csv")


@pytest.mark.parametrize(("fault", "code"), [("nan", 2), ("disk", 2), ("interrupt", 130)])
def test_a_fault_keeps_the_last_good_checkpoint(kfas, stereo_data, monkeypatch, fault, code):
    begin = Progress.on_epoch_begin

    def full_disk(path, **arrays):
        Path(path).write_bytes(b"half")
        raise OSError(28, "No space left on device")

    def faulty(self, number, logs=None):
        if number == 2 and fault == "interrupt":
            raise KeyboardInterrupt
        if number == 2 and fault == "nan":
            self.model.trainable_variables[-1].assign([np.nan])
        if number == 2 and fault == "disk":
            patch.setattr(np, "savez", full_disk)
        return begin(self, number)

    with monkeypatch.context() as patch:
        patch.setattr(Progress, "on_epoch_begin", faulty)
        assert kfas("train", stereo_data, "--out", "run", *TINY, "--epochs", 3).code == code
    checkpoint = RunFolder(Path("run")).load_checkpoint()
    assert len(checkpoint.history) == 2 and all(np.isfinite(array).all() for array in checkpoint.weights)
    assert kfas("train", stereo_data, "--out", "run", *TINY, "--epochs", 3, "--resume").code == 0
    assert len(rows_of("run/history.csv")) == 3


def test_a_missing_script_or_model_is_named(stereo_data):
    with pytest.raises(InputError, match="Cannot import nowhere"):
        train(stereo_data, out="run", arch="nowhere:build")


def workers(data, *more):
    with socket.socket() as first, socket.socket() as second:
        for one in (first, second):
            one.bind(("127.0.0.1", 0))
        cluster = {"worker": [f"127.0.0.1:{one.getsockname()[1]}" for one in (first, second)]}
    command = [sys.executable, ROOT / "tests/worker.py", data, *more]
    return [
        subprocess.Popen(
            [*command, json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})],
            stderr=subprocess.PIPE,
            text=True,
        )
        for index in (0, 1)
    ]


def finish(processes):
    try:
        for process in processes:
            errors = process.communicate(timeout=240)[1]
            assert process.returncode == 0, errors[-3000:]
    finally:
        for process in processes:
            process.kill()


def test_two_workers_survive_a_kill_hold_equal_weights_and_match_one(multimodal_data):
    from worker import SETTINGS

    first = workers(multimodal_data)
    wait_for_an_epoch(first[0])
    for process in reversed(first):
        process.kill()
        process.communicate()
    assert len(RunFolder(Path("run")).load_checkpoint().history) < SETTINGS["epochs"]
    finish(workers(multimodal_data))
    chief, other = (np.load(f"worker{index}.npz") for index in (0, 1))
    np.testing.assert_array_equal(chief["weights"], other["weights"])
    assert not np.array_equal(chief["drawn"], other["drawn"])
    together, alone = (
        json.loads(Path("run/metrics.json").read_text()),
        train(multimodal_data, out="alone", **SETTINGS),
    )
    assert together["dev"]["auc"] > 0.8 and together["dev"]["auc"] == pytest.approx(alone["dev"]["auc"], abs=0.15)


def test_two_devices_on_one_host(multimodal_data):
    finish(
        [
            subprocess.Popen(
                [sys.executable, ROOT / "tests/worker.py", multimodal_data, ""], stderr=subprocess.PIPE, text=True
            )
        ]
    )
    assert json.loads(Path("run/metrics.json").read_text())["dev"]["auc"] > 0.8
