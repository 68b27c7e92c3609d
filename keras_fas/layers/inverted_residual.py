"""MSFA's two inverted residuals."""

from typing import Any

import keras
import numpy as np

from keras_fas.layers import common
from keras_fas.layers.common import Shape, Tensor, convolution, normalization
from keras_fas.layers.composite import Composite


@common.register
class InvertedResidual(Composite, keras.Layer):
    """Expand, filter depthwise and project linearly, added to a skip path.

    Args:
        filters: Output channels. With `strides=1` they must equal the input's.
        expansion: Width of the depthwise convolution over the input's. At 1 nothing is expanded.
        strides: 2 gives IR1, whose skip path is a 2x2 average, batch normalisation and a 1x1 convolution.
            1 gives IR2, whose skip path is the input.
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        `(batch, height, width, channels)`.

    Output shape:
        `(batch, height / strides, width / strides, filters)`, rounding up.

    Example:
        >>> InvertedResidual(16, strides=2)(keras.Input((15, 15, 8))).shape
        (None, 8, 8, 16)
    """

    def __init__(self, filters: int, expansion: int = 6, strides: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        common.require_positive(filters=filters, expansion=expansion)
        if strides not in (1, 2):
            raise ValueError(f"`strides` must be 1 (IR2) or 2 (IR1). Received: strides={strides!r}")
        self.filters, self.expansion, self.strides = filters, expansion, strides

    def build(self, input_shape: Shape) -> None:
        channels = common.channels_of(input_shape)
        if self.strides == 1 and channels != self.filters:
            raise ValueError(
                f"With strides=1 the input is added to the output, so it needs {self.filters} channels. "
                f"Received {channels}: set filters={channels}, or use strides=2."
            )
        expand = common.rectified(channels * self.expansion) if self.expansion > 1 else []
        filtering = [common.depthwise(self.strides), normalization(), keras.layers.ReLU(6.0)]
        self.residual = [*expand, *filtering, convolution(self.filters), normalization()]
        self.skip = [normalization(), convolution(self.filters)] if self.strides == 2 else []
        common.build_chain(self.residual, input_shape)
        common.build_chain(self.skip, common.halved(input_shape, channels))

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        # XNNPACK has no int8 average pooling, but it does have this, and folds the normalisation into it.
        skip = common.filter_each(inputs, np.full((2, 2), 0.25), 2) if self.strides == 2 else inputs
        return common.chain(self.residual, inputs, training=training) + common.chain(self.skip, skip, training=training)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return common.halved(input_shape, self.filters) if self.strides == 2 else input_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "filters": self.filters,
            "expansion": self.expansion,
            "strides": self.strides,
        }
