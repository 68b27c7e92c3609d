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
# Depth whose unit has been applied. Unlike a subclass, a type's note survives `np.array` and `np.ascontiguousarray`.
MILLIMETRES = np.dtype(np.uint16, metadata={"unit": "mm"})
_HOLE = 65535  # as some SDKs mark one

Frames = Mapping[str, np.ndarray]
Moment = tuple[float, dict[str, np.ndarray]]  # seconds, and each stream's frame then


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
        raise InputError(f"Unknown depth unit {unit!r}. Give --depth-unit mm, cm, m or the millimetres in one step.")
    return size


def standardise(stream: str, image: np.ndarray, depth_unit: str | float | None = "mm") -> np.ndarray:
    """Colour becomes uint8 RGB; IR uint8 or uint16; depth uint16 millimetres, or uint8 if it is relative.

    With no `depth_unit`, depth keeps its own, as float32 if uint16 cannot hold it. A hole is always 0.
    """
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
        return _depth(image, None if depth_unit is None else millimetres_per(depth_unit))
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


@np.errstate(over="ignore", invalid="ignore")
def _depth(image: np.ndarray, unit: float | None) -> np.ndarray:
    if image.shape[2] == 3 and np.ptp(image[::4, ::4], axis=2).mean() > 4:
        raise InputError("depth is a colour-mapped picture, not distances. Save the sensor's 16-bit values instead.")
    depth, integers = image[..., 0], image.dtype.kind != "f"
    if depth.dtype == np.uint8:
        return depth
    if depth.dtype.metadata == MILLIMETRES.metadata or (integers and unit == 1000):  # no sensor counts whole metres
        unit = 1
    if depth.dtype == np.uint16 and unit in (1, None):
        return (depth if depth.max() < _HOLE else depth * (depth < _HOLE)).view(np.uint16)
    depth = depth.astype(np.float32)
    depth[~np.isfinite(depth) | (depth < 0) | (depth == _HOLE)] = 0
    if unit is None and not (integers and depth.max() < _HOLE):
        return depth
    scaled = np.rint(depth * np.float32(unit or 1))
    return np.where(scaled < _HOLE, scaled, 0).astype(np.uint16)
