"""Our small multimodal network."""

from collections.abc import Sequence
from typing import Any

from keras import layers

from keras_fas.faces.framing import MOBILE_MARGIN
from keras_fas.io.streams import MULTIMODAL
from keras_fas.layers import Standardization
from keras_fas.layers.common import register
from keras_fas.models.base import LivenessModel, check_modalities, convolve, normalise, raw_inputs, scaled


@register
class MSFAMobile(LivenessModel):
    """RS blocks on depth. Colour and infrared join, at a quarter of the resolution, after the first block.

    Args:
        input_size: Side of the crops.
        width: Scales all channels.
        modalities: The streams. Without depth, the first of them takes its place.
        depth_kind: `"metric"` for millimetres, or `"relative"` for 8-bit depth.
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        Raw crops by the names in `modalities`: `(batch, input_size, input_size, 3)` for `rgb`, and one channel
        for `depth` and `ir`.

    Output shape:
        `(batch, 1)`: a logit, higher for live.

    Example:
        >>> model = MSFAMobile(modalities=["depth", "ir"])
        >>> model.input["depth"].shape, model.output.shape
        ((None, 48, 48, 1), (None, 1))
    """

    architecture = "msfa-mobile"
    margin = MOBILE_MARGIN

    def __init__(
        self, input_size: int = 48, width: float = 1.0, modalities: Sequence[str] = MULTIMODAL,
        depth_kind: str = "metric", **kwargs: Any,
    ) -> None:  # fmt: skip
        check_modalities(modalities, depth_kind)
        inputs = raw_inputs(modalities, input_size)
        main = "depth" if "depth" in inputs else modalities[0]
        maps = convolve(normalise(main, inputs[main], depth_kind), scaled(16, width), strides=2)
        branches = [self.rs_block(scaled(24, width), 1, 2)(convolve(maps, scaled(16, width)))]
        branches += [
            convolve(Standardization()(crop), scaled(4, width), 4, 4) for name, crop in inputs.items() if name != main
        ]
        maps = self.rs_block(scaled(32, width), 2, 2)(layers.Concatenate()(branches))
        maps = convolve(self.rs_block(scaled(48, width), 2, 2)(maps), scaled(64, width), 1)
        arguments = {
            "input_size": input_size,
            "width": width,
            "modalities": list(modalities),
            "depth_kind": depth_kind,
        }
        super().__init__(inputs, layers.GlobalAveragePooling2D()(maps), arguments, **kwargs)
