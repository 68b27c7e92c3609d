"""A last layer in which any of several scores can refuse."""

from typing import Any

import keras
from keras import ops

from keras_fas.layers.common import Shape, Tensor, register


@register
class LowestScore(keras.layers.Dense):
    """A dense layer that gives only the lowest of its `units` outputs.

    Args:
        units: Scores to take the lowest of.
        **kwargs: Those of `keras.layers.Dense`. An activation comes before the minimum.

    Input shape:
        `(batch, ..., features)`.

    Output shape:
        `(batch, ..., 1)`.

    Example:
        >>> LowestScore(2)(keras.Input((64,))).shape
        (None, 1)
    """

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        return ops.min(super().call(inputs, training), -1, keepdims=True)

    def quantized_call(self, *args: Any, **kwargs: Any) -> Tensor:
        """Keras runs this in place of `call` once the layer is quantized."""
        return ops.min(super().quantized_call(*args, **kwargs), -1, keepdims=True)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], 1)
