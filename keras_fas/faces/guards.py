"""Reasons not to judge a capture. Each check raises `Unusable`."""

import cv2
import numpy as np

from keras_fas.faces.boxes import Box
from keras_fas.faces.framing import Limits
from keras_fas.faces.sampling import sample, whole_frame
from keras_fas.utils.errors import Unusable

_COMPARED = 16
_DARK = 20  # mean level of the middle of a face, in grey levels or sensor counts


def _middle(crop: np.ndarray) -> np.ndarray:
    rim = len(crop) // 4
    return crop[rim:-rim, rim:-rim]


def check_box(stream: str, box: Box, image: np.ndarray, limits: Limits, smallest: float) -> None:
    if box.side < smallest:
        raise Unusable(f"the face is too small in {stream}: {box.side:.0f} px, and {smallest:.0f} are needed")
    if box.square().share_inside(whole_frame(image)) < limits.min_inside:
        raise Unusable(f"the face box lies outside the {stream} frame")


def is_dark(crop: np.ndarray) -> bool:
    """Whether colour or infrared is too dark to show anything."""
    return cv2.mean(_middle(crop[..., 1] if crop.ndim == 3 else crop))[0] < _DARK


def check_picture(stream: str, crop: np.ndarray, limits: Limits) -> None:
    """For colour and infrared. Colour is judged by its green channel."""
    white = 255 if crop.dtype == np.uint8 else 65535
    grey = _middle(crop[..., 1] if crop.ndim == 3 else crop).astype(np.float32)
    if np.count_nonzero(grey >= 0.99 * white) > limits.max_saturated * grey.size:
        raise Unusable(f"{stream} is saturated")
    spread = cv2.meanStdDev(grey)[1].item()
    if spread < limits.min_contrast:
        raise Unusable(f"{stream} is blank")
    steps = grey[:, 1:] - grey[:, :-1]
    if float(np.vdot(steps, steps)) / steps.size > limits.max_roughness * spread**2:
        raise Unusable(f"{stream} is noise")


def _lower_median(values: np.ndarray) -> float:
    return float(np.partition(values, (values.size - 1) // 2)[(values.size - 1) // 2])


def check_depth(crop: np.ndarray, limits: Limits) -> None:
    depth = _middle(crop).astype(np.int32)
    valid = depth > 0
    if np.count_nonzero(valid) < limits.min_valid_depth * valid.size:
        raise Unusable("depth is blank or mostly missing (if it is not in millimetres, give its unit)")
    if crop.dtype == np.uint8:
        if depth.min() == depth.max():
            raise Unusable("depth is blank")
        return
    distance = _lower_median(depth[valid])
    if not limits.min_distance <= distance <= limits.max_distance:
        raise Unusable(f"depth makes no sense as millimetres: it puts the face {distance:.0f} mm away (give its unit)")
    steps = np.abs(depth[:, 1:] - depth[:, :-1])[valid[:, 1:] & valid[:, :-1]]
    if not steps.size or _lower_median(steps) > limits.max_depth_step:
        raise Unusable("depth is noise")


def check_views_differ(left: np.ndarray, right: np.ndarray, box: Box, limits: Limits) -> None:
    """Compares the frames at the same place, before any registration."""
    left, right = (sample(view, box, _COMPARED, _COMPARED) for view in (left, right))
    if cv2.norm(left, right, cv2.NORM_L1) < limits.min_difference * left.size:
        raise Unusable("the two views are the same image")
