"""What a training step optimises, and how, on either backend."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import keras
import numpy as np
from keras import ops

from keras_fas.inference.keras_file import arranged
from keras_fas.layers.common import Tensor
from keras_fas.training.muon import ConvolutionMuon
from keras_fas.training.pipeline import LIVE, Feed
from keras_fas.training.recipe import Recipe
from keras_fas.utils.errors import InputError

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


Forward = Callable[[dict[str, Tensor]], Tensor]


class Stepper(ABC):
    """Trains `model`. `forward` may replace its call."""

    def __init__(self, model: keras.Model, feed: Feed, forward: Forward | None = None) -> None:
        self.model, self.feed, self.recipe = model, feed, (recipe := feed.recipe)
        trained, head = _with_species_head(model, feed.kinds) if recipe.species_loss else (model, None)
        self.weights = trained.trainable_variables
        self.optimizer = _OPTIMIZERS[recipe.optimizer](
            recipe.learning_rate, recipe.momentum, weight_decay=recipe.weight_decay or None
        )
        self.optimizer.exclude_from_weight_decay([v for v in self.weights if v.ndim < 2])
        self.optimizer.build(self.weights)
        training = not recipe.freeze_statistics
        self._forward = forward or (lambda crops: trained(arranged(model, crops), training=training))
        self.state = [*self.optimizer.variables, *(head.variables if head else [])]  # all that is not the model's
        self._fresh = [variable.numpy() for variable in self.state]

    def reset_state(self) -> None:
        for variable, value in zip(self.state, self._fresh, strict=True):
            variable.assign(value)

    def objective(self, crops: dict[str, Tensor], kinds: Tensor) -> tuple[Tensor, Tensor]:
        """The loss to minimise, and each capture's own loss on the question of liveness."""
        crops = {name: ops.cast(crop, "float32") for name, crop in crops.items()}
        score, *guesses = keras.tree.flatten(self._forward(crops))
        losses = ops.binary_crossentropy(ops.cast(kinds == LIVE, "float32"), score[:, 0], from_logits=True)
        terms = [ops.mean(losses), *self.model.losses]
        for guess in guesses:
            wrong = -ops.log_softmax(guess) * ops.one_hot(kinds, guess.shape[1])
            terms.append(self.recipe.species_loss * ops.mean(ops.sum(wrong, 1)))
        if self.recipe.l2:
            terms += [self.recipe.l2 * ops.sum(ops.square(v)) for v in self.weights if v.ndim == 4]
        return sum(terms), losses

    def epoch(self, order: np.ndarray, epoch: int) -> Iterator[float]:
        """Run the epoch with this number, counted through all stages, yielding each step's loss."""
        progress = (epoch % self.recipe.epochs + np.arange(len(order)) / len(order)) / self.recipe.epochs
        rates = np.array([learning_rate(self.recipe, done) for done in progress], np.float32)
        for step, losses in enumerate(self._steps(order, epoch, rates)):
            self.feed.note_errors(order[step].ravel(), 1 - np.exp(-losses))
            yield float(losses.mean())

    @abstractmethod
    def _steps(self, order: np.ndarray, epoch: int, rates: np.ndarray) -> Iterator[np.ndarray]:
        """Take one step for each rate, yielding the losses of its captures, replica by replica."""
