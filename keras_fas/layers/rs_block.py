"""MSFA's RS block."""

from typing import Any

import keras

from keras_fas.layers import common
from keras_fas.layers.common import Shape, Tensor
from keras_fas.layers.composite import Composite
from keras_fas.layers.inverted_residual import InvertedResidual
from keras_fas.layers.spatial_attention import SpatialAttention


@common.register
class RSBlock(Composite, keras.Layer):
    """One IR1, `num_units - 1` IR2s and spatial attention. Halves the height and width, rounding up.

    Args:
        filters: Output channels.
        num_units: Inverted residuals.
        expansion: Of each `InvertedResidual`.
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        `(batch, height, width, channels)`.

    Output shape:
        `(batch, height / 2, width / 2, filters)`.

    Example:
        >>> RSBlock(16)(keras.Input((15, 15, 3))).shape
        (None, 8, 8, 16)
    """

    def __init__(self, filters: int, num_units: int = 2, expansion: int = 6, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        common.require_positive(filters=filters, num_units=num_units, expansion=expansion)
        self.filters, self.num_units, self.expansion = filters, num_units, expansion
        self.units = [InvertedResidual(filters, expansion, 1 if index else 2) for index in range(num_units)]
        self.attention = SpatialAttention()

    def build(self, input_shape: Shape) -> None:
        common.build_chain([*self.units, self.attention], input_shape)

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        return self.attention(common.chain(self.units, inputs, training=training))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return common.halved(input_shape, self.filters)

    def get_config(self) -> dict[str, Any]:
        own = {"filters": self.filters, "num_units": self.num_units, "expansion": self.expansion}
        return super().get_config() | own
