"""The captures that one training, calibration or export works from."""

from dataclasses import dataclass

from filelock import FileLock

from keras_fas.datasets.capture import Capture, Dataset
from keras_fas.datasets.crops import cache_folder
from keras_fas.datasets.readers import open_dataset
from keras_fas.datasets.splits import Splits
from keras_fas.evaluation.protocols import get_protocol
from keras_fas.inference.spec import ModelSpec
from keras_fas.utils.progress import say

_REHEARSAL_SEED = 7001
_REHEARSED = 80  # subjects to train on
_REHEARSAL_DEV = {"stereo": 150, "multimodal": 40}  # with fewer, one odd stereo attack would set the threshold


@dataclass(frozen=True)
class Corpus:
    dataset: Dataset
    splits: Splits

    @classmethod
    def assemble(cls, dataset: Dataset, spec: ModelSpec) -> "Corpus":
        """Split by the spec's protocol. A pretrained model's train and dev sets gain simulated captures."""
        spec.require_dataset(dataset)
        spec.was_trained_on(dataset)
        splits = get_protocol(spec.protocol).split(dataset, spec.split_by)
        if spec.rehearse:
            simulated = rehearsal(spec)
            splits = Splits(splits.train + simulated.train, splits.dev + simulated.dev, splits.test)
        return cls(dataset, splits)


def is_rehearsed(capture: Capture) -> bool:
    return capture.subject.startswith(f"sim{_REHEARSAL_SEED}-")


def rehearsal(spec: ModelSpec) -> Splits:
    """Every simulated species, so that tuning on a user's rig does not forget those they did not record."""
    from keras_fas.simulation.dataset import Simulation

    dev = _REHEARSAL_DEV[spec.kind]
    folder = cache_folder() / f"rehearsal-{spec.kind}-{dev}"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "manifest.csv").exists():
            say("Simulating captures to mix in. This happens once.")
            Simulation(
                spec.kind, _REHEARSED + dev, 1, _REHEARSAL_SEED, live_clips=12, held_out=(dev, 0), size=(176, 176)
            ).write(folder)
    unseen = get_protocol(spec.protocol).unseen
    kept = [capture for capture in open_dataset(folder).captures if capture.attack not in unseen]
    return Splits([c for c in kept if c.split == "train"], [c for c in kept if c.split == "dev"], [])
