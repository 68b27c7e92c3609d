"""A layer that compares who is in two views."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_fas.layers import common
from keras_fas.layers.common import Shape, Tensor, build_chain, chain, channels_of, rectified
from keras_fas.layers.composite import Composite
from keras_fas.layers.standardization import Standardization

_SHARED, _FUSED, _LAST = 24, 32, 28  # channels
_BEFORE_GUIDE = 6  # of the joint layers


def _halved(crops: Tensor) -> Tensor:
    """Means of 2×2 pixels, up to four at a time: runtimes are slow at pooling three channels."""
    height, width, channels = ops.shape(crops)[1] // 2, ops.shape(crops)[2] // 2, crops.shape[3]
    run = common.run_length(width, 4)
    rows = ops.reshape(crops[:, : 2 * height, : 2 * width], (-1, 2 * height, 1, 2 * width * channels))
    runs = ops.reshape(ops.average_pool(rows, (2, 1), (2, 1)), (-1, height, width // run, 2 * run * channels))
    pairs = np.kron(np.eye(run), np.tile(np.eye(channels) / 2, (2, 1)))[None, None]
    return ops.reshape(ops.conv(runs, ops.convert_to_tensor(pairs, crops.dtype)), (-1, height, width, channels))


@common.register
class Matcher(Composite, keras.Layer):
    """Features that tell whether a `[left, right]` pair of raw, registered colour crops shows one person.

    Parallax takes any small difference between the views for relief. This compares what they show, at half size.
    It gives each map's maximum beside its mean, since one thing out of place, such as glasses, is enough.

    A third input, the guide, may bring a trunk's maps at an eighth of the crops' size. Twins differ little in
    what they show, but their parallax is not that of one solid.

    Args:
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        `[left, right]`, each `(batch, height, width, 3)`, then optionally the guide,
        `(batch, height / 8, width / 8, channels)`.

    Output shape:
        `(batch, 56)`.

    Example:
        >>> left, right = keras.Input((64, 64, 3)), keras.Input((64, 64, 3))
        >>> Matcher()([left, right, keras.Input((8, 8, 48))]).shape
        (None, 56)
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.autocast = False  # the crops are raw
        first = [Standardization(by_channel=True), *rectified(16, 4, 2)]
        self.shared = [*first, common.convolution(_SHARED, 3), common.normalization()]
        self.joint = [*rectified(16, 1, 1), *rectified(24, 3, 2), *rectified(_LAST, 3, 2)]

    def build(self, input_shape: Sequence[Shape]) -> None:
        shape: Shape = (*build_chain(self.shared, input_shape[0])[:3], 2 * _SHARED)
        shape = build_chain(self.joint[:_BEFORE_GUIDE], shape)
        self.fusion = rectified(_FUSED) if input_shape[2:] else []
        shape = build_chain(self.fusion, (*shape[:3], sum(map(channels_of, [shape, *input_shape[2:]]))))
        build_chain(self.joint[_BEFORE_GUIDE:], shape)

    def call(self, inputs: Sequence[Tensor], training: bool | None = None) -> Tensor:
        views = (ops.cast(view, common.full_precision(self.compute_dtype)) for view in inputs[:2])
        left, right = (chain(self.shared, _halved(view), training=training) for view in views)
        maps = ops.concatenate([ops.abs(left - right), left + right], -1)
        maps = chain(self.joint[:_BEFORE_GUIDE], maps, training=training)
        if self.fusion:
            _, height, width, _ = ops.shape(maps)
            maps = ops.concatenate([maps, ops.cast(inputs[2][:, :height, :width], maps.dtype)], -1)
        maps = chain([*self.fusion, *self.joint[_BEFORE_GUIDE:]], maps, training=training)
        return ops.concatenate([ops.mean(maps, (1, 2)), ops.max(maps, (1, 2))], -1)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return (input_shape[0][0], 2 * _LAST)
