"""The batches of one epoch. Their order and their augmentation follow from the seed and the epoch alone."""

from typing import Any

import keras
import numpy as np

from keras_fas.datasets.augment import Augment, augment
from keras_fas.datasets.crops import CropSet
from keras_fas.datasets.settings import FeedSettings
from keras_fas.faces.cropping import Crops
from keras_fas.utils.errors import InputError

LIVE, MADE = 0, 1  # kinds of capture: an augmentation may make an attack; each recorded species follows
_EASY_WEIGHT = 0.04  # how often a capture that is surely right is drawn, against one that is surely wrong


class Feed(keras.utils.PyDataset):
    """Gives crops by name, as float32, and 1 for live, of shape (batch, 1).

    Args:
        sampling: `plain` shuffles, `live-doubled` repeats the live captures too, and `balanced` draws each class
            equally, and by `hardness`, each capture's recent probability of error. `None` gives each usable
            capture once, in order and unchanged.
        own_augment: The user's function, applied after ours.
        length: Captures in an epoch, if not as many as there are.
    """

    def __init__(
        self, crops: CropSet, settings: FeedSettings, sampling: str | None = "balanced",
        own_augment: Augment | None = None, length: int | None = None, **kwargs: Any,
    ) -> None:  # fmt: skip
        super().__init__(**kwargs)
        self.crops, self.settings, self.sampling, self.own_augment = crops, settings, sampling, own_augment
        self.live = np.array([bool(capture.live) for capture in crops.captures])
        species = np.unique([capture.attack for capture in crops.captures], return_inverse=True)[1]
        self.kind, self.kinds = np.where(self.live, LIVE, MADE + 1 + species), MADE + 2 + int(species.max())
        self.subject = np.unique([one.subject or one.clip for one in crops.captures], return_inverse=True)[1]
        self.mixed_in = np.array([capture.mixed_in for capture in crops.captures])
        self.hardness = np.full(len(self.live), 0.5, np.float32)
        self.length, self.batch_size = length, min(settings.batch_size, len(crops.usable))
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        """Draw that epoch's order. The last batch is filled from the first."""
        rng, pool = np.random.default_rng([self.settings.seed, epoch]), self.crops.usable
        if self.sampling == "live-doubled":
            pool = np.r_[pool, pool[self.live[pool]]]
        self.epoch, self.used, steps = epoch, False, -(-(self.length or len(pool)) // self.batch_size)
        if self.sampling == "balanced":
            self.order = rng.choice(pool, steps * self.batch_size, p=self._chances(pool))
        else:
            self.order = np.resize(rng.permutation(pool), steps * self.batch_size) if self.sampling else pool

    def on_epoch_begin(self) -> None:
        if self.used:
            self.set_epoch(self.epoch + 1)
        self.used = True

    def _chances(self, pool: np.ndarray) -> np.ndarray:
        """Half for each class; within a class, half each for the user's captures and those mixed in."""
        weights = self.hardness[pool].astype(float) + _EASY_WEIGHT
        for groups in (2 * self.live[pool] + self.mixed_in[pool], self.live[pool].astype(int)):
            weights /= np.bincount(groups, weights)[groups]
        return weights / weights.sum()

    def __len__(self) -> int:
        return -(-len(self.order) // self.batch_size)

    def __getitem__(self, step: int) -> tuple[Crops, np.ndarray]:
        crops, kinds, _ = self.batch(step)
        return _floats(crops), (kinds == LIVE).astype(np.float32)[:, None]

    def batch(self, step: int) -> tuple[Crops, np.ndarray, np.ndarray]:
        """The crops, in the cache's integers unless the user has changed them; their kinds; their captures' numbers."""
        start = range(0, len(self.order), self.batch_size)[step]
        captures = self.order[start : start + self.batch_size]
        kinds = self.kind[captures]
        if not self.sampling:
            return self.crops.stored(captures), kinds, captures
        rng = np.random.default_rng([self.settings.seed, self.epoch, step, 0, 1])
        crops = self.crops.stored(captures, rng.integers(self.crops.rows.shape[1], size=(len(captures),)))
        kinds[augment(rng, crops, self.subject[captures], self.settings, self.crops.framing)] = MADE
        if self.own_augment:
            shapes, crops = {name: crop.shape for name, crop in crops.items()}, self.own_augment(_floats(crops))
            if not isinstance(crops, dict) or {name: np.shape(crop) for name, crop in crops.items()} != shapes:
                raise InputError(f"`augment` must return a dict of arrays like the one that it gets: {shapes}.")
            crops = _floats(crops)
        return crops, kinds, captures


def _floats(crops: Crops) -> Crops:
    return {name: np.asarray(crop, np.float32) for name, crop in crops.items()}
