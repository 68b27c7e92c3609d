"""Epochs and stages, with a checkpoint after each epoch."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import keras
import numpy as np

from keras_fas.datasets.crops import CropSet
from keras_fas.evaluation.metrics import error_rates, percent, ranking
from keras_fas.evaluation.scoring import fit_threshold
from keras_fas.inference import keras_file
from keras_fas.inference.loading import RUN_MODEL
from keras_fas.inference.spec import ModelSpec
from keras_fas.io.tables import write_table
from keras_fas.training.devices import Devices
from keras_fas.training.folder import HISTORY, Checkpoint, RunFolder, fits
from keras_fas.training.recipe import Recipe
from keras_fas.training.step import Stepper, learning_rate
from keras_fas.utils.errors import InputError
from keras_fas.utils.progress import say, track


def _best(history: list[dict[str, Any]], recipe: Recipe) -> dict[str, Any]:
    """The last stage's epoch that ranks the dev data best; among equals, the one with the least dev loss.

    After a warm-up the first epoch gives way to any other: barely trained, it can win a small dev set by luck.
    """
    rows = [row for row in history if row["stage"] == history[-1]["stage"]]
    warm = (rows[1:] if recipe.warmup else rows) or rows
    return max(warm, key=lambda row: (row["dev_auc"], -row["dev_loss"]))


def _assign(variables: list[keras.Variable], values: list[np.ndarray]) -> None:
    if not fits(variables, values):
        raise InputError("The checkpoint belongs to another model. Resume with the same code, or start a new run.")
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


@dataclass
class Loop:
    """`judge` is the model that scores dev data and is saved: a plain copy when training is distributed."""

    stepper: Stepper
    judge: keras.Model
    spec: ModelSpec
    dev: CropSet
    folder: RunFolder
    devices: Devices

    def run(self, checkpoint: Checkpoint | None) -> list[dict[str, Any]]:
        """Train to the end, leave the best weights in `judge`, and return the history."""
        recipe, model, network = self.stepper.recipe, self.stepper.model, keras_file.KerasNetwork(self.judge)
        history, best = (checkpoint.history, checkpoint.best_weights) if checkpoint else ([], [])
        if self.devices.from_chief([len(history)]) != [len(history)]:
            raise InputError(f"The workers see different checkpoints in {self.folder.path}. Put it on shared storage.")
        if checkpoint:
            _assign(model.variables, checkpoint.weights)
            _assign(self.stepper.state, checkpoint.optimizer)
            self.stepper.feed.hardness = checkpoint.hardness
            self._publish(history, best)
            say(f"Resuming after epoch {len(history)}.")
        for epoch in range(len(history), total := recipe.epochs * len(recipe.stages)):
            if epoch and epoch % recipe.epochs == 0:
                _assign(model.variables, best)
                self.stepper.reset_state()
            row = self._train(epoch, total)
            weights = [variable.numpy() for variable in model.variables]
            if not all(np.isfinite(array).all() for array in weights):
                raise _diverged(epoch)
            _assign(self.judge.variables, weights)
            history.append(row | self._measure(network))
            best = weights if _best(history, recipe) is history[-1] else best
            if self.devices.is_chief:
                optimizer = [variable.numpy() for variable in self.stepper.state]
                self.folder.save_checkpoint(Checkpoint(history, weights, optimizer, best, self.stepper.feed.hardness))
                self._publish(history, best if best is weights else None)
                acer = percent(history[-1]["dev_acer"])
                say(f"Epoch {epoch + 1}/{total}: loss {row['loss']:.4f}, dev ACER {acer}, {row['rate']:.0f} captures/s")
        _assign(self.judge.variables, best)
        return history

    def _train(self, epoch: int, total: int) -> dict[str, Any]:
        recipe, start, losses = self.stepper.recipe, time.perf_counter(), []
        order = self.stepper.feed.order(recipe.stages[epoch // recipe.epochs], epoch)
        for loss in track(self.stepper.epoch(order, epoch), f"Epoch {epoch + 1}/{total}", len(order)):
            if not math.isfinite(loss):
                raise _diverged(epoch)
            losses.append(loss)
        return {
            "epoch": epoch + 1,
            "stage": epoch // recipe.epochs + 1,
            "learning_rate": learning_rate(recipe, epoch % recipe.epochs / recipe.epochs),
            "loss": float(np.mean(losses)),
            "rate": round(order.size / (time.perf_counter() - start), 1),
        }

    def _measure(self, network: keras_file.KerasNetwork) -> dict[str, float]:
        """By one look each: to a half-trained model, nearly every capture is a close call."""
        framing = self.dev.framing.model_copy(update={"second_look": None})
        threshold, scores = fit_threshold(network, self.spec, replace(self.dev, framing=framing))
        decided = scores.take(np.isfinite(scores.score))
        loss = np.logaddexp(0, np.where(decided.live, -decided.score, decided.score)).mean()
        measured = [float(loss), ranking(scores)["auc"], error_rates(scores, threshold)["acer"], threshold]
        return dict(
            zip(
                ("dev_loss", "dev_auc", "dev_acer", "threshold"),
                self.devices.from_chief(measured),
                strict=True,
            )
        )

    def _publish(self, history: list[dict[str, Any]], best: list[np.ndarray] | None) -> None:
        """Write what follows from the checkpoint: the history and, if given, the best model as it was judged."""
        if not self.devices.is_chief:
            return
        write_table(self.folder.path / HISTORY, list(history[0]), (list(row.values()) for row in history))
        if best:
            current = [variable.numpy() for variable in self.judge.variables]
            _assign(self.judge.variables, best)
            spec = self.spec.replace(threshold=_best(history, self.stepper.recipe)["threshold"], second_look=None)
            keras_file.save(self.judge, spec, self.folder.path / RUN_MODEL)
            _assign(self.judge.variables, current)


def _diverged(epoch: int) -> InputError:
    return InputError(
        f"The loss stopped being finite in epoch {epoch + 1}; the last good checkpoint is kept. Lower learning_rate."
    )
