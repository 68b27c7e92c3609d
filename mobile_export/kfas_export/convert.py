"""From a Keras model to a float32 TFLite graph."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from keras_fas.inference.keras_file import call_by_name
from keras_fas.layers.common import every_layer
from keras_fas.utils.errors import InputError
from keras_fas.utils.quiet import quiet
from kfas_export.graph import FLOAT_SCOPE


def stays_float(layer: keras.Layer) -> bool:
    """A layer opts out of quantization, for itself and all before it, with `keep_float = True`."""
    return getattr(layer, "keep_float", False) or isinstance(layer, keras.layers.Rescaling | keras.layers.Normalization)


@contextmanager
def intercepted(layers: Iterable[keras.Layer], wrapper: Callable[..., Any]) -> Iterator[None]:
    """While this lasts, each layer runs `wrapper(layer, its call, ...)` in place of its call."""
    calls = [(layer, layer.call) for layer in layers]
    for layer, call in calls:
        layer.call = partial(wrapper, layer, call)
    try:
        yield
    finally:
        for layer, call in calls:
            layer.call = call


def _in_float_scope(layer: keras.Layer, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with tf.name_scope(FLOAT_SCOPE):
        return call(*args, **kwargs)


def convert(model: keras.Model) -> bytes:
    """Batch 1, named inputs, the output `score`, builtin operators only."""
    shapes = {tensor.name: (1, *tensor.shape[1:]) for tensor in model.inputs}
    return convert_signature(model, "serving_default", lambda crops: {"score": call_by_name(model, crops)}, shapes)


def convert_signature(
    model: keras.Model, name: str, function: Callable[[Any], Any], shapes: Mapping[str, tuple[int, ...]]
) -> bytes:
    """A graph of one signature. `function` calls `model`, and takes and gives tensors by name."""
    signature = [{key: tf.TensorSpec(shape, name=key) for key, shape in shapes.items()}]
    with (
        quiet(),
        tempfile.TemporaryDirectory() as folder,
        intercepted(filter(stays_float, every_layer(model)), _in_float_scope),
    ):
        archive = keras.export.ExportArchive()
        archive.track(model)
        archive.add_endpoint(name, function, signature)
        archive.write_out(folder, verbose=False)
        try:
            return tf.lite.TFLiteConverter.from_saved_model(folder, [name]).convert()
        except Exception as error:  # the converter's error class is not public
            cause = next((line for line in str(error).splitlines() if "error:" in line), str(error))[-200:]
            raise InputError(f"The model uses an operation that TFLite lacks ({cause}). Rewrite that layer.") from None
