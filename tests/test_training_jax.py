"""Training on JAX, in a process that cannot import TensorFlow."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, rows_of, start
from own_models import tiny_depth

from keras_fas.training import train
from keras_fas.training.devices import find_devices

TRAIN = """
import json, sys
sys.modules["tensorflow"] = None
from keras_fas.training import train
for settings in json.loads(sys.argv[2]):
    train(sys.argv[1], **settings)
"""


def on_jax(data, *runs, **environment):
    environment = os.environ | {"KERAS_BACKEND": "jax", "PYTHONPATH": str(ROOT / "tests")} | environment
    command = [sys.executable, "-c", TRAIN, data, json.dumps(runs)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def column(path, name):
    return [float(row[name]) for row in rows_of(path)]


def test_jax_takes_the_steps_that_tensorflow_takes_and_its_run_exports(kfas, multimodal_data):
    tiny_depth().save("start.keras")
    settings = {"init": "start.keras", "epochs": 2, "batch_size": 32, "freeze_statistics": False, "l2": 1e-3}
    settings |= {"optimizer": "sgd", "learning_rate": 0.1}
    done = on_jax(multimodal_data, settings | {"out": "jax"})
    assert done.returncode == 0, done.stderr
    train(multimodal_data, out="tensorflow", **settings)
    for file, name in (("history.csv", "loss"), ("test_scores.csv", "score")):
        assert column(f"jax/{file}", name) == pytest.approx(column(f"tensorflow/{file}", name), abs=2e-3)
    assert kfas("export", "jax", "--out", "model.tflite", "--quantize", "none").code == 0


def test_a_run_begun_on_tensorflow_resumes_on_jax(stereo_data):
    settings = {"arch": "own_models:tiny", "out": "run", "optimizer": "muon", "species_loss": 1, "resume": True}
    train(stereo_data, epochs=1, **settings)
    first = rows_of("run/history.csv")
    done = on_jax(stereo_data, settings | {"epochs": 3})
    assert done.returncode == 0, done.stderr
    assert rows_of("run/history.csv")[:1] == first and len(set(column("run/history.csv", "dev_loss"))) == 3


def test_a_cluster_is_refused_on_jax(stereo_data):
    done = on_jax(stereo_data, {"arch": "slnet-mobile", "out": "run"}, TF_CONFIG="{}")
    assert "KERAS_BACKEND=tensorflow" in done.stderr and not Path("run").exists()


@pytest.mark.parametrize("command", ["demo --out demo", "export stereo --out m.tflite --quantize none"])
def test_what_needs_tensorflow_is_refused_on_jax_before_any_work(command):
    process = start(*command.split(), KERAS_BACKEND="jax")
    assert "Error: Keras is running on jax" in process.communicate()[1] and process.returncode == 2
    assert not list(Path().glob("**/*-data"))


def test_batches_made_in_other_processes_train_to_the_same_scores(multimodal_data, monkeypatch):
    """With a GPU, that is how they are made."""
    settings = {"arch": "own_models:tiny_depth", "epochs": 3, "batch_size": 32}
    train(multimodal_data, out="alone", **settings)
    monkeypatch.setattr(find_devices(), "feeding", {"workers": 2, "use_multiprocessing": True})
    train(multimodal_data, out="helped", **settings)
    assert rows_of("helped/test_scores.csv") == rows_of("alone/test_scores.csv")
