"""The pieces with which a Keras user trains: the data set, the metrics, presets, callbacks and export."""

import json
import zipfile
from collections import Counter
from pathlib import Path

import keras
import numpy as np
import pytest
from helpers import rewritten, rows_of
from hypothesis import given
from hypothesis import strategies as st
from own_models import tiny

from keras_fas import InputError
from keras_fas.datasets import LivenessDataset
from keras_fas.evaluation.metrics import error_rates
from keras_fas.evaluation.scores import Scores
from keras_fas.inference.loading import load_model
from keras_fas.inference.spec import read_model_file, with_spec
from keras_fas.metrics import ACER, APCER, BPCER
from keras_fas.models import LivenessModel, SLNet
from keras_fas.training import train
from keras_fas.training.folder import RunFolder
from keras_fas.training.recipe import Recipe
from kfas_export import export

SCORES = st.sampled_from([-2.0, 0.0, 0.5, 3.0, np.nan, np.inf])


def test_the_metrics_by_hand():
    """One attack of four is accepted, on the threshold itself, and one live capture of two is rejected."""
    live, scores = np.array([0, 0, 0, 0, 1, 1]), np.array([[-1.0], [0], [-3], [-2], [2], [-1]])
    found = {metric.name: float(metric(live, scores)) for metric in (APCER(), BPCER(), ACER())}
    assert found == {"apcer": 0.25, "bpcer": 0.5, "acer": 0.375}
    assert float(APCER()(live, scores, [1, 3, 1, 1, 9, 9])) == 0.5 and np.isnan(ACER()(live[:4], scores[:4]))
    assert keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(ACER(1.5))).threshold == 1.5


@given(st.lists(SCORES, min_size=1, max_size=6), st.lists(SCORES, min_size=1, max_size=6), st.sampled_from([0, 0.5]))
def test_the_metrics_equal_those_of_the_command_over_any_batches(live, attack, threshold):
    expected = error_rates(Scores.of(score=live + attack, live=[True] * len(live) + [False] * len(attack)), threshold)
    for metric, key in ((APCER, "apcer_pooled"), (BPCER, "bpcer"), (ACER, "acer_pooled")):
        (metric := metric(threshold)).update_state(np.ones(len(live)), np.array(live))
        assert float(metric(np.zeros(len(attack)), np.array(attack))) == pytest.approx(expected[key])


def test_dev_gives_each_capture_once_and_train_is_balanced_augmented_and_drawn_anew(stereo_data):
    model = tiny()
    dev = LivenessDataset(stereo_data, model, "dev", 5, augment=lambda crops: 1 / 0)
    labels = np.concatenate([dev[step][1] for step in range(len(dev))])
    assert labels[:, 0].tolist() == [capture.live for capture in dev.captures] and len(labels) in (23, 24)
    assert {capture.split for capture in dev.captures} == {"dev"}
    assert {name: (crop.shape, crop.dtype) for name, crop in dev[0][0].items()} == dict.fromkeys(
        ("left", "right"), ((5, 32, 32, 3), np.float32)
    )
    plain, marked = (
        LivenessDataset(stereo_data, model, batch_size=32, augment=augment, protocol="slnet-1", mismatch=0)
        for augment in (None, lambda crops: {name: crop + 1000 for name, crop in crops.items()})
    )
    np.testing.assert_array_equal(marked[1][0]["left"], plain[1][0]["left"] + 1000)
    assert {(one.split, one.attack) for one in plain.captures} == {("train", a) for a in ("", "print", "cut", "mobile")}
    epochs = []
    for _ in range(10):
        plain.on_epoch_begin()
        epochs.append(np.concatenate([plain[step][1] for step in range(len(plain))]).ravel())
    assert np.mean(epochs) == pytest.approx(0.5, abs=0.06) and len({labels.tobytes() for labels in epochs}) == 10


def test_bad_input_lists_what_is_known(stereo_data, multimodal_data):
    image = keras.Input((32, 32, 3), name="image")
    stranger = keras.Model(image, keras.layers.Dense(1)(keras.layers.Flatten()(image)))
    untested = rewritten(stereo_data, "untested.csv", lambda row: row if row["split"] != "test" else None)
    for mistake, message in [
        (lambda: LivenessDataset(stereo_data, tiny(), "eval"), "train, dev, test"),
        (lambda: LivenessDataset(untested, tiny(), "test"), "no test split, only train, dev"),
        (lambda: LivenessDataset(multimodal_data, tiny()), "takes left, right"),
        (lambda: LivenessDataset(stereo_data, stranger), "left and right.*'image'"),
        (lambda: LivenessDataset(stereo_data, tiny(), augment=lambda crops: None)[0], "must return a dict"),
        (lambda: export(stranger, "x.tflite", data=stereo_data), "left and right.*'image'"),
        (lambda: export(tiny(), "x.tflite"), "need data"),
        (lambda: LivenessModel.from_preset("depth"), "stereo, multimodal"),
        (lambda: train(stereo_data, out="run", arch=tiny, freeze=["matcher"]), "layer to freeze.*disparity_layer"),
    ]:
        with pytest.raises(InputError, match=message):
            mistake()


