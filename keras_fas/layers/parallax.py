"""A disparity layer that solves for parallax."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from keras_fas.layers.common import Shape, Tensor, full_precision, register, without_unused
from keras_fas.layers.pair import PairLayer


def _band_passes(shape: tuple[int, ...], dtype: str | None = None) -> Tensor:
    """Differences of Gaussians, fine and coarse in turn. The second half is shifted by one pixel each way."""
    size, _, channels, filters = shape
    rows, columns = np.mgrid[:size, :size] - (size - 1) / 2
    kernels = []
    for index in range(filters):
        offset, sigma = (-0.5 if index < filters // 2 else 0.5), (0.5, 0.9)[index % 2]
        inner, outer = (
            np.exp(-((rows - offset) ** 2 + (columns - offset) ** 2) / (2 * s * s)) for s in (sigma, 2.2 * sigma + 0.3)
        )
        kernels.append(4 * (inner / inner.sum() - outer / outer.sum()) / channels)
    return ops.convert_to_tensor(np.tile(np.stack(kernels, -1)[:, :, None], (1, 1, channels, 1)), dtype or "float32")


class _Filters(keras.Layer):
    """A strided convolution that also gives its output's derivatives. It computes in its input's dtype."""

    def __init__(self, filters: int, kernel_size: int, strides: int, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.filters, self.kernel_size, self.strides = filters, kernel_size, strides

    def build(self, input_shape: Shape) -> None:
        shape = (self.kernel_size, self.kernel_size, input_shape[-1], self.filters)
        self.kernel = self.add_weight(shape=shape, initializer=_band_passes, autocast=False, name="kernel")

    def call(self, inputs: Tensor, along: int | None = None) -> Tensor:
        """With `along`, the central difference: down for 0, across for 1."""
        kernel = ops.cast(self.kernel, inputs.dtype)
        if along is not None:
            later, earlier = ([sides if axis == along else (0, 0) for axis in range(4)] for sides in ((2, 0), (0, 2)))
            kernel = (ops.pad(kernel, later) - ops.pad(kernel, earlier)) / 2
        return ops.conv(inputs, kernel, self.strides, "same")


@register
class ParallaxLayer(PairLayer):
    """SLNet's approximate disparity, solved by least squares in small windows, for any direction of baseline.

    The shifts are turned so that the middle of the face moves forwards, and scaled to unit size, which
    makes them independent of the rig. The output has five groups of `filters / 2` maps: shift along
    the baseline, shift across it, mismatch, texture and features.

    It computes in at least float32, from uncast inputs, under any dtype policy.

    Args:
        filters: Learned band-pass filters, an even number.
        kernel_size: Of the filters.
        strides: Of the filters.
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        `[left, right]`, each `(batch, height, width, channels)`.

    Output shape:
        `(batch, height / (2 * strides), width / (2 * strides), 5 * filters / 2)`, rounding up.

    Example:
        >>> left, right = keras.Input((64, 64, 1)), keras.Input((64, 64, 1))
        >>> ParallaxLayer(4)([left, right]).shape
        (None, 16, 16, 10)
    """

    def __init__(self, filters: int = 4, kernel_size: int = 4, strides: int = 2, **kwargs: Any) -> None:
        if filters % 2:
            raise ValueError(f"`filters` must be even, as they work in pairs. Received: filters={filters}")
        super().__init__(filters, kernel_size, strides, **kwargs)
        self.autocast = False  # half precision would lose the views' small difference, and the squares of shifts
        self.features = self.make_features()

    def make_features(self) -> keras.Layer:
        return _Filters(self.filters, self.kernel_size, self.strides, name="features")

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        left, right = (ops.cast(view, full_precision(self.compute_dtype)) for view in inputs)
        return ops.cast(ops.sigmoid(self.combine(left, right)), self.compute_dtype)

    def combine(self, left: Tensor, right: Tensor) -> Tensor:
        """Takes the views themselves: the filters are linear, so one pass over their sum or difference serves both."""
        both = right + left
        change, across, down = self.features(right - left), self.features(both, along=1), self.features(both, along=0)
        u, v = _windows(change * across, 1 / 4), _windows(change * down, 1 / 4)
        mismatch, texture = _windows(change * change, 1 / 2), _windows(across * across + down * down, 1 / 8)
        features = _windows(self.features(both), 1 / 2)
        weight = 1 / (texture + 0.5 * mismatch + 0.003)
        strengths = 2 * ops.sqrt(ops.concatenate([mismatch * weight, texture], -1) + 1e-4)
        return ops.concatenate([_along_baseline(u * weight, v * weight), strengths, features], -1)

    def strength(self, maps: np.ndarray) -> np.ndarray:
        return 0.5 + 1.5 * (maps[..., : self.filters // 2].mean(-1) - 0.5)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return super().from_config(without_unused(config, operation="apd", gradient="vertical"))


def _windows(maps: Tensor, gain: float) -> Tensor:
    """Means over windows of 3×3, with each map of the first half added to its partner in the second."""
    pairs = gain * np.tile(np.eye(maps.shape[-1] // 2), (2, 1))[None, None]
    return ops.conv(ops.average_pool(maps, 3, 2, "same"), ops.convert_to_tensor(pairs, maps.dtype))


def _positions(count: int | Tensor, dtype: str) -> Tensor:
    """Evenly from -0.5 to 0.5."""
    steps = ops.cast(ops.arange(count, dtype="int32"), dtype)
    return steps / ops.maximum(ops.max(steps), 1) - 0.5


def _along_baseline(u: Tensor, v: Tensor) -> Tensor:
    rows, columns = (_positions(side, u.dtype) for side in ops.shape(u)[1:3])
    squares = (rows * rows)[None, :, None, None] + (columns * columns)[None, None, :, None]
    middle, wide = (ops.exp(-squares / spread) for spread in (0.035, 0.22))
    bump = middle / ops.mean(middle) - wide / ops.mean(wide)
    x, y = (ops.stop_gradient(ops.mean(shift * bump, (1, 2, 3), keepdims=True)) for shift in (u, v))
    scale = ops.rsqrt(x * x + y * y + 1e-7) * ops.rsqrt(ops.mean(u * u + v * v, (1, 2, 3), keepdims=True) + 1e-4)
    x, y = x * scale, y * scale
    return ops.concatenate([u * x + v * y, v * x - u * y], -1)
