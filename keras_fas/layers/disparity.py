"""SLNet's disparity layer."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_fas.layers.common import Tensor, filter_each, register, run_length
from keras_fas.layers.pair import PairLayer

OPERATIONS = ("ad", "sd", "fm", "apd")
_SLOPE, _SMOOTH = np.array([1.0, 0, -1]), np.array([1.0, 2, 1])
_GRADIENTS = {"vertical": (_SLOPE, _SMOOTH), "horizontal": (_SMOOTH, _SLOPE)}  # Sobel's factors, down and across


def _sobel(maps: Tensor, down: np.ndarray, across: np.ndarray) -> Tensor:
    """In two passes, the second on up to 8 pixels at a time: runtimes are slow at filtering few channels."""
    _, height, width, channels = ops.shape(maps)
    run = run_length(width, 8)
    runs = ops.reshape(filter_each(maps, across[None]), (-1, height, width // run, run * channels))
    return ops.reshape(filter_each(runs, down[:, None]), (-1, height, width, channels))


class _PairedConvolution(keras.layers.Conv2D):
    """Gives two neighbouring pixels in each step where it can: eight filters fill only half of a vector register."""

    def call(self, inputs: Tensor) -> Tensor:
        if self.filters > 8 or self.strides != (1, 1) or run_length(inputs.shape[2], 2) == 1:
            return super().call(inputs)
        kernel = ops.concatenate(
            [ops.pad(self.kernel, [(0, 0), side, (0, 0), (0, 0)]) for side in ((0, 1), (1, 0))], -1
        )
        pairs = ops.conv(inputs, kernel, (1, 2), "same") + ops.tile(self.bias, [2])
        return ops.reshape(pairs, (-1, *ops.shape(inputs)[1:3], self.filters))


@register
class DisparityLayer(PairLayer):
    """Learns disparity maps from a `[left, right]` pair of registered views (SLNet, Eq. 6 to 10).

    One shared convolution gives features Fl and Fr. The output is the sigmoid of `combine(Fl, Fr)`.

    Args:
        filters: Feature maps for each view.
        operation: `"ad"` for |Fr - Fl|, `"sd"` for its square, `"fm"` for Fr * Fl, or `"apd"` for
            (Fr - Fl) / (|Sobel(Fl)| + 0.5). A list concatenates several.
        gradient: Direction of the Sobel derivative: `"vertical"` as in the paper, or `"horizontal"`.
        kernel_size: Of the shared convolution.
        strides: Of the shared convolution.
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        `[left, right]`, each `(batch, height, width, channels)`.

    Output shape:
        `(batch, height / strides, width / strides, filters * number of operations)`, rounding up.

    Example:
        >>> left, right = keras.Input((16, 16, 3)), keras.Input((16, 16, 3))
        >>> DisparityLayer(4, ["ad", "apd"])([left, right]).shape
        (None, 16, 16, 8)
    """

    def __init__(
        self,
        filters: int = 8,
        operation: str | Sequence[str] = "apd",
        gradient: str = "vertical",
        kernel_size: int = 3,
        strides: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(filters, kernel_size, strides, **kwargs)
        self.operations = (operation,) if isinstance(operation, str) else tuple(operation)
        if not self.operations or not set(self.operations) <= set(OPERATIONS):
            raise ValueError(f"`operation` must be one or more of {OPERATIONS}. Received: operation={operation!r}")
        if gradient not in _GRADIENTS:
            raise ValueError(f"`gradient` must be one of {tuple(_GRADIENTS)}. Received: gradient={gradient!r}")
        self.gradient = gradient
        self.features = self.make_features()

    def make_features(self) -> keras.Layer:
        """The layer that both views share."""
        return _PairedConvolution(self.filters, self.kernel_size, self.strides, "same", name="features")

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        left, right = inputs
        return ops.sigmoid(self.combine(self.features(left), self.features(right)))

    def combine(self, left: Tensor, right: Tensor) -> Tensor:
        """From the two views' feature maps to the maps before the sigmoid. Override it for a new disparity."""
        difference = right - left
        formulas = {
            "ad": lambda: ops.abs(difference),
            "sd": lambda: difference * difference,
            "fm": lambda: right * left,
            "apd": lambda: difference / (ops.abs(_sobel(left, *_GRADIENTS[self.gradient])) + 0.5),
        }
        return ops.concatenate([formulas[name]() for name in self.operations], -1)

    def get_config(self) -> dict[str, Any]:
        operation = self.operations[0] if len(self.operations) == 1 else list(self.operations)
        return super().get_config() | {"operation": operation, "gradient": self.gradient}