@pytest.mark.xdist_group("simulated depth")
def test_a_preset_keeps_its_spec_through_fit_saving_and_export(kfas, multimodal_data):
    model, shipped = LivenessModel.from_preset("multimodal"), load_model("multimodal", trainable=True).spec
    data = rewritten(multimodal_data, "plain.csv", lambda row: row | {"split": ""})
    learned, dev = (LivenessDataset(data, model, split) for split in ("train", "dev"))
    assert Counter(learned.mixed_in[learned.order])[True] > 30 and not dev.mixed_in.any()
    assert [layer.name.split("_")[0] for layer in model.layers if layer.trainable_weights] == ["rs", "conv2d", "score"]
    model.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True), metrics=[ACER()])
    stopping = keras.callbacks.EarlyStopping("val_acer", mode="min", min_delta=1)
    assert len(model.fit(learned, validation_data=dev, epochs=9, callbacks=[stopping], verbose=0).epoch) == 2
    model.save("mine.keras")
    assert model.spec == keras.saving.load_model("mine.keras").spec == load_model("mine.keras").spec == shipped
    assert len(keras.saving.load_model("mine.keras").trainable_weights) == len(model.trainable_weights) < 60
    Path("new.keras").write_bytes(
        with_spec(read_model_file(Path("mine.keras"))[0], shipped.replace(threshold=9), ".keras")
    )
    assert keras.saving.load_model("new.keras").spec.threshold == 9
    weights = model.get_weights()
    assert export(model, "mine.tflite", data=data, prune=0.1, steps=2).file_rates["counts"]["subjects"] == 2
    np.testing.assert_equal(model.get_weights(), weights)
    assert load_model("mine.tflite").threshold >= shipped.threshold
    assert kfas("evaluate", "mine.tflite", data, "--json").json["counts"]["subjects"] == 2


def test_a_papers_model_exports_from_mixed_precision_keeps_dlib_and_carries_no_detector():
    export(model := SLNet(16, 0.1, dtype="mixed_bfloat16"), "paper.tflite", quantize="none")
    assert model.get_layer("disparity").compute_dtype == "bfloat16"
    loaded = load_model("paper.tflite")
    assert list(loaded.network.signatures.inputs) == ["serving_default"] and loaded.cropper().detector.__name__ == "hog"


def test_train_takes_callbacks_a_loss_and_an_augmentation(stereo_data):
    logs, batches = [], []
    callbacks = [
        keras.callbacks.LambdaCallback(on_epoch_end=lambda _, found: logs.append(dict(found))),
        keras.callbacks.EarlyStopping("val_acer", mode="min", min_delta=1),
        keras.callbacks.ModelCheckpoint("last.keras"),
    ]
    train(
        stereo_data, out="run", arch=tiny, epochs=9, callbacks=callbacks,
        loss=lambda live, score: 7 + 0 * score, augment=lambda crops: batches.append(list(crops)) or crops,
    )  # fmt: skip
    history = rows_of("run/history.csv")
    assert [float(row["loss"]) for row in history] == [7, 7] and batches[0] == ["left", "right"]
    assert [one["val_acer"] for one in logs] == [float(row["dev_acer"]) for row in history]
    assert load_model("last.keras").spec.streams == ("left", "right") and Path("run/metrics.json").exists()


def test_the_command_logs_for_tensorboard(kfas, stereo_data):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    assert (
        kfas("train", stereo_data, "--arch", "own_models:tiny", "--epochs", 2, "--out", "run", "--tensorboard").code
        == 0
    )
    assert len(EventAccumulator("run/tensorboard/validation").Reload().Tensors("epoch_acer")) == 2
    RunFolder(Path("run")).clear()
    assert not list(Path("run").rglob("events*"))


def test_the_old_names_of_settings_still_work():
    assert Recipe().changed({"remould": 0.1}).depth_jitter == 0.1
    with zipfile.ZipFile(load_model("stereo", trainable=True).path) as archive:
        assert (
            json.loads(archive.read("kfas.json"))["rehearse"]
            and load_model("stereo", trainable=True).spec.mix_simulated
        )
