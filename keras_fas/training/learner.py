"""The model that `fit` trains: the user's, with what a recipe adds to its loss."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_fas.datasets.feed import LIVE, Feed
from keras_fas.inference.keras_file import arranged
from keras_fas.layers.common import Tensor
from keras_fas.metrics import ACER, APCER, BPCER
from keras_fas.training.recipe import Recipe
from keras_fas.training.schedules import make_optimizer
from keras_fas.utils.errors import InputError

Forward = Callable[[dict[str, Tensor]], Tensor]


class LearnerFeed(Feed):
    """Beside the crops, which stay integers on their way to the device, each capture's `kind` and its `number`."""

    def __getitem__(self, step: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
        crops, kinds, captures = self.batch(step)
        return crops | {"kind": kinds, "number": captures}, (kinds == LIVE).astype(np.float32)[:, None]


class CaptureErrors(keras.metrics.Metric):
    """For each training capture, the sum of its probabilities of error in this epoch, and how often it was drawn."""

    def __init__(self, count: int) -> None:
        super().__init__(name="capture_errors")
        self.sums = self.add_variable((count, 2), "zeros")

    def update_state(self, numbers: Tensor, live: Tensor, score: Tensor) -> None:
        errors = ops.abs(live - ops.sigmoid(ops.cast(score, "float32")))
        rows = ops.concatenate([errors, ops.ones_like(errors)], 1)
        self.sums.assign_add(ops.segment_sum(rows, numbers, self.sums.shape[0]))

    def result(self) -> dict[str, Tensor]:
        return {}


class Learner(keras.Model):
    """Gives the score of `network`, and saves as `network` does, so that callbacks can take it for that model.

    `forward` may replace the network's call.
    """

    def __init__(self, network: keras.Model, recipe: Recipe, forward: Forward | None = None) -> None:
        super().__init__(name=network.name, dtype="float32")
        self.network, self.recipe, self.forward = network, recipe, forward
        self.head: keras.Layer | None = None

    def prepare(self, feed: Feed, loss: Any = None) -> None:
        """Compile for one stage, with a new optimizer. In a distribution strategy, call this in its scope."""
        if self.recipe.species_loss and not self.head:
            if not isinstance(last := self.network.layers[-1], keras.layers.Dense):
                raise InputError("species_loss needs a model that ends in a Dense layer. Set it to 0.")
            self.head = keras.layers.Dense(feed.kinds, name="species", dtype="float32")
            self.with_species = keras.Model(self.network.input, [*self.network.outputs, self.head(last.input)])
        self.errors, self.built = CaptureErrors(len(feed.live)), True
        metrics = [APCER(), BPCER(), ACER()]
        metrics += [] if loss else [keras.metrics.BinaryCrossentropy("cross_entropy", from_logits=True)]
        optimizer = make_optimizer(self.recipe, self.recipe.epochs * len(feed), self.trainable_variables)
        loss = loss or keras.losses.BinaryCrossentropy(from_logits=True)
        self.compile(optimizer, loss, metrics=metrics, jit_compile=keras.backend.backend() == "jax")

    @property
    def state(self) -> list[keras.Variable]:
        """All that a checkpoint needs and the network lacks."""
        return [*self.optimizer.variables, *(self.head.variables if self.head else [])]

    def call(self, inputs: dict[str, Tensor], training: bool = False) -> Tensor:
        crops = {tensor.name: ops.cast(inputs[tensor.name], "float32") for tensor in self.network.inputs}
        if not training:
            return keras.tree.flatten(self.network(arranged(self.network, crops)))[0]
        model, learning = self.with_species if self.head else self.network, not self.recipe.freeze_statistics
        outputs = self.forward(crops) if self.forward else model(arranged(self.network, crops), training=learning)
        score, *guesses = keras.tree.flatten(outputs)
        for guess in guesses:
            wrong = -ops.log_softmax(guess) * ops.one_hot(inputs["kind"], guess.shape[1])
            self.add_loss(self.recipe.species_loss * ops.mean(ops.sum(wrong, 1)))
        if self.recipe.l2 and (kernels := [weight for weight in self.trainable_variables if weight.ndim == 4]):
            self.add_loss(self.recipe.l2 * sum(ops.sum(ops.square(kernel)) for kernel in kernels))
        return score

    def compute_metrics(self, x: Any, y: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> dict[str, Tensor]:
        if self.recipe.hard_mining and "number" in x:
            self.errors.update_state(x["number"], y, y_pred)
        return super().compute_metrics(x, y, y_pred, sample_weight)

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.network.save(*args, **kwargs)

    def save_weights(self, *args: Any, **kwargs: Any) -> None:
        self.network.save_weights(*args, **kwargs)
