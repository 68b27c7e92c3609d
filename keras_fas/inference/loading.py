"""From a pretrained name, a run folder or a file to a network and its spec."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from keras_fas import pretrained
from keras_fas.faces.cropping import Cropper
from keras_fas.faces.detection import Detector
from keras_fas.inference.litert import LiteRTNetwork
from keras_fas.inference.looks import Network
from keras_fas.inference.spec import ModelSpec, read_model_file
from keras_fas.utils.backend import start_keras
from keras_fas.utils.errors import InputError
from keras_fas.utils.quiet import quiet

RUN_MODEL = "model.keras"


@dataclass(frozen=True)
class LoadedModel:
    path: Path
    spec: ModelSpec
    network: Network

    @property
    def threshold(self) -> float:
        if self.spec.threshold is None:
            raise InputError(f"{self.path} has no threshold. Fit one: kfas calibrate {self.path} DATA --out FILE")
        return self.spec.threshold

    def cropper(self, detector: Detector | str | Path | None = None, landmarks: str | Path | None = None) -> Cropper:
        return self.spec.cropper(detector, landmarks, getattr(self.network, "signatures", None))

    @property
    def keras_model(self) -> Any:
        if not hasattr(self.network, "model"):
            raise InputError(f"{self.path} is an exported file. This needs the run folder or the .keras file.")
        return self.network.model


def import_user_module(name: str) -> ModuleType:
    start_keras()
    try:
        with quiet():
            return importlib.import_module(name.removesuffix(".py"))
    except (ImportError, TypeError, ValueError) as error:
        raise InputError(f"Cannot import {name}: {error}. Give a module in this folder or on PYTHONPATH.") from None


def find_model(model: str | Path, pretrained_suffix: str = ".tflite") -> Path:
    """A bare `stereo` or `multimodal` is always the pretrained model; write `./stereo` for a folder."""
    if model in pretrained.NAMES:
        return pretrained.FOLDER / f"{model}{pretrained_suffix}"
    path = Path(model)
    if path.is_dir() and not (path := path / RUN_MODEL).exists():
        raise InputError(f"{model} holds no {RUN_MODEL}. Give a run folder in which an epoch has finished.")
    if not path.is_file() or path.suffix.lower() not in (".keras", ".tflite"):
        raise InputError(f"{model} is not a model. Give stereo, multimodal, a run folder, or a .keras or .tflite file.")
    return path


def load_model(model: str | Path, imports: Sequence[str] = (), trainable: bool = False) -> LoadedModel:
    """`imports` names the modules that hold the user's own layers. `trainable` prefers the `.keras` form."""
    path = find_model(model, ".keras" if trainable else ".tflite")
    content, spec = read_model_file(path)
    if path.suffix.lower() == ".tflite":
        if spec is None:
            raise InputError(f"{path} was not written by keras-fas: it holds no spec. Use kfas export.")
        try:
            return LoadedModel(path, spec, LiteRTNetwork(content))
        except (ValueError, RuntimeError, KeyError) as error:
            raise InputError(f"LiteRT cannot run {path} ({error}). Export it again.") from None
    start_keras()
    with quiet():
        from keras_fas.inference import keras_file

        network = keras_file.load(path, [import_user_module(name) for name in imports])
    keras_file.describe(network, path)
    return LoadedModel(path, spec or keras_file.spec_of(network), keras_file.KerasNetwork(network))
