"""Every simulated species, mixed in so that tuning on a user's rig does not forget those that they did not record."""

from filelock import FileLock

from keras_fas.datasets.capture import Capture
from keras_fas.datasets.crops import cache_folder
from keras_fas.datasets.readers import open_dataset
from keras_fas.utils.progress import say

_SEED = 7001
_TRAIN = 80  # subjects
_DEV = {"stereo": 150, "multimodal": 40}  # with fewer, one odd stereo attack would set the threshold


def simulated_captures(kind: str) -> list[Capture]:
    """A train and a dev split, rendered once and kept in the cache."""
    from keras_fas.simulation.dataset import Simulation

    dev = _DEV[kind]
    folder = cache_folder() / f"simulated-{kind}-{dev}"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "manifest.csv").exists():
            say("Simulating captures to mix in. This happens once.")
            Simulation(kind, _TRAIN + dev, 1, _SEED, live_clips=12, held_out=(dev, 0), size=(176, 176)).write(folder)
    captures = open_dataset(folder).captures
    for capture in captures:
        capture.mixed_in = True
    return captures
