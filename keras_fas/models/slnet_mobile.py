"""Our small stereo network."""

from collections.abc import Sequence
from typing import Any

from keras import layers

from keras_fas.faces.framing import MOBILE_MARGIN
from keras_fas.layers import ParallaxLayer, Standardization
from keras_fas.layers.common import register
from keras_fas.models.base import LivenessModel, convolve, raw_inputs, scaled
from keras_fas.streams import STEREO


@register
class SLNetMobile(LivenessModel):
    """Parallax maps from two views registered by a homography, then RS blocks.

    Args:
        input_size: Side of the crops.
        width: Scales the channels of the trunk.
        operation: `"parallax"` for `ParallaxLayer`, or any of `DisparityLayer`'s. A subclass that sets
            `disparity_layer` always gets that layer.
    """

    margin = MOBILE_MARGIN
    registration = "homography"

    def __init__(
        self,
        input_size: int = 64,
        width: float = 1.0,
        operation: str | Sequence[str] = "parallax",
        **kwargs: Any,
    ) -> None:
        inputs = raw_inputs(STEREO, input_size)
        views = [Standardization(grey=True)(crop) for crop in inputs.values()]
        if operation == "parallax" and self.disparity_layer is LivenessModel.disparity_layer:
            maps = ParallaxLayer(name="disparity")(views)
        else:
            paper_operation = "apd" if operation == "parallax" else operation
            maps = self.disparity_layer(8, paper_operation, "horizontal", 4, 2, name="disparity")(views)
            maps = convolve(maps, scaled(16, width), strides=2)
        maps = convolve(convolve(maps, scaled(24, width)), scaled(24, width))
        maps = self.rs_block(scaled(48, width), 2, 2)(self.rs_block(scaled(32, width), 2, 2)(maps))
        features = layers.GlobalAveragePooling2D()(convolve(maps, scaled(64, width), 1))
        super().__init__(inputs, features, {"input_size": input_size, "width": width, "operation": operation}, **kwargs)
