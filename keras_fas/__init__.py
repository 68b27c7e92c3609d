"""Face liveness detection for stereo and for RGB + depth + IR cameras.

Importing this package does not import Keras or TensorFlow; `keras_fas.layers` and `keras_fas.models` do.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from keras_fas.utils.errors import InputError

if TYPE_CHECKING:
    from keras_fas.faces.detector import FaceDetector
    from keras_fas.inference.checker import LivenessChecker
    from keras_fas.inference.verdict import Result, Verdict
    from keras_fas.io.images import read_image

__version__ = "0.1.0"
__all__ = ["FaceDetector", "InputError", "LivenessChecker", "Result", "Verdict", "read_image"]

_HOMES = {
    "FaceDetector": "faces.detector",
    "LivenessChecker": "inference.checker",
    "Result": "inference.verdict",
    "Verdict": "inference.verdict",
    "read_image": "io.images",
}


def __getattr__(name: str) -> Any:
    """Load OpenCV only on first use, which keeps `kfas --help` quick."""
    if name not in _HOMES:
        raise AttributeError(f"module 'keras_fas' has no attribute {name!r}")
    return getattr(import_module(f"keras_fas.{_HOMES[name]}"), name)
