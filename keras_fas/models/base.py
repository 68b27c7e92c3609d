"""What every model shares."""

from collections.abc import Sequence
from typing import Any, Self

import keras

from keras_fas import pretrained
from keras_fas.inference.spec import ModelSpec, parse_spec, read_model_file
from keras_fas.io.streams import CHANNELS, MULTIMODAL
from keras_fas.layers import DisparityLayer, LowestScore, MetricRelief, RSBlock, Standardization
from keras_fas.layers.common import Tensor, chain, every_layer, full_precision, rectified
from keras_fas.layers.composite import Composite, default_dtype
from keras_fas.utils.errors import unknown

_DEFAULTS = {"dtype": "float32", "trainable": True, "frozen": []}


class LivenessModel(Composite, keras.Model):
    """A functional model that is saved as its constructor's arguments.

    A subclass swaps a layer by setting `disparity_layer` or `rs_block` to a class of its own.

    Attributes:
        spec: How its crops are cut, and its threshold; None until it has been trained by `kfas train`.

    Example:
        >>> model = LivenessModel.from_preset("multimodal")
        >>> model.spec.streams, model.output.shape
        (('rgb', 'depth', 'ir'), (None, 1))
    """

    architecture = "custom"  # its name for `kfas train --arch`
    spec: ModelSpec | None = None
    disparity_layer: type[keras.Layer] = DisparityLayer
    rs_block: type[RSBlock] = RSBlock
    margin = 1.0  # side of the crop over the side of the face box
    registration = "translation"

    def __init__(
        self, inputs: dict[str, Tensor], features: Tensor, arguments: dict[str, Any],
        name: str | None = None, veto: bool = False, dtype: str | keras.DTypePolicy | None = None,
        trainable: bool = True,
    ) -> None:  # fmt: skip
        kind, units = (LowestScore, 2) if veto else (keras.layers.Dense, 1)
        score = kind(units, dtype=full_precision(), name="score")(features)
        super().__init__(inputs=inputs, outputs=score, name=name, dtype=dtype, trainable=trainable)
        self.arguments = arguments

    @classmethod
    def from_preset(cls, name: str) -> "LivenessModel":
        """The pretrained `"stereo"` or `"multimodal"` model, ready to be fine-tuned.

        It learns from its last RS block on, since at Keras's default rates the layers before that forget within a
        few steps. Its batch normalisation is frozen too, and so are the layers that its fine-tuning settings name.
        """
        if name not in pretrained.NAMES:
            raise unknown("preset", name, pretrained.NAMES)
        model = keras.saving.load_model(path := pretrained.FOLDER / f"{name}.keras", compile=False)
        model.spec, frozen = read_model_file(path)[1], pretrained.tuning(name)["freeze"]
        early = model.layers[: max(place for place, layer in enumerate(model.layers) if isinstance(layer, RSBlock))]
        for layer in every_layer(model):
            if layer in early or layer.name in frozen or isinstance(layer, keras.layers.BatchNormalization):
                layer.trainable = False
        return model

    def get_config(self) -> dict[str, Any]:
        """`frozen` has the places of the inner layers that are not trainable, since their names differ each time."""
        frozen = [place for place, layer in enumerate(every_layer(self)) if self.trainable and not layer.trainable]
        own = {"name": self.name, "dtype": self.dtype_policy.name, "trainable": self.trainable, "frozen": frozen}
        changed = {key: value for key, value in own.items() if value != _DEFAULTS.get(key)}
        return self.arguments | changed | {"spec": self.spec and self.spec.model_dump(mode="json")}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        arguments = dict(config)
        spec, frozen = arguments.pop("spec", None), set(arguments.pop("frozen", ()))
        with default_dtype("float32"):
            model = cls(**arguments)
        model.spec = spec and parse_spec(spec, f"The model {model.name}")
        for place, layer in enumerate(every_layer(model)):
            if place in frozen:
                layer.trainable = False
        return model


def raw_inputs(streams: Sequence[str], size: int) -> dict[str, Tensor]:
    if not isinstance(size, int) or not 16 <= size <= 1024:
        raise ValueError(f"`input_size` must be an integer from 16 to 1024. Received: input_size={size!r}")
    return {name: keras.Input((size, size, CHANNELS[name]), name=name) for name in dict.fromkeys(streams)}


def scaled(filters: int, width: float) -> int:
    if not 0 < width <= 8:
        raise ValueError(f"`width` must be above 0 and at most 8. Received: width={width!r}")
    return max(round(filters * width), 2)


def convolve(maps: Tensor, filters: int, size: int = 3, strides: int = 1, ceiling: float | None = 6.0) -> Tensor:
    return chain(rectified(filters, size, strides, ceiling), maps)


def check_modalities(modalities: Sequence[str], depth_kind: str) -> None:
    if not modalities or not set(modalities) <= set(MULTIMODAL):
        raise ValueError(f"`modalities` must be one or more of {MULTIMODAL}. Received: modalities={modalities!r}")
    if depth_kind not in ("metric", "relative"):
        raise ValueError(f"`depth_kind` must be 'metric' or 'relative'. Received: depth_kind={depth_kind!r}")


def normalise(stream: str, crop: Tensor, depth_kind: str = "relative") -> Tensor:
    """The papers' division by 255, where the stream is sure to have 8 bits."""
    if stream == "ir":
        return Standardization()(crop)
    if stream == "depth" and depth_kind == "metric":
        return MetricRelief()(crop)
    return keras.layers.Rescaling(1 / 255, dtype=full_precision())(crop)
