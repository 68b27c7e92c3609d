"""Training steps on JAX, for one device."""

from collections.abc import Iterator
from typing import Any

import jax
import keras
import numpy as np

from keras_fas.layers.common import Tensor
from keras_fas.training.pipeline import Feed
from keras_fas.training.step import Stepper
from keras_fas.training.workers import Workers


class JaxStepper(Stepper):
    """The variables get their new values when an epoch ends."""

    def __init__(self, model: keras.Model, feed: Feed) -> None:
        super().__init__(model, feed)
        self._groups = (self.weights, model.non_trainable_variables, self.optimizer.variables)
        self._workers, self.step = Workers(feed), jax.jit(self._step)

    def _loss(self, weights: list[Tensor], others: list[Tensor], *batch: Any) -> tuple[Tensor, Any]:
        variables = [*self.weights, *self.model.non_trainable_variables]
        with keras.StatelessScope(list(zip(variables, [*weights, *others], strict=True)), collect_losses=True) as scope:
            loss, losses = self.objective(*batch)
        return loss, (losses, [scope.get_current_value(variable) for variable in self.model.non_trainable_variables])

    def _step(self, values: Any, batch: Any, rate: Tensor) -> tuple[Any, Tensor]:
        weights, others, slots = values
        gradients, (losses, others) = jax.grad(self._loss, has_aux=True)(weights, others, *batch)
        slots = [
            rate if variable is self.optimizer.learning_rate else value
            for variable, value in zip(self.optimizer.variables, slots, strict=True)
        ]
        weights, slots = self.optimizer.stateless_apply(slots, gradients, weights)
        return [weights, others, slots], losses

    def _steps(self, order: np.ndarray, epoch: int, rates: np.ndarray) -> Iterator[np.ndarray]:
        values = jax.device_put([[variable.numpy() for variable in group] for group in self._groups], jax.devices()[0])
        for step, batch in enumerate(self._workers.batches(order, epoch)):
            values, losses = self.step(values, batch, rates[step])
            yield np.asarray(losses)
        for group, new in zip(self._groups, values, strict=True):
            for variable, value in zip(group, new, strict=True):
                variable.assign(value)
