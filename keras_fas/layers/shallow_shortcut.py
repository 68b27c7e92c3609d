"""MSFA's shortcut from shallow to middle features."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_fas.layers import common
from keras_fas.layers.common import Shape, Tensor, normalization
from keras_fas.layers.composite import Composite
from keras_fas.layers.spatial_attention import SpatialAttention


@common.register
class ShallowShortcut(Composite, keras.Layer):
    """Joins `[shallow, middle]` features, where the shallow are four times as high and wide.

    Max pooling and a strided separable convolution bring the shallow features to the middle ones' size and
    width. They are concatenated, shallow first, and attended to, giving twice the middle's channels.

    Args:
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        `[shallow, middle]`: `(batch, 4 * height, 4 * width, any)` and `(batch, height, width, channels)`.

    Output shape:
        `(batch, height, width, 2 * channels)`.

    Example:
        >>> shallow, middle = keras.Input((16, 16, 4)), keras.Input((4, 4, 8))
        >>> ShallowShortcut()([shallow, middle]).shape
        (None, 4, 4, 16)
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.attention = SpatialAttention()

    def build(self, input_shape: Sequence[Shape]) -> None:
        shallow, middle = input_shape
        self.reduce = [
            keras.layers.MaxPooling2D(2, padding="same"),
            *(common.depthwise(2), normalization(), keras.layers.ReLU(6.0)),
            *(common.convolution(common.channels_of(middle)), normalization()),
        ]
        sides = zip(common.build_chain(self.reduce, shallow)[1:3], middle[1:3], strict=True)
        if any(one and other and one != other for one, other in sides):
            raise ValueError(f"Expected shallow features 4 times the size of the middle. Received: {input_shape}")
        self.attention.build(self.compute_output_shape(input_shape))

    def call(self, inputs: Sequence[Tensor], training: bool | None = None) -> Tensor:
        shallow, middle = inputs
        return self.attention(ops.concatenate([common.chain(self.reduce, shallow, training=training), middle], -1))

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return (*input_shape[1][:3], 2 * common.channels_of(input_shape[1]))
