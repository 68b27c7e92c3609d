"""The settings that shape batches. They are part of a training recipe."""

from pydantic import BaseModel, ConfigDict, Field


class FeedSettings(BaseModel):
    """docs/training.md explains each key. A stored run that lacks a key was trained with the default here."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    seed: int = Field(default=0, ge=0, lt=2**31)
    batch_size: int = Field(default=64, ge=2)

    jitter_copies: int = Field(default=3, ge=0, le=32)
    flip: bool = True
    recolour: bool = True
    warp: float = Field(default=0.0, ge=0, le=1)
    drop_streams: float = Field(default=0.4, ge=0, le=1)
    swap_streams: float = Field(default=0.25, ge=0, le=1)
    clutter: float = Field(default=0.25, ge=0, le=1)
    unequal_colour: float = Field(default=0.0, ge=0, le=1)
    depth_jitter: float = Field(default=0.6, ge=0, le=1)
    mismatch: float = Field(default=0.0, ge=0, le=0.5)
    flatten: float = Field(default=0.0, ge=0, le=0.5)
