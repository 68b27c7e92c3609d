"""A run that is stopped anywhere ends as an unbroken one does."""

import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
from helpers import rows_of

from keras_fas.inference.loading import load_model
from keras_fas.training import callbacks, train
from keras_fas.training.folder import RunFolder

SETTINGS = {"arch": "own_models:tiny", "epochs": 3, "stages": ["balanced"] * 2, "batch_size": 8, "species_loss": 0.5}


@pytest.fixture
def first_epoch_is_best(monkeypatch):
    """So that the best weights are not simply the last."""
    monkeypatch.setattr(
        callbacks, "best_row", lambda history, _: next(row for row in history if row["stage"] == history[-1]["stage"])
    )


def figures(run):
    return [{key: row[key] for key in row if key != "rate"} for row in rows_of(f"{run}/history.csv")]


def test_stops_within_and_between_stages(stereo_data, first_epoch_is_best):
    started, ended = [], []

    class Noting(keras.callbacks.Callback):
        def on_epoch_begin(self, epoch, logs=None):
            started.append(self.model.network.get_weights())

        def on_epoch_end(self, epoch, logs=None):
            ended.append(self.model.network.get_weights())
            shutil.copytree("whole", f"after{epoch + 1}")

    train(stereo_data, out="whole", callbacks=[Noting()], **SETTINGS)
    np.testing.assert_equal(started[3], ended[0])
    np.testing.assert_equal(load_model("whole").keras_model.get_weights(), ended[3])
    for run in ("after2", "after3", "after6"):
        for lost in ("history.csv", "model.keras"):  # a kill may come between the checkpoint and these
            Path(run, lost).unlink()
        Path(run, ".partial-0-model.keras").write_text("half")
        train(stereo_data, out=run, resume=True, **SETTINGS)
        assert figures(run) == figures("whole") and not list(Path(run).glob(".partial*"))
        assert rows_of(f"{run}/test_scores.csv") == rows_of("whole/test_scores.csv")


def test_a_longer_run_on_fewer_steps_stays_on_its_schedule_and_another_model_is_refused(kfas, stereo_data):
    command = ["train", stereo_data, "--out", "run", "--resume", "--arch", "own_models:tiny", "--set", "warmup=0"]
    assert kfas(*command, "--epochs", 1).code == 0
    checkpoint = (folder := RunFolder(Path("run"))).load_checkpoint()
    checkpoint.optimizer[0] *= 50  # as if another detector had found more faces
    folder.save_checkpoint(checkpoint)
    assert kfas(*command, "--epochs", 2).code == 0
    assert float(rows_of("run/history.csv")[1]["learning_rate"]) == pytest.approx(0.003)
    assert kfas(*command, "--arch", "own_models:every_subclass").refused("started as own_models:tiny")


def test_force_leaves_nothing_of_the_old_run_to_resume_from(stereo_data):
    def stop(*_):
        raise KeyboardInterrupt

    train(stereo_data, out="run", arch="own_models:tiny", epochs=1)
    Path("run/notes.txt").write_text("mine")
    with pytest.raises(KeyboardInterrupt):
        train(
            stereo_data, out="run", arch="own_models:tiny", force=True, callbacks=[keras.callbacks.LambdaCallback(stop)]
        )
    assert {path.name for path in Path("run").glob("[!.]*")} == {"settings.json", "notes.txt"}
