"""MSFA: multimodal middle and shallow feature aggregation."""

from collections.abc import Sequence
from typing import Any

from keras import layers

from keras_fas.io.streams import MULTIMODAL
from keras_fas.layers import ShallowShortcut
from keras_fas.layers.common import register
from keras_fas.models.base import LivenessModel, check_modalities, convolve, normalise, raw_inputs, scaled

_FILTERS = (16, 32, 128, 512)  # reconstructed from the paper's totals; see docs/reproduction.md
_EXPANSIONS = (1, 6, 4, 1)


@register
class MSFA(LivenessModel):
    """One branch of three RS blocks for each modality, fused in a fourth.

    Args:
        input_size: Side of the crops. From 224 up, the first convolution has stride 2.
        width: Scales all channels.
        modalities: One branch each. A name may repeat, as in the paper's `("rgb", "rgb", "rgb")`.
        shortcut: Whether RS Block 1's features join RS Block 3's.
        num_units: Inverted residuals in each of the four blocks.
        depth_kind: `"relative"` for 8-bit depth as in CASIA-SURF, or `"metric"` for millimetres.
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        Raw crops by the names in `modalities`: `(batch, input_size, input_size, 3)` for `rgb`, and one channel
        for `depth` and `ir`.

    Output shape:
        `(batch, 1)`: a logit, higher for live.

    Example:
        >>> model = MSFA(32, width=0.25, modalities=["ir"], num_units=(1, 1, 1, 1))
        >>> model.input["ir"].shape, model.output.shape
        ((None, 32, 32, 1), (None, 1))
    """

    architecture = "msfa"

    def __init__(
        self, input_size: int = 112, width: float = 1.0, modalities: Sequence[str] = MULTIMODAL,
        shortcut: bool = True, num_units: Sequence[int] = (3, 2, 3, 2), depth_kind: str = "relative", **kwargs: Any,
    ) -> None:  # fmt: skip
        check_modalities(modalities, depth_kind)
        if len(num_units) != 4:
            raise ValueError(f"`num_units` needs one number for each of 4 blocks. Received: num_units={num_units!r}")
        blocks = list(zip((scaled(filters, width) for filters in _FILTERS), num_units, _EXPANSIONS, strict=True))
        inputs, branches = raw_inputs(modalities, input_size), []
        for stream in modalities:
            maps = normalise(stream, inputs[stream], depth_kind)
            shallow = self.rs_block(*blocks[0])(convolve(maps, scaled(32, width), strides=1 + (input_size >= 224)))
            middle = self.rs_block(*blocks[2])(self.rs_block(*blocks[1])(shallow))
            branches.append(ShallowShortcut()([shallow, middle]) if shortcut else middle)
        fused = self.rs_block(*blocks[3])(layers.Concatenate()(branches))
        arguments = {
            "input_size": input_size, "width": width, "modalities": list(modalities), "shortcut": shortcut,
            "num_units": list(num_units), "depth_kind": depth_kind,
        }  # fmt: skip
        super().__init__(inputs, layers.GlobalAveragePooling2D()(fused), arguments, **kwargs)
