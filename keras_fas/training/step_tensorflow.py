"""Training steps on TensorFlow, for any number of devices, fed by `tf.data`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import joblib
import keras
import numpy as np
import tensorflow as tf

from keras_fas.datasets.crops import record_type
from keras_fas.training.pipeline import Feed
from keras_fas.training.step import Forward, Stepper


class TensorFlowStepper(Stepper):
    """`model` must have been built in the strategy's scope."""

    def __init__(
        self, model: keras.Model, feed: Feed, strategy: tf.distribute.Strategy, forward: Forward | None = None
    ) -> None:
        tf.config.experimental.enable_op_determinism()
        with strategy.scope():
            super().__init__(model, feed, forward)
        self.strategy, self.step = strategy, tf.function(self._step, autograph=False)

    def _on_replica(self, crops: dict[str, tf.Tensor], kinds: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss, losses = self.objective(crops, kinds)
            share = loss / self.strategy.num_replicas_in_sync
        self.optimizer.apply_gradients(zip(tape.gradient(share, self.weights), self.weights, strict=True))
        return losses

    def _step(self, batch: Any, rate: tf.Tensor) -> tf.Tensor:
        self.optimizer.learning_rate.assign(rate)
        return self.strategy.gather(self.strategy.run(self._on_replica, batch), 0)

    def _steps(self, order: np.ndarray, epoch: int, rates: np.ndarray) -> Iterator[np.ndarray]:
        batches = self.strategy.distribute_datasets_from_function(partial(self.dataset, order, epoch))
        for step, batch in enumerate(batches):
            yield self.step(batch, tf.constant(rates[step])).numpy()
        if self.strategy.num_replicas_in_sync > 1:
            self._share_statistics()

    def _share_statistics(self) -> None:
        """Each replica gathers its own batch-normalisation statistics. Give all of them the mean."""
        for variable in self.model.non_trainable_variables:
            if keras.backend.is_float_dtype(variable.dtype):
                own = self.strategy.run(tf.identity, (variable.value,))
                variable.assign(self.strategy.reduce("mean", own, None))

    def dataset(self, order: np.ndarray, epoch: int, context: tf.distribute.InputContext) -> tf.data.Dataset:
        """Batches of (crops, kinds) for the replicas of one worker.

        Not `from_generator`, which changes the whole process's allocator and logs that it has.
        """
        local, count = self.feed.replicas // context.num_input_pipelines, self.feed.per_replica
        steps, replicas = np.indices((len(order), local)).reshape(2, -1)
        replicas += context.input_pipeline_id * local
        streams, record = self.feed.crops.framing.streams, record_type(self.feed.crops.framing)

        def make(captures: np.ndarray, step: int, replica: int) -> list[np.ndarray]:
            crops, kinds = self.feed.batch(captures, epoch, step, replica).make()
            return [*crops.values(), kinds]

        @tf.autograph.experimental.do_not_convert
        def load(*place: tf.Tensor) -> tuple[object, ...]:
            *crops, kinds = tf.numpy_function(make, place, [*(record[name].base for name in streams), tf.int64])
            for name, crop in zip(streams, crops, strict=True):
                crop.set_shape((count, *record[name].shape))
            return dict(zip(streams, crops, strict=True)), tf.ensure_shape(kinds, [count])

        options = tf.data.Options()
        options.autotune.enabled = False  # its thread sleeps for up to a minute, and the epoch's end waits for it
        options.experimental_optimization.apply_default_optimizations = False  # they only delay each epoch's start
        places = tf.data.Dataset.from_tensor_slices((order[steps, replicas], steps, replicas))
        batches = places.map(load).with_options(options)
        if joblib.cpu_count() <= 2 and not tf.config.list_logical_devices("GPU"):
            return batches  # with no core to spare, a batch made during a step stalls it for longer than it takes
        return batches.prefetch(4)
