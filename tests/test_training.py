import json
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, rewritten, rows_of, start
from hypothesis import given
from hypothesis import strategies as st
from own_models import tiny

from keras_fas import InputError
from keras_fas.datasets.crops import prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.faces.cropping import Cropper
from keras_fas.faces.framing import Framing
from keras_fas.inference.keras_file import describe
from keras_fas.training import train
from keras_fas.training.augment import augment, mirror
from keras_fas.training.augment_stereo import mismatch
from keras_fas.training.folder import RunFolder
from keras_fas.training.loop import _best
from keras_fas.training.muon import orthogonalised
from keras_fas.training.pipeline import LIVE, MADE, Feed
from keras_fas.training.recipe import Recipe, default_recipe
from keras_fas.training.step import Stepper, learning_rate
from keras_fas.training.step_tensorflow import TensorFlowStepper

TINY = ["--arch", "own_models:tiny", "--epochs", 12, "--batch-size", 8, "--learning-rate", 0.03]


def test_the_papers_recipes():
    slnet, msfa = default_recipe("slnet"), default_recipe("msfa")
    assert [learning_rate(slnet, epoch / 20) for epoch in (0, 9, 10, 14, 15)] == pytest.approx(
        [1e-2, 1e-2, 1e-3, 1e-3, 1e-4]
    )
    assert [learning_rate(msfa, part) for part in (0, 0.5, 1)] == pytest.approx([2e-4, 1e-4, 0])
    for recipe in (slnet, msfa):
        assert recipe.batch_size == 32 and recipe.max_apcer is None
        assert not (recipe.jitter_copies or recipe.drop_streams or recipe.swap_streams or recipe.hard_mining)
        assert not recipe.mismatch


def test_a_users_stereo_model_learns_mismatched_views_by_default(stereo_data):
    recipe = default_recipe("own_models:tiny")
    crops = prepare(open_dataset(stereo_data).captures[::2], Cropper(describe(tiny(), "tiny").framing))
    feed = Feed(crops, recipe)
    kinds = np.concatenate([feed.batch(crops.usable, 0, step, 0).make()[1] for step in range(20)])
    assert 0.03 < np.mean(kinds == MADE) < 0.09


@given(st.integers(0, 1000), st.sampled_from([(6, 40), (40, 6)]))
def test_muon_keeps_a_gradients_directions_and_evens_out_their_sizes(seed, shape):
    matrix = np.random.default_rng(seed).normal(size=shape).astype("float32") * np.linspace(1, 9, shape[1], dtype="f")
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    core = left.T @ np.asarray(orthogonalised(matrix)) @ right.T
    np.testing.assert_allclose(core, np.diag(np.diag(core)), atol=1e-3)
    assert ((np.diag(core) > 0.65) & (np.diag(core) < 1.25)).all()


def test_the_species_head_learns_and_is_no_part_of_the_model(stereo_data):
    import tensorflow as tf

    model = tiny()
    crops = prepare(open_dataset(stereo_data).captures[:24], Cropper(describe(model, "tiny").framing))
    feed = Feed(crops, Recipe(species_loss=1, learning_rate=0.05, epochs=1))
    assert len({(capture.attack, kind) for capture, kind in zip(crops.captures, feed.kind, strict=True)}) == 5
    stepper = TensorFlowStepper(model, feed, tf.distribute.get_strategy())
    list(stepper.epoch(np.resize(feed.order("plain", 0), (20, 1, feed.per_replica)), 0))
    bias = stepper.state[-1].numpy()
    assert bias[MADE] < 0 < bias[LIVE] and len(model.outputs) == 1  # none is made an attack; a third are live


def test_a_mismatch_takes_the_most_similar_other_subject_and_never_its_own():
    faces = np.random.default_rng(0).integers(0, 250, (2, 16, 16, 3), "uint8")
    right = np.stack([faces[0], faces[0] + 1, faces[1], faces[0] + 2])
    batch = {"left": right.copy(), "right": right}
    assert not len(mismatch(batch, np.array([0]), np.zeros(4))) and (batch["left"] == right).all()
    assert mismatch(batch, np.array([0]), np.array([0, 0, 1, 2])).tolist() == [0]
    assert (batch["left"] == right[[3, 1, 2, 3]]).all()


def test_a_lucky_first_epoch_is_not_the_best_after_a_warm_up():
    history = [{"stage": 1, "dev_auc": auc, "dev_loss": loss} for auc, loss in ((0.98, 0.7), (0.97, 0.3), (0.97, 0.4))]
    assert _best(history, Recipe()) is history[1]
    assert _best(history[:1], Recipe()) is _best(history, default_recipe("slnet")) is history[0]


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


def test_without_a_split_column_evaluate_leaves_out_training_subjects(kfas, stereo_data):
    data = rewritten(stereo_data, "plain.csv", lambda row: row | {"split": ""})
    assert kfas("train", data, "--out", "run", *TINY, "--epochs", 1).code == 0
    assert kfas("evaluate", "run", data, "--json").json["counts"]["subjects"] == 2
    assert kfas("evaluate", "stereo", data, "--json").json["counts"]["subjects"] == 10
    data.write_text("".join(data.read_text().splitlines(keepends=True)[:-12]))
    assert kfas("evaluate", "run", data).refused("has changed")
    assert kfas("export", "run", "--out", "x.tflite").refused("has changed")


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
    options = [*TINY, "--set", "stages=[plain,balanced]"]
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
    epoch = Stepper.epoch

    def full_disk(path, **arrays):
        Path(path).write_bytes(b"half")
        raise OSError(28, "No space left on device")

    def faulty(self, order, number):
        if number == 2 and fault == "interrupt":
            raise KeyboardInterrupt
        if number == 2 and fault == "nan":
            self.model.trainable_variables[-1].assign([np.nan])
        if number == 2 and fault == "disk":
            patch.setattr(np, "savez", full_disk)
        return epoch(self, order, number)

    with monkeypatch.context() as patch:
        patch.setattr(Stepper, "epoch", faulty)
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
    assert not np.array_equal(chief["captures"], other["captures"])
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
