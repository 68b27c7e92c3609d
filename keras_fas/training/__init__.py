"""Training: `from keras_fas.training import train`."""

from keras_fas.training.run import train

__all__ = ["train"]
