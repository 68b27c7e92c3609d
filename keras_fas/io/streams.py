"""The streams of a capture, and the one form in which the library holds each."""

from collections.abc import Collection, Mapping

import cv2
import numpy as np

from keras_fas.utils.errors import InputError

STEREO = ("left", "right")
MULTIMODAL = ("rgb", "depth", "ir")
STREAMS = STEREO + MULTIMODAL
CHANNELS = {"left": 3, "right": 3, "rgb": 3, "depth": 1, "ir": 1}
MAX_PIXELS = 64_000_000
DEPTH_UNITS = {"mm": 1.0, "cm": 10.0, "m": 1000.0}

Frames = Mapping[str, np.ndarray]


def kind_of(streams: Collection[str]) -> str:
    """`stereo` or `multimodal`, for a set of streams that makes one capture."""
    if set(streams) == set(STEREO):
        return "stereo"
    if streams and set(streams) <= set(MULTIMODAL):
        return "multimodal"
    given = ", ".join(streams) or "none"
    raise InputError(f"A capture needs both left and right, or any of rgb, depth and ir. Given: {given}.")


def reference_of(streams: Collection[str]) -> str:
    """The stream that `box` refers to."""
    return next(name for name in ("right", "rgb", "ir", "depth") if name in streams)


def stream_of_box(name: str, streams: Collection[str]) -> str:
    """The stream that an argument or column such as `box` or `depth_box` refers to."""
    return reference_of(streams) if name == "box" else name.removesuffix("_box")


def depth_kind_of(depth: np.ndarray) -> str:
    return "relative" if depth.dtype == np.uint8 else "metric"


def millimetres_per(unit: str | float) -> float:
    """Read a depth unit: mm, cm, m, or the number of millimetres in one step."""
    try:
        size = DEPTH_UNITS.get(str(unit).strip().lower()) or float(unit)
    except ValueError:
        size = 0
    if not 0 < size < np.inf:
        raise InputError(f"Unknown depth unit {unit!r}. Use mm, cm, m or the millimetres in one step, like 0.25.")
    return size


def standardise(stream: str, image: np.ndarray, depth_unit: str | float = "mm") -> np.ndarray:
    """Colour becomes uint8 RGB; IR uint8 or uint16; depth uint16 millimetres, or uint8 if it is relative."""
    image = np.asarray(image)
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or channels not in (1, 3, 4) or image.dtype.kind not in "uif" or not image.size:
        raise InputError(
            f"{stream} is not an image: shape {image.shape}, type {image.dtype}. Pass height × width (× channels)."
        )
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise InputError(f"{stream} has over {MAX_PIXELS:,} pixels. Shrink it first.")
    image = image.reshape(*image.shape[:2], channels)[..., :3]
    if stream == "depth":
        return _depth(image, millimetres_per(depth_unit))
    if image.dtype.kind == "f" and not np.isfinite(image).all():
        raise InputError(f"{stream} holds NaN or infinite values. Pass the camera's own pixels.")
    return _infrared(image) if stream == "ir" else _colour(image)


def _colour(image: np.ndarray) -> np.ndarray:
    if image.dtype != np.uint8:
        top = float(image.max())
        white = 1 if top <= 1 else max(2 ** int(top).bit_length() - 1, 255)
        image = np.clip(np.rint(image * (255 / white)), 0, 255).astype(np.uint8)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.shape[2] == 1 else image


def _infrared(image: np.ndarray) -> np.ndarray:
    grey = image[..., image.shape[2] // 2]
    if grey.dtype in (np.uint8, np.uint16):
        return grey
    return np.rint(np.maximum(grey, 0) * (60000 / max(float(grey.max()), 1e-9))).astype(np.uint16)


def _depth(image: np.ndarray, unit: float) -> np.ndarray:
    if image.shape[2] == 3 and np.ptp(image[::4, ::4], axis=2).mean() > 4:
        raise InputError("depth is a colour-mapped picture, not distances. Save the sensor's 16-bit values instead.")
    depth = image[..., 0]
    if depth.dtype == np.uint8 or (depth.dtype == np.uint16 and unit == 1):
        return depth
    scaled = np.nan_to_num(depth.astype(np.float32) * np.float32(unit), nan=0, posinf=0, neginf=0)
    return np.rint(np.clip(scaled, 0, 65535)).astype(np.uint16)
