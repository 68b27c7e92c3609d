"""SLNet (Rehman, Po and Liu, 2020), Table 1."""

from collections.abc import Sequence
from typing import Any

from keras import layers

from keras_fas.io.streams import STEREO
from keras_fas.layers.common import Tensor, register
from keras_fas.models.base import LivenessModel, convolve, normalise, raw_inputs, scaled


@register
class SLNet(LivenessModel):
    """Stereo liveness from learned disparity maps. It is fully convolutional.

    Args:
        input_size: Side of the crops.
        width: Scales the channels of the trunk.
        operation: The disparity, as in `DisparityLayer`.
        disparity_filters: Feature maps for each view.
        gradient: The direction of APD's derivative.
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        `{"left": ..., "right": ...}`, each `(batch, input_size, input_size, 3)`, RGB from 0 to 255.

    Output shape:
        `(batch, 1)`: a logit, higher for live.

    Example:
        >>> model = SLNet(32, width=0.25, operation="sd")
        >>> model.input["left"].shape, model.output.shape
        ((None, 32, 32, 3), (None, 1))
    """

    architecture = "slnet"

    def __init__(
        self, input_size: int = 120, width: float = 1.0, operation: str | Sequence[str] = "apd",
        disparity_filters: int = 8, gradient: str = "vertical", **kwargs: Any,
    ) -> None:  # fmt: skip
        inputs = raw_inputs(STEREO, input_size)
        left, right = (normalise(name, crop) for name, crop in inputs.items())
        maps = self.disparity_layer(disparity_filters, operation, gradient, name="disparity")([left, right])
        stages = [layers.Concatenate()([maps, _convolve(maps, scaled(16, width))])]
        for filters, count in ((32, 2), (64, 3), (128, 3), (256, 3)):
            chained = [layers.Dropout(0.2)(layers.MaxPooling2D(2)(stages[-1]))]
            for _ in range(count):
                chained.append(_convolve(chained[-1], scaled(filters, width)))
            stages.append(layers.Concatenate()(chained[1:]))
        summaries = [layers.GlobalAveragePooling2D()(_convolve(stage, 2, size=1)) for stage in stages]
        arguments = {
            "input_size": input_size, "width": width, "operation": operation,
            "disparity_filters": disparity_filters, "gradient": gradient,
        }  # fmt: skip
        super().__init__(inputs, layers.Concatenate()(summaries), arguments, **kwargs)


def _convolve(maps: Tensor, filters: int, size: int = 3) -> Tensor:
    return convolve(maps, filters, size, ceiling=None)
