"""The one training step, for any number of devices."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_fas.inference.keras_file import call_by_name
from keras_fas.training.pipeline import Feed
from keras_fas.training.recipe import Recipe


def learning_rate(recipe: Recipe, progress: float) -> float:
    """The rate when `progress`, from 0 to 1, of a stage is done. Steps fall at SLNet's epochs 10 and 15 of 20."""
    if progress < recipe.warmup:
        return recipe.learning_rate * (0.02 + 0.98 * progress / recipe.warmup)
    if recipe.schedule == "steps":
        return recipe.learning_rate * 0.1 ** ((progress >= 0.5) + (progress >= 0.75))
    return recipe.learning_rate * (1 + math.cos(math.pi * (progress - recipe.warmup) / (1 - recipe.warmup))) / 2


class Stepper:
    """Trains `model`, which must have been built in the strategy's scope. `forward` may replace its call."""

    def __init__(
        self, model: keras.Model, recipe: Recipe, strategy: tf.distribute.Strategy,
        forward: Callable[[dict[str, Any]], Any] | None = None,
    ) -> None:  # fmt: skip
        self.model, self.recipe, self.strategy = model, recipe, strategy
        self._forward = forward or (lambda crops: call_by_name(model, crops, not recipe.freeze_statistics))
        with strategy.scope():
            decay = recipe.weight_decay or None
            if recipe.optimizer == "sgd":
                self.optimizer = keras.optimizers.SGD(recipe.learning_rate, recipe.momentum, weight_decay=decay)
            else:
                self.optimizer = keras.optimizers.Adam(recipe.learning_rate, recipe.momentum, weight_decay=decay)
            self.optimizer.exclude_from_weight_decay([v for v in model.trainable_variables if v.ndim < 2])
            self.optimizer.build(model.trainable_variables)
        self._fresh = [variable.numpy() for variable in self.optimizer.variables]
        self.step = tf.function(self._step, autograph=False)

    def reset_optimizer(self) -> None:
        for variable, value in zip(self.optimizer.variables, self._fresh, strict=True):
            variable.assign(value)

    def _on_replica(self, crops: dict[str, tf.Tensor], live: tf.Tensor, captures: tf.Tensor) -> tuple[tf.Tensor, ...]:
        weights = self.model.trainable_variables
        crops = {name: tf.cast(crop, tf.float32) for name, crop in crops.items()}
        with tf.GradientTape() as tape:
            score = tf.reshape(self._forward(crops), [-1])
            losses = tf.nn.sigmoid_cross_entropy_with_logits(live, score)
            penalties = list(self.model.losses)
            if self.recipe.l2:
                penalties += [self.recipe.l2 * tf.reduce_sum(tf.square(v.value)) for v in weights if v.ndim == 4]
            loss = tf.add_n([tf.reduce_mean(losses), *penalties]) / self.strategy.num_replicas_in_sync
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return losses, captures

    def _step(self, batch: Any, rate: tf.Tensor) -> tuple[tf.Tensor, ...]:
        self.optimizer.learning_rate.assign(rate)
        results = self.strategy.run(self._on_replica, batch)
        return tuple(self.strategy.gather(values, 0) for values in results)

    def epoch(self, feed: Feed, order: np.ndarray, epoch: int) -> Iterator[float]:
        """Run the epoch with this number, counted through all stages, yielding each step's loss."""
        batches = self.strategy.distribute_datasets_from_function(lambda context: feed.dataset(order, epoch, context))
        for step, batch in enumerate(batches):
            progress = (epoch % self.recipe.epochs + step / len(order)) / self.recipe.epochs
            results = self.step(batch, tf.constant(learning_rate(self.recipe, progress), tf.float32))
            losses, captures = (result.numpy() for result in results)
            feed.note_errors(captures, 1 - np.exp(-losses))
            yield float(losses.mean())
        if self.strategy.num_replicas_in_sync > 1:
            self._share_statistics()

    def _share_statistics(self) -> None:
        """Each replica gathers its own batch-normalisation statistics. Give all of them the mean."""
        for variable in self.model.non_trainable_variables:
            if keras.backend.is_float_dtype(variable.dtype):
                own = self.strategy.run(tf.identity, (variable.value,))
                variable.assign(self.strategy.reduce("mean", own, None))
