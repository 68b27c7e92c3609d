"""The one training step, for any number of devices."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_fas.errors import InputError
from keras_fas.inference.keras_file import arranged
from keras_fas.training.muon import ConvolutionMuon
from keras_fas.training.pipeline import LIVE, Feed
from keras_fas.training.recipe import Recipe

_OPTIMIZERS = {"sgd": keras.optimizers.SGD, "adam": keras.optimizers.Adam, "muon": ConvolutionMuon}


def learning_rate(recipe: Recipe, progress: float) -> float:
    """The rate when `progress`, from 0 to 1, of a stage is done. Steps fall at SLNet's epochs 10 and 15 of 20."""
    if progress < recipe.warmup:
        return recipe.learning_rate * (0.02 + 0.98 * progress / recipe.warmup)
    if recipe.schedule == "steps":
        return recipe.learning_rate * 0.1 ** ((progress >= 0.5) + (progress >= 0.75))
    return recipe.learning_rate * (1 + math.cos(math.pi * (progress - recipe.warmup) / (1 - recipe.warmup))) / 2


def _with_species_head(model: keras.Model, count: int) -> tuple[keras.Model, keras.Layer]:
    """The model with a second output, used only in training, that reads what its last layer reads."""
    if not isinstance(model.layers[-1], keras.layers.Dense):
        raise InputError("species_loss needs a model that ends in a Dense layer. Set it to 0.")
    head = keras.layers.Dense(count, name="species")
    return keras.Model(model.input, [*model.outputs, head(model.layers[-1].input)]), head


class Stepper:
    """Trains `model`, which must have been built in the strategy's scope. `forward` may replace its call."""

    def __init__(
        self, model: keras.Model, feed: Feed, strategy: tf.distribute.Strategy,
        forward: Callable[[dict[str, Any]], Any] | None = None,
    ) -> None:  # fmt: skip
        self.model, self.feed, self.recipe, self.strategy = model, feed, (recipe := feed.recipe), strategy
        with strategy.scope():
            trained, head = _with_species_head(model, feed.kinds) if recipe.species_loss else (model, None)
            self._weights = trained.trainable_variables
            self.optimizer = _OPTIMIZERS[recipe.optimizer](
                recipe.learning_rate, recipe.momentum, weight_decay=recipe.weight_decay or None
            )
            self.optimizer.exclude_from_weight_decay([v for v in self._weights if v.ndim < 2])
            self.optimizer.build(self._weights)
        training = not recipe.freeze_statistics
        self._forward = forward or (lambda crops: trained(arranged(model, crops), training=training))
        self.state = [*self.optimizer.variables, *(head.variables if head else [])]  # all that is not the model's
        self._fresh = [variable.numpy() for variable in self.state]
        self.step = tf.function(self._step, autograph=False)

    def reset_state(self) -> None:
        for variable, value in zip(self.state, self._fresh, strict=True):
            variable.assign(value)

    def _on_replica(self, crops: dict[str, tf.Tensor], kinds: tf.Tensor, captures: tf.Tensor) -> tuple[tf.Tensor, ...]:
        weights = self._weights
        crops = {name: tf.cast(crop, tf.float32) for name, crop in crops.items()}
        with tf.GradientTape() as tape:
            score, *guesses = keras.tree.flatten(self._forward(crops))
            losses = tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(kinds == LIVE, tf.float32), score[:, 0])
            penalties = list(self.model.losses)
            for guess in guesses:
                wrong = -tf.nn.log_softmax(guess) * tf.one_hot(kinds, guess.shape[1])
                penalties.append(self.recipe.species_loss * tf.reduce_mean(tf.reduce_sum(wrong, 1)))
            if self.recipe.l2:
                penalties += [self.recipe.l2 * tf.reduce_sum(tf.square(v.value)) for v in weights if v.ndim == 4]
            loss = tf.add_n([tf.reduce_mean(losses), *penalties]) / self.strategy.num_replicas_in_sync
        self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return losses, captures

    def _step(self, batch: Any, rate: tf.Tensor) -> tuple[tf.Tensor, ...]:
        self.optimizer.learning_rate.assign(rate)
        results = self.strategy.run(self._on_replica, batch)
        return tuple(self.strategy.gather(values, 0) for values in results)

    def epoch(self, order: np.ndarray, epoch: int) -> Iterator[float]:
        """Run the epoch with this number, counted through all stages, yielding each step's loss."""
        batches = self.strategy.distribute_datasets_from_function(partial(self.feed.dataset, order, epoch))
        for step, batch in enumerate(batches):
            progress = (epoch % self.recipe.epochs + step / len(order)) / self.recipe.epochs
            results = self.step(batch, tf.constant(learning_rate(self.recipe, progress), tf.float32))
            losses, captures = (result.numpy() for result in results)
            self.feed.note_errors(captures, 1 - np.exp(-losses))
            yield float(losses.mean())
        if self.strategy.num_replicas_in_sync > 1:
            self._share_statistics()

    def _share_statistics(self) -> None:
        """Each replica gathers its own batch-normalisation statistics. Give all of them the mean."""
        for variable in self.model.non_trainable_variables:
            if keras.backend.is_float_dtype(variable.dtype):
                own = self.strategy.run(tf.identity, (variable.value,))
                variable.assign(self.strategy.reduce("mean", own, None))
