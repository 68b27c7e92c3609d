"""The run folder."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, ValidationError

from keras_fas.inference.loading import RUN_MODEL
from keras_fas.inference.spec import FORMAT_VERSION, check_version
from keras_fas.io.files import PARTIAL, whole
from keras_fas.io.tables import read_text
from keras_fas.training.recipe import Recipe
from keras_fas.utils.errors import InputError, explain

SETTINGS, CHECKPOINT, HISTORY = "settings.json", "checkpoint.npz", "history.csv"
DEV_SCORES, TEST_SCORES, METRICS, REPORT = "dev_scores.csv", "test_scores.csv", "metrics.json", "report.html"
TENSORBOARD = "tensorboard"


class RunSettings(BaseModel):
    """`arch` and `init` are a record. Nothing is imported because this file names it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: int = FORMAT_VERSION
    data: Path
    fingerprint: str
    arch: str
    init: str | None = None
    recipe: Recipe
    asked_apcer: float | None = None  # the user's own `max_apcer`, which alone can lower a pretrained threshold


@dataclass
class Checkpoint:
    """All that a finished epoch leaves for the next."""

    history: list[dict[str, Any]]
    weights: list[np.ndarray]
    optimizer: list[np.ndarray]
    best_weights: list[np.ndarray]
    hardness: np.ndarray

    def state_for(self, variables: list[Any]) -> list[np.ndarray]:
        """Release 0.1 stored the learning rate too, after the count of steps."""
        return self.optimizer[:1] + self.optimizer[2 if len(self.optimizer) > len(variables) else 1 :]


def fits(variables: list[Any], values: list[np.ndarray]) -> bool:
    return [tuple(variable.shape) for variable in variables] == [value.shape for value in values]


def values_of(variables: list[Any]) -> list[np.ndarray]:
    return [variable.numpy() for variable in variables]


def assign(variables: list[Any], values: list[np.ndarray]) -> None:
    if not fits(variables, values):
        raise InputError("The checkpoint belongs to another model. Resume with the same code, or start a new run.")
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)


_LISTS = ("weights", "optimizer", "best_weights")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def settings(self) -> RunSettings | None:
        if not (path := self.path / SETTINGS).exists():
            return None
        try:
            stored = json.loads(read_text(path))
            check_version(stored, path)
            return RunSettings.model_validate(stored)
        except (json.JSONDecodeError, ValidationError) as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise InputError(f"{path} is damaged ({cause}). Restore it, or train into a new folder.") from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Own the folder. The system frees the lock when the process dies, however it dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise InputError(f"{self.path} is in use by another run. Wait for it, or choose another folder.") from None
        with lock:
            for leftover in self.path.glob(f"{PARTIAL}*"):
                leftover.unlink()
            yield

    def clear(self) -> None:
        """Remove an earlier run's files, the checkpoint first, and nothing that the user put here."""
        for name in (CHECKPOINT, METRICS, REPORT, DEV_SCORES, TEST_SCORES, HISTORY, RUN_MODEL):
            (self.path / name).unlink(missing_ok=True)
        for log in self.path.glob(f"{TENSORBOARD}/*/events.out.tfevents.*"):
            log.unlink()

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        arrays: dict[str, Any] = {
            f"{group}.{index}": array for group in _LISTS for index, array in enumerate(getattr(checkpoint, group))
        }
        with whole(self.path / CHECKPOINT) as scratch:
            np.savez(scratch, history=json.dumps(checkpoint.history), hardness=checkpoint.hardness, **arrays)

    def load_checkpoint(self) -> Checkpoint | None:
        if not (path := self.path / CHECKPOINT).exists():
            return None
        try:
            with np.load(path) as file:
                lists = {group: [file[name] for name in file.files if name.startswith(f"{group}.")] for group in _LISTS}
                return Checkpoint(json.loads(file["history"].item()), hardness=file["hardness"], **lists)
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{path} is damaged. Start again with --force, or use --init on this run.") from None
