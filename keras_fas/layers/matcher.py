"""A layer that compares who is in two views."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_fas.layers.common import Shape, Tensor, build_chain, chain, convolution, normalization, register
from keras_fas.layers.standardization import Standardization

_SHARED, _LAST = 24, 28  # channels


def _convolution(filters: int, size: int, strides: int) -> list[keras.Layer]:
    return [convolution(filters, size, strides), normalization(), keras.layers.ReLU(6.0)]


@register
class Matcher(keras.Layer):
    """Features that tell whether a `[left, right]` pair of raw, registered colour crops shows one person.

    Parallax takes any small difference between the views for relief. This compares what they show, at half size.
    It gives each map's maximum beside its mean, since one thing out of place, such as glasses, is enough.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shared = [
            keras.layers.AveragePooling2D(2), Standardization(by_channel=True), *_convolution(16, 4, 2),
            convolution(_SHARED, 3), normalization(),
        ]  # fmt: skip
        self.joint = [*_convolution(16, 1, 1), *_convolution(24, 3, 2), *_convolution(_LAST, 3, 2)]

    def build(self, input_shape: Sequence[Shape]) -> None:
        build_chain(self.joint, (*build_chain(self.shared, input_shape[0])[:3], 2 * _SHARED))

    def call(self, inputs: Sequence[Tensor], training: bool | None = None) -> Tensor:
        left, right = (chain(self.shared, view, training=training) for view in inputs)
        maps = chain(self.joint, ops.concatenate([ops.abs(left - right), left + right], -1), training=training)
        return ops.concatenate([ops.mean(maps, (1, 2)), ops.max(maps, (1, 2))], -1)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return (input_shape[0][0], 2 * _LAST)
