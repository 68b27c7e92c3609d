"""Our small stereo network."""

from collections.abc import Sequence
from typing import Any, Self

from keras import layers

from keras_fas.faces.framing import MOBILE_MARGIN
from keras_fas.io.streams import STEREO
from keras_fas.layers import Matcher, ParallaxLayer, Standardization
from keras_fas.layers.common import full_precision, register
from keras_fas.models.base import LivenessModel, convolve, raw_inputs, scaled


@register
class SLNetMobile(LivenessModel):
    """Parallax maps from two views registered by a homography, then convolutions and RS blocks.

    Args:
        input_size: Side of the crops.
        width: Scales the channels of the trunk.
        operation: `"parallax"` for `ParallaxLayer`, or any of `DisparityLayer`'s. A subclass that sets
            `disparity_layer` always gets that layer.
        parallax_filters: Of the `ParallaxLayer`.
        num_blocks: RS blocks. With 1, plain convolutions do the first halving; 2 is smaller, but learns more slowly.
        veto: Give the lower of two scores. The pretrained model's second asks only whether the views show one person.
        matcher: Add a `Matcher`'s features to the trunk's.
        guided: Show the matcher the maps that enter the last RS block.
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        `{"left": ..., "right": ...}`, each `(batch, input_size, input_size, 3)`, RGB from 0 to 255.

    Output shape:
        `(batch, 1)`: a logit, higher for live.

    Example:
        >>> model = SLNetMobile(width=0.5)
        >>> model.input["left"].shape, model.output.shape
        ((None, 64, 64, 3), (None, 1))
    """

    architecture = "slnet-mobile"
    margin = MOBILE_MARGIN
    registration = "homography"

    def __init__(
        self, input_size: int = 64, width: float = 1.0, operation: str | Sequence[str] = "parallax",
        parallax_filters: int = 8, num_blocks: int = 1, veto: bool = False, matcher: bool = False,
        guided: bool = False, **kwargs: Any,
    ) -> None:  # fmt: skip
        if num_blocks not in (1, 2):
            raise ValueError(f"`num_blocks` must be 1 or 2. Received: num_blocks={num_blocks!r}")
        inputs = raw_inputs(STEREO, input_size)
        views = [Standardization(grey=True, dtype=full_precision())(crop) for crop in inputs.values()]
        if operation == "parallax" and self.disparity_layer is LivenessModel.disparity_layer:
            maps = ParallaxLayer(parallax_filters, name="disparity")(views)
        else:
            paper_operation = "apd" if operation == "parallax" else operation
            maps = self.disparity_layer(8, paper_operation, "horizontal", 4, 2, name="disparity")(views)
            maps = convolve(maps, scaled(16, width), strides=2)
        if num_blocks == 1:
            maps = convolve(convolve(maps, scaled(32, width)), scaled(48, width), strides=2)
            guide = layers.Add()([maps, convolve(maps, scaled(48, width))])
            maps = self.rs_block(scaled(64, width), 2, 2)(guide)
        else:
            maps = convolve(convolve(maps, scaled(24, width)), scaled(24, width))
            guide = self.rs_block(scaled(32, width), 2, 2)(maps)
            maps = self.rs_block(scaled(48, width), 2, 2)(guide)
        features = layers.GlobalAveragePooling2D()(convolve(maps, scaled(64, width), 1))
        if matcher:
            seen = [*inputs.values(), guide] if guided else [*inputs.values()]
            features = layers.Concatenate()([features, Matcher(name="matcher")(seen)])
        arguments = {
            "input_size": input_size, "width": width, "operation": operation, "parallax_filters": parallax_filters,
            "num_blocks": num_blocks, "veto": veto, "matcher": matcher, "guided": guided,
        }  # fmt: skip
        super().__init__(inputs, features, arguments, veto=veto, **kwargs)

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        """A stored model that names neither of these arguments has these values."""
        return super().from_config({"parallax_filters": 4, "num_blocks": 2} | config)
