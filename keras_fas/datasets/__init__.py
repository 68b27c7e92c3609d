"""Data sets as lists of capture records, the cache of their crops, and the batches that `fit` gets."""

from importlib import import_module
from typing import Any

__all__ = ["LivenessDataset"]


def __getattr__(name: str) -> Any:
    """It needs Keras and a model's recipe, so it is loaded on first use. Prediction reads lists without either."""
    if name not in __all__:
        raise AttributeError(f"module 'keras_fas.datasets' has no attribute {name!r}")
    return getattr(import_module("keras_fas.training.dataset"), name)
