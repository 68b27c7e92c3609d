"""What a model needs of its crops. This travels in the model's spec, so Kotlin reads the same values."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from keras_fas.io.streams import kind_of
from keras_fas.utils.errors import InputError

MOBILE_MARGIN = 1.15

Stream = Annotated[str, Field(pattern="^(left|right|rgb|depth|ir)$")]
Factor = Annotated[float, Field(ge=0.5, le=2)]
Registration = Literal["homography", "translation", "landmarks"]


class Limits(BaseModel):
    """Past any of these a capture is undecided. Stream checks look at the middle half of the crop."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    min_face: float = 32  # side of the box, in pixels
    min_inside: float = 0.7  # share of the box inside the frame
    min_contrast: float = 1.0  # standard deviation, in grey levels
    max_saturated: float = 0.85  # share of pixels at the top of their range
    max_roughness: float = 1.4  # mean squared step between neighbours over the variance; white noise gives 2
    min_valid_depth: float = 0.4  # share of depth pixels that are not holes
    min_distance: float = 100  # median depth, in millimetres
    max_distance: float = 4000
    max_depth_step: float = 30  # median step between neighbouring depths, in millimetres
    min_match: float = 0.5  # correlation of the registered views
    min_difference: float = 0.25  # mean difference of the views under the box, in grey levels


class SecondLook(BaseModel):
    """When a stereo capture is a close call, which is worth more time. Clear captures cost nothing more."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    match: float = 0.75  # views that correlate less are also searched and fitted by the middle of the face
    lowest: float = -3.0  # a score between this
    highest: float = 5.0  # and this gives way to the mean over several looks,
    margins: tuple[Factor, ...] = Field((), max_length=8)  # some cut from the frames anew, at these times the margin;
    colour_gap: float = 0.09  # and where the views' colours differ by more than this,
    colour_penalty: float = 0.0  # it loses up to this much


class Framing(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    streams: tuple[Stream, ...] = Field(min_length=1)
    required: tuple[Stream, ...]
    crop_size: int = Field(ge=16, le=1024)
    margin: float = Field(ge=0.5, le=4)
    registration: Registration | None = None
    depth_kind: Literal["metric", "relative"] | None = None
    limits: Limits = Limits()
    second_look: SecondLook | None = None

    @classmethod
    def for_looking(cls, streams: Collection[str]) -> "Framing":
        """The mobile models' view of these streams, for judging data before there is a model."""
        registration = "homography" if kind_of(streams) == "stereo" else None
        return cls.model_validate(
            {
                "streams": list(streams),
                "required": (),
                "crop_size": 64,
                "margin": MOBILE_MARGIN,
                "registration": registration,
            }
        )

    @property
    def kind(self) -> str:
        return kind_of(self.streams)

    def require_kind(self, streams: Collection[str]) -> None:
        if kind_of(streams) != self.kind:
            raise InputError(
                f"This is a {self.kind} model and takes {', '.join(self.streams)}, but the input has "
                f"{', '.join(streams)}. Use a {kind_of(streams)} model."
            )

    def require_depth_kind(self, kind: str) -> None:
        names = {"metric": "metric depth (16-bit millimetres)", "relative": "relative depth (8-bit)"}
        if self.depth_kind not in (None, kind):
            raise InputError(
                f"The model was trained on {names[str(self.depth_kind)]}, but this is {names[kind]}. "
                "Supply that kind of depth, or train a model on yours."
            )
