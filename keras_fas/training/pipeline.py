"""The order of one epoch, and its batches. Both follow from the seed alone."""

from dataclasses import dataclass

import numpy as np

from keras_fas.datasets.crops import CropSet
from keras_fas.faces.cropping import Crops
from keras_fas.training.augment import augment
from keras_fas.training.corpus import is_rehearsed
from keras_fas.training.recipe import Recipe

LIVE, MADE = 0, 1  # kinds of capture: an augmentation may make an attack; each recorded species follows
_EASY_WEIGHT = 0.04  # how often a capture that is surely right is drawn, against one that is surely wrong


@dataclass(frozen=True)
class Batch:
    """All that it takes to make one batch, in any process. `place` is the epoch, step and replica."""

    crops: CropSet
    kinds: np.ndarray
    subjects: np.ndarray
    recipe: Recipe
    place: tuple[int, ...]

    def make(self) -> tuple[Crops, np.ndarray]:
        """The augmented crops, as integers, and their kinds."""
        rng, (count, copies) = np.random.default_rng([self.recipe.seed, *self.place, 1]), self.crops.rows.shape
        crops, kinds = self.crops.stored(np.arange(count), rng.integers(copies, size=(count,))), self.kinds.copy()
        kinds[augment(rng, crops, self.subjects, self.recipe, self.crops.framing)] = MADE
        return crops, kinds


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

    def batch(self, captures: np.ndarray, *place: int) -> Batch:
        return Batch(self.crops.pixels_of(captures), self.kind[captures], self.subject[captures], self.recipe, place)
