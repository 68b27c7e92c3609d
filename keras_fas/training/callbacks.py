"""What `kfas train` adds to `fit`, one callback to a job. Those that end an epoch run in the order of this file."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import keras
import numpy as np

from keras_fas.datasets.crops import CropSet
from keras_fas.datasets.feed import Feed
from keras_fas.evaluation.fitting import fit_threshold
from keras_fas.evaluation.metrics import error_rates, headline, ranking
from keras_fas.inference import keras_file
from keras_fas.inference.loading import RUN_MODEL
from keras_fas.inference.spec import ModelSpec
from keras_fas.io.tables import write_table
from keras_fas.training.devices import Devices
from keras_fas.training.folder import HISTORY, Checkpoint, RunFolder, assign, values_of
from keras_fas.training.recipe import Recipe
from keras_fas.utils.errors import InputError
from keras_fas.utils.progress import say, track

Logs = dict[str, Any]


class NewOrder(keras.callbacks.Callback):
    """Draws each epoch's captures from its number, so that a resumed run draws what an unbroken one does."""

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.feed = feed

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self.feed.set_epoch(epoch)


class Progress(keras.callbacks.Callback):
    """Draws a bar, and logs `rate`, in captures a second."""

    def __init__(self, feed: Feed, title: str) -> None:
        super().__init__()
        self.feed, self.title = feed, title

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        steps = len(self.feed)
        self.start = time.perf_counter()
        self.bar: Iterator[int] = iter(track(range(steps), self.title.format(epoch + 1), steps))

    def on_train_batch_begin(self, batch: int, logs: Logs | None = None) -> None:
        next(self.bar, None)

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        next(self.bar, None)
        logs["rate"] = round(len(self.feed.order) / (time.perf_counter() - self.start), 1)


class HardExampleMining(keras.callbacks.Callback):
    """Each time that a capture is drawn, its hardness moves half way to its probability of error."""

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self.feed = feed

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        total, count = self.model.errors.sums.numpy().T
        self.feed.hardness += (1 - 0.5**count) * (total / np.maximum(count, 1) - self.feed.hardness)


class DevScores(keras.callbacks.Callback):
    """Logs the dev rates at a threshold fitted to them, and stops a run that has diverged.

    `judge` is the model that scores and is saved: a plain copy when training is distributed. It takes one look at
    each capture: to a half-trained model, nearly every one is a close call.
    """

    def __init__(self, judge: keras.Model, spec: ModelSpec, dev: CropSet, devices: Devices) -> None:
        super().__init__()
        self.judge, self.spec, self.devices, self.network = judge, spec, devices, keras_file.KerasNetwork(judge)
        self.dev = replace(dev, framing=dev.framing.model_copy(update={"second_look": None}))

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        self.devices.share_statistics(self.model.network)
        weights = values_of(self.model.network.variables)
        if not all(np.isfinite(array).all() for array in (logs["loss"], *weights)):
            raise InputError(
                f"The loss stopped being finite in epoch {epoch + 1}; the last good checkpoint is kept. "
                "Lower learning_rate."
            )
        assign(self.judge.variables, weights)
        fit = self.devices.alone(partial(fit_threshold, self.network, self.spec, self.dev))
        decided, rates = fit.scores.take(np.isfinite(fit.scores.score)), error_rates(fit.scores, fit.threshold)
        measured = {
            "val_loss": float(np.logaddexp(0, np.where(decided.live, -decided.score, decided.score)).mean()),
            "val_auc": ranking(fit.scores)["auc"],
            **{f"val_{name}": rates[name] for name in ("apcer", "bpcer", "acer")},
            "threshold": fit.threshold,
        }
        logs.update(zip(measured, self.devices.from_chief(list(measured.values())), strict=True))
        self.own_rates = headline(error_rates(fit.own, fit.threshold))


def best_row(history: list[dict[str, Any]], recipe: Recipe) -> dict[str, Any]:
    """The last stage's epoch that ranks the dev data best; among equals, the one with the least dev loss.

    After a warm-up the first epoch gives way to any other: barely trained, it can win a small dev set by luck.
    """
    rows = [row for row in history if row["stage"] == history[-1]["stage"]]
    warm = (rows[1:] if recipe.warmup else rows) or rows
    return max(warm, key=lambda row: (row["dev_auc"], -row["dev_loss"]))


class BestEpoch(keras.callbacks.Callback):
    """Keeps the `history` of all stages, and the `weights` of the current one's best epoch."""

    def __init__(self, recipe: Recipe, checkpoint: Checkpoint | None) -> None:
        super().__init__()
        self.recipe, self.stage = recipe, 1
        self.history, self.weights = (checkpoint.history, checkpoint.best_weights) if checkpoint else ([], [])

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self.rate = float(self.model.optimizer.learning_rate)

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        row = {"epoch": epoch + 1, "stage": self.stage, "learning_rate": self.rate}
        row |= {"loss": float(logs["cross_entropy" if "cross_entropy" in logs else "loss"]), "rate": logs["rate"]}
        row |= {f"dev_{name}": logs[f"val_{name}"] for name in ("loss", "auc", "acer")}
        self.history.append(row | {"threshold": logs["threshold"]})
        if best_row(self.history, self.recipe) is self.history[-1]:
            self.weights = values_of(self.model.network.variables)


class RunWriter(keras.callbacks.Callback):
    """Writes the checkpoint, and then what follows from it: the history, and the best model as it was judged."""

    def __init__(self, folder: RunFolder, best: BestEpoch, scores: DevScores) -> None:
        super().__init__()
        self.folder, self.best, self.scores = folder, best, scores
        self.hardness: np.ndarray = np.zeros(0)

    def on_epoch_end(self, epoch: int, logs: Logs) -> None:
        history, recipe = self.best.history, self.best.recipe
        weights, state = values_of(self.model.network.variables), values_of(self.model.state)
        self.folder.save_checkpoint(Checkpoint(history, weights, state, self.best.weights, self.hardness))
        self.publish(with_model=best_row(history, recipe) is history[-1])
        epochs, loss = recipe.epochs * len(recipe.stages), history[-1]["loss"]
        say(f"Epoch {epoch + 1}/{epochs}: loss {loss:.4f}, dev {self.scores.own_rates}, {logs['rate']:.0f} captures/s")

    def publish(self, with_model: bool = True) -> None:
        """With the model, the judge must hold the best weights."""
        history = self.best.history
        write_table(self.folder.path / HISTORY, list(history[0]), (list(row.values()) for row in history))
        if with_model:
            spec = self.scores.spec.replace(
                threshold=best_row(history, self.best.recipe)["threshold"], second_look=None
            )
            keras_file.save(self.scores.judge, spec, self.folder.path / RUN_MODEL)
