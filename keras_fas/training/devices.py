"""Where training runs: one device, all of this machine's GPUs, or the workers in `TF_CONFIG`."""

import os
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_fas.training.pipeline import Feed
from keras_fas.training.step import Stepper
from keras_fas.utils.errors import InputError


class Devices(ABC):
    """One device, unless a subclass says otherwise."""

    replicas = 1
    is_chief = True

    def from_chief(self, values: list[float]) -> list[float]:
        """The first replica's values, so that all workers take the same decision."""
        return values

    def scope(self) -> AbstractContextManager[Any]:
        """Build the model to be trained inside this."""
        return nullcontext()

    @abstractmethod
    def stepper(self, model: keras.Model, feed: Feed) -> Stepper: ...


class JaxDevice(Devices):
    def stepper(self, model: keras.Model, feed: Feed) -> Stepper:
        from keras_fas.training.step_jax import JaxStepper

        return JaxStepper(model, feed)


class TensorFlowDevices(Devices):
    def __init__(self, strategy: Any) -> None:
        self.strategy, self.replicas = strategy, strategy.num_replicas_in_sync
        self.is_chief = self.replicas == 1 or strategy.extended.should_checkpoint

    def from_chief(self, values: list[float]) -> list[float]:
        own = ops.convert_to_tensor([values], "float64")
        spread = self.strategy.experimental_distribute_values_from_function(lambda _: own)
        return np.asarray(self.strategy.gather(spread, 0))[0].tolist()

    def scope(self) -> AbstractContextManager[Any]:
        return self.strategy.scope()

    def stepper(self, model: keras.Model, feed: Feed) -> Stepper:
        from keras_fas.training.step_tensorflow import TensorFlowStepper

        return TensorFlowStepper(model, feed, self.strategy)


@cache
def find_devices() -> Devices:
    """Call this before any other TensorFlow operation: workers can only be joined at start-up."""
    if keras.backend.backend() == "jax":
        if os.environ.get("TF_CONFIG"):
            raise InputError("TF_CONFIG is set, but JAX trains on one device. Set KERAS_BACKEND=tensorflow.")
        return JaxDevice()
    import tensorflow as tf

    if os.environ.get("TF_CONFIG"):
        try:
            return TensorFlowDevices(tf.distribute.MultiWorkerMirroredStrategy())
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"TF_CONFIG is not a cluster and a task ({error}). See docs/training.md.") from None
    gpus = tf.config.list_logical_devices("GPU")
    return TensorFlowDevices(tf.distribute.MirroredStrategy() if len(gpus) > 1 else tf.distribute.get_strategy())
