"""What the disparity and parallax layers share."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from keras_fas.layers.common import Shape, channels_of, require_positive
from keras_fas.layers.composite import Composite


class PairLayer(Composite, keras.Layer):
    """Gives maps from 0 to 1 for a `[left, right]` pair of registered views, through filters that both share."""

    keep_float = True  # small differences, and a division, do not survive int8

    def __init__(self, filters: int, kernel_size: int, strides: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(filters=filters, kernel_size=kernel_size, strides=strides)
        self.filters, self.kernel_size, self.strides = filters, kernel_size, strides

    def build(self, input_shape: Sequence[Shape]) -> None:
        pair = len(input_shape) == 2 and all(isinstance(shape, Sequence) for shape in input_shape)
        if not pair or tuple(input_shape[0][1:]) != tuple(input_shape[1][1:]):
            raise ValueError(f"Expected [left, right] of equal shape. Received shapes: {input_shape}")
        channels_of(input_shape[0])
        self.features.build(input_shape[0])

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        """Builds the layer and traces it, since a subclass's `combine` may give any shape."""
        if not self.built:
            self.build(input_shape)
        views = [keras.KerasTensor(shape, self.compute_dtype) for shape in input_shape]
        return keras.Operation.compute_output_spec(self, views).shape

    def strength(self, maps: np.ndarray) -> np.ndarray:
        """One map from 0 to 1 for each of this layer's outputs, for pictures."""
        return np.abs(2 * maps - 1).mean(-1) * 3

    def get_config(self) -> dict[str, Any]:
        own = {"filters": self.filters, "kernel_size": self.kernel_size, "strides": self.strides}
        return super().get_config() | own
