"""The order of one epoch, and its batches as a `tf.data` stream. Both follow from the seed alone."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from keras_fas.datasets.crops import CropSet
from keras_fas.streams import CHANNELS
from keras_fas.training.augment import augment
from keras_fas.training.corpus import is_rehearsed
from keras_fas.training.recipe import Recipe

LIVE, MADE = 0, 1  # kinds of capture: an augmentation may make an attack; each recorded species follows
_EASY_WEIGHT = 0.04  # how often a capture that is surely right is drawn, against one that is surely wrong


@dataclass
class Feed:
    """`hardness` is each capture's recent probability of error."""

    crops: CropSet
    recipe: Recipe
    replicas: int = 1

    def __post_init__(self) -> None:
        self.live = np.array([bool(capture.live) for capture in self.crops.captures])
        species = np.unique([capture.attack for capture in self.crops.captures], return_inverse=True)[1]
        self.kind = np.where(self.live, LIVE, MADE + 1 + species)
        self.kinds = MADE + 2 + int(species.max())
        self.subject = np.unique([one.subject or one.clip for one in self.crops.captures], return_inverse=True)[1]
        self.rehearsed = np.array([is_rehearsed(capture) for capture in self.crops.captures])
        self.hardness = np.full(len(self.live), 0.5, np.float32)
        self.per_replica = max(min(self.recipe.batch_size, len(self.crops.usable)) // self.replicas, 1)

    def order(self, stage: str, epoch: int) -> np.ndarray:
        """Capture numbers, of shape (steps, replicas, captures). The last batch is filled from the first."""
        rng, pool = np.random.default_rng([self.recipe.seed, epoch]), self.crops.usable
        if stage == "live-doubled":
            pool = np.r_[pool, pool[self.live[pool]]]
        steps = -(-len(pool) // (self.per_replica * self.replicas))
        shape = (steps, self.replicas, self.per_replica)
        if stage == "balanced":
            return rng.choice(pool, shape, p=self._chances(pool))
        return np.resize(rng.permutation(pool), shape)

    def _chances(self, pool: np.ndarray) -> np.ndarray:
        """Half for each class; within a class, half each for recorded and rehearsed captures."""
        weights = self.hardness[pool].astype(float) + _EASY_WEIGHT if self.recipe.hard_mining else np.ones(len(pool))
        for groups in (2 * self.live[pool] + self.rehearsed[pool], self.live[pool].astype(int)):
            weights /= np.bincount(groups, weights)[groups]
        return weights / weights.sum()

    def note_errors(self, captures: np.ndarray, errors: np.ndarray) -> None:
        self.hardness[captures] += 0.5 * (errors - self.hardness[captures])

    def _batch(self, captures: np.ndarray, *place: int) -> list[np.ndarray]:
        """Each stream's crops, then the kinds. `place` is the epoch, step and replica."""
        rng = np.random.default_rng([self.recipe.seed, *place, 1])
        batch = self.crops.stored(captures, rng.integers(self.crops.rows.shape[1], size=len(captures)))
        kinds = self.kind[captures]
        kinds[augment(rng, batch, self.subject[captures], self.recipe, self.crops.framing)] = MADE
        return [*batch.values(), kinds]

    def dataset(self, order: np.ndarray, epoch: int, context: tf.distribute.InputContext) -> tf.data.Dataset:
        """Batches of (crops, kinds, capture numbers) for the replicas of one worker.

        Not `from_generator`, which changes the whole process's allocator and logs that it has.
        """
        local = self.replicas // context.num_input_pipelines
        steps, replicas = np.indices((len(order), local)).reshape(2, -1)
        replicas += context.input_pipeline_id * local
        streams, size = self.crops.framing.streams, self.crops.framing.crop_size
        types = [tf.uint8 if CHANNELS[name] == 3 else tf.uint16 for name in streams]

        @tf.autograph.experimental.do_not_convert
        def load(captures: tf.Tensor, step: tf.Tensor, replica: tf.Tensor) -> tuple[object, ...]:
            *crops, kinds = tf.numpy_function(self._batch, [captures, epoch, step, replica], [*types, tf.int64])
            for name, crop in zip(streams, crops, strict=True):
                crop.set_shape((self.per_replica, size, size, CHANNELS[name]))
            return dict(zip(streams, crops, strict=True)), tf.ensure_shape(kinds, [self.per_replica]), captures

        options = tf.data.Options()
        options.autotune.enabled = False  # its thread sleeps for up to a minute, and the epoch's end waits for it
        options.experimental_optimization.apply_default_optimizations = False  # they only delay each epoch's start
        places = tf.data.Dataset.from_tensor_slices((order[steps, replicas], steps, replicas))
        return places.map(load).prefetch(4).with_options(options)
