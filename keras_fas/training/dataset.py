"""From a data set and a model to the batches that Keras's `fit` takes."""

from pathlib import Path
from typing import Any

import keras

from keras_fas.datasets.augment import Augment
from keras_fas.datasets.capture import SPLITS
from keras_fas.datasets.crops import prepare
from keras_fas.datasets.feed import Feed
from keras_fas.datasets.readers import open_dataset
from keras_fas.datasets.splits import require_both_classes
from keras_fas.evaluation.corpus import for_tuning, mixed_in, own_splits
from keras_fas.inference.keras_file import spec_of
from keras_fas.training.recipe import default_recipe, tuning_recipe
from keras_fas.utils.errors import InputError, unknown
from keras_fas.utils.progress import say


class LivenessDataset(Feed):
    """A `keras.utils.PyDataset` of (crops by name, 1 for live), over any data that `kfas train` reads.

    The train split is balanced and augmented, anew in each epoch. For a pretrained model half of it is simulated, so
    that attacks which the data lacks are not forgotten. Dev and test give each usable capture once, in order.

    Args:
        data: A manifest or a data set's folder.
        model: Decides the streams and how they are cropped.
        split: `"train"`, `"dev"` or `"test"`.
        batch_size: Captures in a batch.
        augment: Your own function from a batch of crops to another, applied to the train split after ours.
        workers, use_multiprocessing, max_queue_size: As for any `PyDataset`. With one worker, TensorFlow
            stalls at the end of each epoch.
        settings: Keys of a recipe, such as `seed`, `protocol`, `flip` or `depth_unit`.

    Attributes:
        captures: The split's usable captures, in the order of dev's and test's batches.
    """

    def __init__(
        self, data: str | Path, model: keras.Model, split: str = "train", batch_size: int = 64,
        augment: Augment | None = None, *, workers: int = 2, use_multiprocessing: bool = False,
        max_queue_size: int = 10, **settings: Any,
    ) -> None:  # fmt: skip
        if split not in SPLITS:
            raise unknown("split", split, SPLITS)
        spec, training = spec_of(model), split == "train"
        recipe = default_recipe(spec.architecture) if spec.threshold is None else tuning_recipe(spec)
        recipe = recipe.changed({"protocol": spec.protocol, "batch_size": max(batch_size, 2)} | settings)
        if batch_size < 1:
            raise InputError(f"batch_size is {batch_size}. Give at least 1.")
        dataset = open_dataset(data, recipe.read_options)
        spec = for_tuning(spec, dataset).replace(protocol=recipe.protocol)
        splits = vars(own_splits(dataset, spec))
        if not (own := splits[split]):
            present = ", ".join(name for name, captures in splits.items() if captures)
            raise InputError(f"{dataset.path} has no {split} split, only {present}. Use one of those, or add rows.")
        cropper, copies = spec.cropper(recipe.detector, recipe.landmarks), 1 + training * recipe.jitter_copies
        crops = prepare(own + (mixed_in(spec, split) if training else []), cropper, copies)
        self.captures = [crops.captures[index] for index in crops.usable if index < len(own)]
        if len(self.captures) < len(own):
            note = f"{len(own) - len(self.captures)} of {len(own)} {split} captures are unusable"
            if not self.captures:
                raise InputError(f"{dataset.path}: all {note}; the first: {crops.reasons[0]}.")
            say(f"{note} and left out. kfas evaluate counts such captures as rejected.")
        if training:
            require_both_classes(
                [crops.captures[index] for index in crops.usable], f"The train split of {dataset.path}"
            )
        super().__init__(
            crops, recipe.model_copy(update={"batch_size": batch_size}), "balanced" if training else None, augment,
            len(self.captures), workers=workers, use_multiprocessing=use_multiprocessing, max_queue_size=max_queue_size,
        )  # fmt: skip
