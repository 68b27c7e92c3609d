"""Where training runs: one device, all of this machine's GPUs, or the workers in `TF_CONFIG`."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, TypeVar

import joblib
import keras
import numpy as np
from keras import ops

from keras_fas.datasets.feed import Feed
from keras_fas.training.learner import Learner
from keras_fas.utils.errors import InputError

T = TypeVar("T")


class Devices:
    """One device. With a GPU, up to 16 other cores make its batches, since one cannot keep it busy."""

    replicas = 1
    is_chief = True
    learner: type[Learner] = Learner

    def __init__(self, accelerated: bool = False) -> None:
        workers = min(joblib.cpu_count() - 1, 16) if accelerated else 1
        self.feeding = {"workers": workers, "use_multiprocessing": True} if workers > 1 else {}

    def batches(self, feed: Feed) -> Any:
        """What `fit` is given. On TensorFlow, Keras's own tuner of prefetching would stall the end of each epoch."""
        return feed if self.feeding or keras.backend.backend() != "tensorflow" else _without_prefetching(feed)

    def from_chief(self, values: list[float]) -> list[float]:
        """The first replica's values, so that all workers take the same decision."""
        return values

    def scope(self) -> AbstractContextManager[Any]:
        """Make variables, and call `fit`, inside this."""
        return nullcontext()

    def alone(self, job: Callable[[], T]) -> T:
        """Run a job on this worker's first device, from inside `scope`."""
        return job()

    def share_statistics(self, model: keras.Model) -> None:
        """Each replica gathers its own batch-normalisation statistics. Give all of them the mean."""


def _without_prefetching(feed: Feed) -> Any:
    import tensorflow as tf

    first = keras.tree.flatten(structure := feed[0])

    @tf.autograph.experimental.do_not_convert
    def load(step: Any) -> Any:
        parts = tf.numpy_function(lambda step: keras.tree.flatten(feed[step]), [step], [part.dtype for part in first])
        return keras.tree.pack_sequence_as(structure, list(map(tf.ensure_shape, parts, map(np.shape, first))))

    options = tf.data.Options()
    options.autotune.enabled = options.experimental_optimization.apply_default_optimizations = False
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    return tf.data.Dataset.range(len(feed)).map(load).with_options(options)


class _ClusterLearner(Learner):
    """Across workers `fit` averages each log along its first axis, so a scalar fails (Keras issue 20585)."""

    def train_step(self, data: Any) -> dict[str, Any]:
        return {name: ops.reshape(value, (1,)) for name, value in super().train_step(data).items()}


class Replicas(Devices):
    def __init__(self, strategy: Any, accelerated: bool = False) -> None:
        super().__init__(accelerated)
        self.strategy, self.replicas = strategy, strategy.num_replicas_in_sync
        self.is_chief = strategy.extended.should_checkpoint
        if self.replicas > len(strategy.extended.worker_devices):
            self.learner = _ClusterLearner

    def from_chief(self, values: list[float]) -> list[float]:
        own = ops.convert_to_tensor([values], "float64")
        spread = self.strategy.experimental_distribute_values_from_function(lambda _: own)
        return np.asarray(self.strategy.gather(spread, 0))[0].tolist()

    def scope(self) -> AbstractContextManager[Any]:
        return self.strategy.scope()

    def alone(self, job: Callable[[], T]) -> T:
        with ThreadPoolExecutor(1) as apart:  # a scope is its own thread's only
            return apart.submit(job).result()

    def share_statistics(self, model: keras.Model) -> None:
        for variable in model.non_trainable_variables:
            if keras.backend.is_float_dtype(variable.dtype):
                own = self.strategy.run(ops.copy, (variable.value,))
                variable.assign(self.strategy.reduce("mean", own, None))


@cache
def find_devices() -> Devices:
    """Call this before any other TensorFlow operation: workers can only be joined at start-up."""
    if keras.backend.backend() == "jax":
        if os.environ.get("TF_CONFIG"):
            raise InputError("TF_CONFIG is set, but JAX trains on one device. Set KERAS_BACKEND=tensorflow.")
        return Devices(not keras.distribution.list_devices()[0].startswith("cpu"))
    import tensorflow as tf

    tf.config.experimental.enable_op_determinism()
    gpus = tf.config.list_physical_devices("GPU")
    if os.environ.get("TF_CONFIG"):
        try:
            return Replicas(tf.distribute.MultiWorkerMirroredStrategy(), bool(gpus))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"TF_CONFIG is not a cluster and a task ({error}). See docs/training.md.") from None
    return Replicas(tf.distribute.MirroredStrategy(), True) if len(gpus) > 1 else Devices(bool(gpus))
