"""A layer that compares who is in two views."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_fas.layers.common import Shape, Tensor, build_chain, chain, convolution, normalization, register
from keras_fas.layers.standardization import Standardization

_SHARED, _LAST = 24, 28  # channels


def _convolution(filters: int, size: int, strides: int) -> list[keras.Layer]:
    return [convolution(filters, size, strides), normalization(), keras.layers.ReLU(6.0)]


def _halved(crops: Tensor) -> Tensor:
    """Means of 2×2 pixels, up to four at a time: runtimes are slow at pooling three channels."""
    height, width, channels = crops.shape[1] // 2, crops.shape[2] // 2, crops.shape[3]
    run = math.gcd(width, 4)
    rows = ops.reshape(crops[:, : 2 * height, : 2 * width], (-1, 2 * height, 1, 2 * width * channels))
    runs = ops.reshape(ops.average_pool(rows, (2, 1), (2, 1)), (-1, height, width // run, 2 * run * channels))
    pairs = np.kron(np.eye(run), np.tile(np.eye(channels) / 2, (2, 1)))[None, None]
    return ops.reshape(ops.conv(runs, ops.convert_to_tensor(pairs, crops.dtype)), (-1, height, width, channels))


@register
class Matcher(keras.Layer):
    """Features that tell whether a `[left, right]` pair of raw, registered colour crops shows one person.

    Parallax takes any small difference between the views for relief. This compares what they show, at half size.
    It gives each map's maximum beside its mean, since one thing out of place, such as glasses, is enough.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        first = [Standardization(by_channel=True), *_convolution(16, 4, 2)]
        self.shared = [*first, convolution(_SHARED, 3), normalization()]
        self.joint = [*_convolution(16, 1, 1), *_convolution(24, 3, 2), *_convolution(_LAST, 3, 2)]

    def build(self, input_shape: Sequence[Shape]) -> None:
        build_chain(self.joint, (*build_chain(self.shared, input_shape[0])[:3], 2 * _SHARED))

    def call(self, inputs: Sequence[Tensor], training: bool | None = None) -> Tensor:
        left, right = (chain(self.shared, _halved(view), training=training) for view in inputs)
        maps = chain(self.joint, ops.concatenate([ops.abs(left - right), left + right], -1), training=training)
        return ops.concatenate([ops.mean(maps, (1, 2)), ops.max(maps, (1, 2))], -1)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return (input_shape[0][0], 2 * _LAST)
