"""Removing exposure and gain from a raw crop."""

from typing import Any

import keras
import numpy as np
from keras import ops

from keras_fas.layers.common import Shape, Tensor, full_precision, register, run_length


@register
class Standardization(keras.Layer):
    """Centres each crop on its own mean, and scales it to a mean deviation of about 1.

    The result does not depend on the sensor's gain or bit depth. An absent stream, all zeros, stays zero.

    It computes in at least float32, from uncast inputs, under any dtype policy.

    Args:
        grey: Average the colour channels first.
        by_channel: Centre each channel on its own mean, which removes most of a colour cast.
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        `(batch, height, width, channels)`.

    Output shape:
        The input's, with one channel if `grey`.

    Example:
        >>> infrared = np.array([100, 300], "uint16").reshape(1, 1, 2, 1)
        >>> [round(float(Standardization()(gain * infrared)[0, 0, 1, 0]), 2) for gain in (1, 200)]
        [0.96, 0.96]
    """

    keep_float = True

    def __init__(self, grey: bool = False, by_channel: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.grey, self.by_channel = grey, by_channel
        self.autocast = False  # 65535 is infinite in float16

    def call(self, inputs: Tensor) -> Tensor:
        crops = ops.cast(inputs, full_precision(self.compute_dtype))
        if self.grey:
            crops = _grey(crops)
        scaled = _by_channel(crops) if self.by_channel else _scaled(crops, ops.mean(crops, (1, 2, 3), keepdims=True))
        return ops.cast(scaled, self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:3], 1) if self.grey else input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"grey": self.grey, "by_channel": self.by_channel}


def _scaled(crops: Tensor, level: Tensor) -> Tensor:
    centred = crops - level
    spread = ops.mean(ops.abs(centred), (1, 2, 3), keepdims=True)
    return ops.clip(centred * (1 / (spread + 0.02 * level + 1e-3)), -6, 6)


def _by_channel(crops: Tensor) -> Tensor:
    _, height, width, channels = ops.shape(crops)
    run = run_length(width, 4)  # pixels at a time, as in `_grey`
    runs = ops.reshape(crops, (-1, height, width // run, run * channels))
    sharing = ops.convert_to_tensor(np.tile(np.eye(channels) / run, (1, 1, run, run)), crops.dtype)
    levels = ops.conv(ops.mean(runs, (1, 2), keepdims=True), sharing)
    return ops.reshape(_scaled(runs, levels), (-1, height, width, channels))


def _grey(colour: Tensor) -> Tensor:
    """The mean of the channels, up to 16 pixels at a time: runtimes are slow at reducing 3 values."""
    _, height, width, channels = ops.shape(colour)
    run = run_length(width, 16)
    kernel = np.kron(np.eye(run), np.full((channels, 1), 1 / channels))[None, None]
    runs = ops.reshape(colour, (-1, height, width // run, run * channels))
    return ops.reshape(ops.conv(runs, ops.convert_to_tensor(kernel, colour.dtype)), (-1, height, width, 1))
