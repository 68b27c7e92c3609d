"""From the name of an architecture to a model for the data at hand."""

from collections.abc import Callable
from typing import Any

import keras

from keras_fas import models
from keras_fas.datasets.capture import Dataset
from keras_fas.inference.loading import import_user_module
from keras_fas.io.streams import MULTIMODAL
from keras_fas.utils.errors import InputError, choose

Builder = Callable[..., keras.Model]
ARCHITECTURES: dict[str, Builder] = {
    kind.architecture: kind
    for kind in (
        models.SLNet, models.MSFA, models.SLNetMobile, models.MSFAMobile, models.SLNetStacked, models.SLNetPixel,
        models.MLFAStyle,
    )
}  # fmt: skip


def find_builder(arch: str | Builder) -> Builder:
    """One of our names, `module:function`, or a function or class that makes a Keras model."""
    if not isinstance(arch, str):
        return arch
    module, colon, name = arch.partition(":")
    if not colon:
        return choose("architecture", arch, ARCHITECTURES)
    builder = getattr(import_user_module(module), name, None)
    if not callable(builder):
        raise InputError(f"{module} has no function or class {name!r}. Write --arch module:function.")
    return builder


def build(builder: Builder, arguments: dict[str, Any], dataset: Dataset) -> keras.Model:
    """Our multimodal classes get a branch for each stream in the data, and its kind of depth."""
    if isinstance(builder, type) and issubclass(builder, models.MSFA | models.MSFAMobile | models.MLFAStyle):
        present = [name for name in dataset.streams if name in MULTIMODAL] or MULTIMODAL
        arguments = {"modalities": present, "depth_kind": dataset.depth_kind() or "metric"} | arguments
    try:
        return builder(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"The model cannot be built with {arguments}: {error}") from error
