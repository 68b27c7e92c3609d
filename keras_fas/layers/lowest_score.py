"""A last layer in which any of several scores can refuse."""

import keras
from keras import ops

from keras_fas.layers.common import Shape, Tensor, register


@register
class LowestScore(keras.layers.Dense):
    """A dense layer that gives only the lowest of its `units` outputs."""

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        return ops.min(super().call(inputs), -1, keepdims=True)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], 1)
