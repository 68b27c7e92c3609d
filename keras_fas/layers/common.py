"""Pieces that several layers share."""

import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

Tensor = Any
Shape = Sequence[int | None]

register = keras.saving.register_keras_serializable(package="keras_fas")


def require_positive(**arguments: int) -> None:
    for name, value in arguments.items():
        if not isinstance(value, int) or value < 1:
            raise ValueError(f"`{name}` must be a positive integer. Received: {name}={value!r}")


def without_unused(config: dict[str, Any], **defaults: Any) -> dict[str, Any]:
    """A stored config, less the arguments that never had an effect."""
    if chosen := {name: config[name] for name, value in defaults.items() if config.get(name, value) != value}:
        warnings.warn(f"{config.get('name')} was stored with {chosen}, which it does not use.", stacklevel=2)
    return {name: value for name, value in config.items() if name not in defaults}


def full_precision(dtype: str | None = None) -> str:
    """`dtype`, by default that of new layers, but at least float32."""
    return keras.backend.result_type(dtype or keras.config.dtype_policy().compute_dtype, "float32")


def run_length(width: int | Tensor, most: int) -> int:
    """How many neighbouring pixels can be taken at a time: one, if the width is not known ahead."""
    return math.gcd(width, most) if isinstance(width, int) else 1


def channels_of(shape: Shape) -> int:
    if len(shape) != 4 or shape[-1] is None:
        raise ValueError(f"Expected feature maps of shape (batch, height, width, channels). Received: {shape}")
    return shape[-1]


def halved(shape: Shape, channels: int) -> tuple[int | None, ...]:
    return (shape[0], *(side and (side + 1) // 2 for side in shape[1:3]), channels)


def convolution(filters: int, size: int = 1, strides: int = 1) -> keras.Layer:
    """A convolution for use before batch normalisation, so without a bias."""
    return keras.layers.Conv2D(filters, size, strides, "same", use_bias=False, kernel_initializer="he_normal")


def depthwise(strides: int) -> keras.Layer:
    return keras.layers.DepthwiseConv2D(3, strides, "same", use_bias=False, depthwise_initializer="he_normal")


def normalization() -> keras.Layer:
    """With Keras's own momentum of 0.99, a short run ends before the moving statistics settle."""
    return keras.layers.BatchNormalization(momentum=0.9, epsilon=1e-5)


def rectified(filters: int, size: int = 1, strides: int = 1, ceiling: float | None = 6.0) -> list[keras.Layer]:
    """Convolution, batch normalisation and ReLU."""
    return [convolution(filters, size, strides), normalization(), keras.layers.ReLU(ceiling)]


def chain(layers: Sequence[keras.Layer], inputs: Tensor, **kwargs: Any) -> Tensor:
    for layer in layers:
        inputs = layer(inputs, **kwargs)
    return inputs


def build_chain(layers: Sequence[keras.Layer], shape: Shape) -> Shape:
    for layer in layers:
        layer.build(shape)
        shape = layer.compute_output_shape(shape)
    return shape


def filter_each(maps: Tensor, kernel: np.ndarray, strides: int = 1) -> Tensor:
    """Apply one fixed kernel to every channel, padding with zeros."""
    stacked = np.tile(kernel[:, :, None, None], (1, 1, maps.shape[-1], 1))
    return ops.depthwise_conv(maps, ops.convert_to_tensor(stacked, maps.dtype), strides, "same")


def every_layer(layer: Any) -> Iterator[keras.Layer]:
    """The layer and those nested in it, found through their attributes."""
    seen, pending = set(), [layer]
    while pending:
        if id(current := pending.pop()) not in seen:
            seen.add(id(current))
            yield current
            held = current.layers if isinstance(current, keras.Model) else list(vars(current).values())
            for value in held:
                pending += [
                    one
                    for one in (value if isinstance(value, list | tuple) else [value])
                    if isinstance(one, keras.Layer)
                ]
