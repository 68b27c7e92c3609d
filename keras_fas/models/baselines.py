"""Our stand-ins for the methods that the papers compare with. They are not those authors' models."""

from collections.abc import Sequence
from typing import Any, Self

import keras
from keras import layers, ops

from keras_fas.io.streams import MULTIMODAL
from keras_fas.layers.common import Tensor, convolution, normalization, register, without_unused
from keras_fas.models.base import LivenessModel, check_modalities, convolve, normalise, raw_inputs, scaled
from keras_fas.models.slnet import SLNet

_UNUSED = {"disparity_filters": 8, "operation": "apd", "gradient": "vertical"}  # SLNet's defaults


class _FixedInput(keras.Layer):
    """Takes the place of the disparity layer, and refuses the settings that it could not honour."""

    def __init__(self, filters: int, operation: str | Sequence[str], gradient: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if (given := dict(zip(_UNUSED, (filters, operation, gradient), strict=True))) != _UNUSED:
            raise ValueError(f"This model learns no disparity. Leave out its settings, or use SLNet. Received: {given}")


class _StackedPair(_FixedInput):
    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        return ops.concatenate(inputs, -1)


class _PixelDisparity(_FixedInput):
    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        return ops.abs(inputs[1] - inputs[0])


class _FixedSLNet(SLNet):
    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return super().from_config(without_unused(config, **_UNUSED))


@register
class SLNetStacked(_FixedSLNet):
    """SLNet's trunk on the two RGB views, stacked.

    Args:
        input_size: Side of the crops.
        width: Scales the channels of the trunk.
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        `{"left": ..., "right": ...}`, each `(batch, input_size, input_size, 3)`, RGB from 0 to 255.

    Output shape:
        `(batch, 1)`: a logit, higher for live.

    Example:
        >>> model = SLNetStacked(32, width=0.25)
        >>> model.input["left"].shape, model.output.shape
        ((None, 32, 32, 3), (None, 1))
    """

    architecture = "slnet-stacked"
    disparity_layer = _StackedPair


@register
class SLNetPixel(_FixedSLNet):
    """SLNet's trunk on the absolute difference of the views' pixels.

    Args:
        input_size: Side of the crops.
        width: Scales the channels of the trunk.
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        `{"left": ..., "right": ...}`, each `(batch, input_size, input_size, 3)`, RGB from 0 to 255.

    Output shape:
        `(batch, 1)`: a logit, higher for live.

    Example:
        >>> model = SLNetPixel(32, width=0.25)
        >>> model.input["left"].shape, model.output.shape
        ((None, 32, 32, 3), (None, 1))
    """

    architecture = "slnet-pixel"
    disparity_layer = _PixelDisparity


def _stage(maps: Tensor, filters: int, units: int, strides: int) -> Tensor:
    for stride in [strides] + [1] * (units - 1):
        residual = normalization()(convolution(filters, 3)(convolve(maps, filters, 3, stride, None)))
        if stride > 1 or maps.shape[-1] != filters:
            maps = normalization()(convolution(filters, 1, stride)(maps))
        maps = layers.ReLU()(maps + residual)
    return maps


def _squeeze_and_excite(maps: Tensor) -> Tensor:
    summary = layers.Dense(max(maps.shape[-1] // 16, 2), "relu")(layers.GlobalAveragePooling2D(keepdims=True)(maps))
    return maps * layers.Dense(maps.shape[-1], "sigmoid")(summary)


@register
class MLFAStyle(LivenessModel):
    """Three stages of ResNet-34 for each modality, aggregated at every level, then a shared fourth stage.

    Args:
        input_size: Side of the crops.
        width: Scales all channels.
        modalities: One branch each.
        depth_kind: `"relative"` for 8-bit depth, or `"metric"` for millimetres.
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        Raw crops by the names in `modalities`: `(batch, input_size, input_size, 3)` for `rgb`, and one channel
        for `depth` and `ir`.

    Output shape:
        `(batch, 1)`: a logit, higher for live.

    Example:
        >>> model = MLFAStyle(32, width=0.1, modalities=["rgb"])
        >>> model.input["rgb"].shape, model.output.shape
        ((None, 32, 32, 3), (None, 1))
    """

    architecture = "mlfa-style"

    def __init__(
        self, input_size: int = 112, width: float = 1.0, modalities: Sequence[str] = MULTIMODAL,
        depth_kind: str = "relative", **kwargs: Any,
    ) -> None:  # fmt: skip
        check_modalities(modalities, depth_kind)
        inputs = raw_inputs(modalities, input_size)
        fused: list[Tensor] = []
        branches = [
            convolve(normalise(name, inputs[name], depth_kind), scaled(64, width), 7, 2, None) for name in modalities
        ]
        for level, (filters, units) in enumerate(((64, 3), (128, 4), (256, 6))):
            filters = scaled(filters, width)
            branches = [_stage(maps, filters, units, 2 if level else 1) for maps in branches]
            joined = convolve(
                layers.Concatenate()([_squeeze_and_excite(maps) for maps in branches]), filters, 1, 1, None
            )
            fused.append(joined + convolve(fused[-1], filters, 3, 2, None) if fused else joined)
        features = layers.GlobalAveragePooling2D()(_stage(fused[-1], scaled(512, width), 3, 2))
        arguments = {
            "input_size": input_size,
            "width": width,
            "modalities": list(modalities),
            "depth_kind": depth_kind,
        }
        super().__init__(inputs, features, arguments, **kwargs)
