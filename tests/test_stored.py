"""What each format version stored must keep opening, and keep its scores."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, rows_of

from keras_fas.faces.framing import Framing, Limits, SecondLook
from keras_fas.inference.loading import load_model
from keras_fas.inference.spec import FORMAT_VERSION, VideoRule
from keras_fas.training import train
from keras_fas.training.folder import RunFolder
from kfas_export.verify import probes

V1, V2 = ROOT / "tests/stored/v1", ROOT / "tests/stored/v2"


@pytest.mark.parametrize(
    ("folder", "name"),
    [(V1, name) for name in ("run", "multimodal.tflite", "stereo.keras")]
    + [(V2, name) for name in ("stereo.tflite", "stereo.keras", "matcher.keras")],
)
def test_stored_models_score_as_they_did(folder, name):
    model, expected = load_model(folder / name), json.loads((folder / "probe_scores.json").read_text())[name]
    assert bool(model.spec.second_look) == (folder == V2)
    np.testing.assert_allclose(model.network(probes(model.spec)), expected, atol=0.5 if "tflite" in name else 0.01)


def test_a_version_1_run_folder_opens(kfas):
    run = RunFolder(V1 / "run")
    assert len(run.load_checkpoint().history) == run.settings().recipe.epochs == 20
    stored = json.loads((run.path / "metrics.json").read_text())
    found = kfas("metrics", run.path / "test_scores.csv", "--threshold", stored["threshold"], "--json").json
    assert found["acer"] == stored["acer"]


def test_version_2_settings_open():
    assert RunFolder(V2 / "run").settings().recipe.second_look


def test_a_run_resumes_with_the_model_it_stored_after_the_defaults_change(stereo_data):
    settings = {"arch": "slnet-mobile", "optimizer": "adam", "species_loss": 0}
    train(stereo_data, out="run", epochs=1, model={"parallax_filters": 4, "num_blocks": 2}, **settings)
    stored = json.loads(Path("run/settings.json").read_text())
    stored["recipe"] = json.loads((V1 / "run/settings.json").read_text())["recipe"] | {"epochs": 1}
    Path("run/settings.json").write_text(json.dumps(stored))
    train(stereo_data, out="run", resume=True, epochs=2)
    assert len(rows_of("run/history.csv")) == 2
    assert load_model("run").spec.parameters == load_model(V1 / "stereo.keras").spec.parameters


@pytest.mark.parametrize("name", ["stereo.tflite", "stereo.keras"])
def test_a_file_with_a_second_look_has_a_version_that_older_readers_refuse(name):
    with zipfile.ZipFile(ROOT / "keras_fas/pretrained" / name) as archive:
        stored = json.loads(archive.read("kfas.json"))
    assert stored["second_look"] and stored["format_version"] == 2


def test_a_new_key_of_the_framing_needs_a_new_version():
    keys = [len(part.model_fields) for part in (Framing, Limits, SecondLook, VideoRule)]
    assert (FORMAT_VERSION, keys) == (2, [8, 11, 6, 2])


def test_an_unfinished_run_of_release_0_1_resumes_with_its_optimizer_and_exports(kfas, stereo_data):
    """It was stopped after two epochs of three. The third, in release 0.1, had the loss below."""
    stored = RunFolder(Path(shutil.copytree(V2 / "unfinished", "run"))).load_checkpoint()
    done = kfas("train", stereo_data, "--arch", "own_models:tiny", "--out", "run", "--resume")
    assert done.code == 0 and "Resuming after epoch 2" in done.err
    assert float(rows_of("run/history.csv")[2]["loss"]) == pytest.approx(0.7280, abs=1e-3)
    assert RunFolder(Path("run")).load_checkpoint().optimizer[0] == stored.optimizer[0] * 3 // 2
    assert kfas("evaluate", "run", stereo_data).code == 0
    assert kfas("export", "run", "--out", "run.tflite", "--quantize", "none").code == 0
