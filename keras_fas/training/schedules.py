"""A recipe's optimizer and learning rate."""

import keras

from keras_fas.training.muon import ConvolutionMuon
from keras_fas.training.recipe import Recipe

_OPTIMIZERS = {"sgd": keras.optimizers.SGD, "adam": keras.optimizers.Adam, "muon": ConvolutionMuon}
_FIRST = 0.02  # of the full rate, at the start of a warm-up


class _Steps(keras.optimizers.schedules.CosineDecay):
    """After the warm-up, a tenth at half and again at three quarters: SLNet's epochs 10 and 15 of 20."""

    def __call__(self, step: int) -> float:
        done = keras.ops.cast(step, "float32") / (self.warmup_steps + self.decay_steps)
        falls = keras.ops.cast(done >= 0.5, "float32") + keras.ops.cast(done >= 0.75, "float32")
        return super().__call__(step) * 0.1**falls


def learning_rate(recipe: Recipe, steps: int) -> keras.optimizers.schedules.LearningRateSchedule:
    """For a stage of this many steps."""
    warmup, stepped = min(round(recipe.warmup * steps), steps - 1), recipe.schedule == "steps"
    schedule = _Steps if stepped else keras.optimizers.schedules.CosineDecay
    if not warmup:
        return schedule(recipe.learning_rate, steps, float(stepped))
    first = _FIRST * recipe.learning_rate
    return schedule(first, steps - warmup, float(stepped), warmup_target=recipe.learning_rate, warmup_steps=warmup)


def make_optimizer(recipe: Recipe, steps: int, weights: list[keras.Variable]) -> keras.Optimizer:
    rate, decay = learning_rate(recipe, steps), recipe.weight_decay or None
    optimizer = _OPTIMIZERS[recipe.optimizer](rate, recipe.momentum, weight_decay=decay)
    optimizer.exclude_from_weight_decay([weight for weight in weights if weight.ndim < 2])
    optimizer.build(weights)
    return optimizer
