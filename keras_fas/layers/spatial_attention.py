"""MSFA's lightweight spatial attention."""

from typing import Any

import keras
from keras import ops

from keras_fas.layers.common import Shape, Tensor, channels_of, register, require_positive
from keras_fas.layers.composite import Composite


@register
class SpatialAttention(Composite, keras.Layer):
    """Weights each position by a sigmoid of a convolution over its channels' mean and maximum.

    Args:
        kernel_size: Of the convolution.
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        `(batch, height, width, channels)`.

    Output shape:
        The input's.

    Example:
        >>> SpatialAttention()(keras.Input((8, 8, 16))).shape
        (None, 8, 8, 16)
    """

    def __init__(self, kernel_size: int = 3, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(kernel_size=kernel_size)
        self.kernel_size = kernel_size
        self.mix = keras.layers.Conv2D(1, kernel_size, padding="same", use_bias=False, name="mix")

    def build(self, input_shape: Shape) -> None:
        channels_of(input_shape)
        self.mix.build((*input_shape[:3], 2))

    def attention(self, inputs: Tensor) -> Tensor:
        """The weights, from 0 to 1, of shape (batch, height, width, 1)."""
        summary = [ops.mean(inputs, -1, keepdims=True), ops.max(inputs, -1, keepdims=True)]
        return ops.sigmoid(self.mix(ops.concatenate(summary, -1)))

    def call(self, inputs: Tensor) -> Tensor:
        return inputs * self.attention(inputs)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"kernel_size": self.kernel_size}
