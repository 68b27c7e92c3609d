"""Reading, writing and running `.keras` models."""

import json
import math
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any

import keras
import numpy as np

from keras_fas import layers, models
from keras_fas.faces.cropping import Crops
from keras_fas.faces.framing import MOBILE_MARGIN
from keras_fas.inference.spec import MAX_MODEL_BYTES, ModelSpec, with_spec
from keras_fas.io.files import write_bytes
from keras_fas.io.streams import CHANNELS, STREAMS, kind_of
from keras_fas.layers.common import every_layer
from keras_fas.utils.errors import InputError

_UNSAFE = {"Lambda", "__lambda__", "TFSMLayer", "TorchModuleWrapper"}


def arranged(model: keras.Model, crops: Mapping[str, Any]) -> Any:
    """Crops in the structure, dict or list, in which the model takes its inputs."""
    return keras.tree.map_structure(lambda tensor: crops[tensor.name], model.input)


def call_by_name(model: keras.Model, crops: Mapping[str, Any]) -> Any:
    return keras.tree.flatten(model(arranged(model, crops), training=False))[0]


class KerasNetwork:
    def __init__(self, model: keras.Model) -> None:
        self.model = model
        model.jit_compile = keras.backend.backend() == "jax"  # on a CPU, XLA makes TensorFlow slower

    def __call__(self, batch: Crops) -> np.ndarray:
        inputs = arranged(self.model, {name: np.asarray(crops, np.float32) for name, crops in batch.items()})
        return np.asarray(keras.tree.flatten(self.model.predict_on_batch(inputs))[0], np.float64).ravel()

    def at_size(self, size: int) -> "KerasNetwork | None":
        """The same weights on another input size, if the model is one of ours and is fully convolutional."""
        if "input_size" not in (config := self.model.get_config()):
            return None
        try:
            resized = type(self.model).from_config(config | {"input_size": size})
            resized.set_weights(self.model.get_weights())
        except ValueError:
            return None
        return KerasNetwork(resized)


def describe(model: keras.Model, name: object) -> ModelSpec:
    """The spec that a model's own inputs imply. It has no threshold."""
    inputs = {tensor.name: tuple(tensor.shape[1:]) for tensor in getattr(model, "inputs", None) or []}
    size = next(iter(inputs.values()), (None,))[0]
    shaped = inputs and size and all(shape == (size, size, CHANNELS.get(stream)) for stream, shape in inputs.items())
    if not shaped or [tuple(output.shape[1:]) for output in model.outputs] != [(1,)]:
        raise InputError(
            f"{name} is not a liveness model. It needs square inputs of one size, named left and right or "
            f"rgb, depth and ir, and one output of shape (batch, 1). Its inputs are {inputs or 'not known'}."
        )
    streams = tuple(stream for stream in STREAMS if stream in inputs)
    stereo = kind_of(streams) == "stereo"
    metric = any(isinstance(layer, layers.MetricRelief) for layer in every_layer(model))
    return ModelSpec(
        streams=streams, required=streams, crop_size=size, margin=getattr(model, "margin", MOBILE_MARGIN),
        registration=getattr(model, "registration", "homography") if stereo else None,
        depth_kind=("metric" if metric else "relative") if "depth" in streams else None,
        parameters=model.count_params(),
    )  # fmt: skip


def spec_of(model: keras.Model) -> ModelSpec:
    """The spec of a model that the user holds: its own, or else what its class and inputs imply."""
    if not isinstance(model, keras.Model):
        raise InputError(f"{model!r} is not a Keras model. Give one, such as LivenessModel.from_preset('stereo').")
    implied = describe(model, f"The model {model.name}").replace(architecture=getattr(model, "architecture", "custom"))
    return getattr(model, "spec", None) or implied


def save(model: keras.Model, spec: ModelSpec, path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        model.save(plain := Path(folder, "model.keras"))
        write_bytes(path, with_spec(plain.read_bytes(), spec, ".keras"))


def _objects(config: Any) -> Iterator[dict[str, Any]]:
    if isinstance(config, dict) and "class_name" in config:
        yield config
    for child in config.values() if isinstance(config, dict) else config if isinstance(config, list) else ():
        yield from _objects(child)


def _declared_bytes(config: dict[str, Any], known: dict[str, type]) -> int:
    """The size of the weights, found without allocating them."""
    with keras.StatelessScope(initialize_variables=False):
        model = keras.saving.deserialize_keras_object(config | {"compile_config": None}, known, safe_mode=True)
    return sum(4 * math.prod(weight.shape) for weight in model.weights)


def load(path: Path, imports: Sequence[ModuleType]) -> keras.Model:
    """Load in safe mode. Classes come from Keras, from us and from `imports`; the file imports nothing."""
    known = {
        name: value
        for module in (layers, models, *imports)
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, keras.Layer)
    }
    try:
        with zipfile.ZipFile(path) as archive:
            config = json.loads(archive.read("config.json"))
        for stored in _objects(config):
            name, module = stored["class_name"], stored.get("module") or "keras"
            if name in _UNSAFE:
                raise InputError(f"{path} holds a Lambda layer or other stored code. Use a layer subclass instead.")
            registered = keras.saving.get_registered_object(stored.get("registered_name") or name, known)
            if registered is None and module.partition(".")[0] not in ("keras", "builtins"):
                raise InputError(f"{path} uses {name} from {module}. If you trust that code, pass --import {module}.")
        with ThreadPoolExecutor(1) as apart:  # Keras would allocate the weights later, were they this thread's
            if apart.submit(_declared_bytes, config, known).result() > MAX_MODEL_BYTES:
                raise InputError(f"{path} declares over {MAX_MODEL_BYTES >> 20} MB of weights. Check its source.")
        return keras.saving.load_model(path, known, compile=False, safe_mode=True)
    except InputError:
        raise
    except Exception as error:  # Keras and h5py raise nearly every kind for a damaged file
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"{path} is damaged or is no Keras 3 model ({cause}). Copy or save it again.") from None
