"""Where training runs: one device, all of this machine's GPUs, or the workers in `TF_CONFIG`."""

import os
from dataclasses import dataclass
from functools import cache

import numpy as np
import tensorflow as tf

from keras_fas.errors import InputError


@dataclass(frozen=True)
class Devices:
    strategy: tf.distribute.Strategy

    @property
    def replicas(self) -> int:
        return self.strategy.num_replicas_in_sync

    @property
    def is_chief(self) -> bool:
        return self.replicas == 1 or self.strategy.extended.should_checkpoint

    def from_chief(self, values: list[float]) -> list[float]:
        """The first replica's values, so that all workers take the same decision."""
        if self.replicas == 1:
            return values
        spread = self.strategy.experimental_distribute_values_from_function(lambda _: tf.constant([values], tf.float64))
        return np.asarray(self.strategy.gather(spread, 0))[0].tolist()


@cache
def find_devices() -> Devices:
    """Call this before any other TensorFlow operation: workers can only be joined at start-up."""
    if os.environ.get("TF_CONFIG"):
        try:
            return Devices(tf.distribute.MultiWorkerMirroredStrategy())
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"TF_CONFIG is not a cluster and a task ({error}). See docs/training.md.") from None
    gpus = tf.config.list_logical_devices("GPU")
    return Devices(tf.distribute.MirroredStrategy() if len(gpus) > 1 else tf.distribute.get_strategy())
