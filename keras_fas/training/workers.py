"""Making batches on all cores, since one core cannot keep a GPU busy."""

import tempfile
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path

import cv2
import joblib
import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

from keras_fas.datasets.crops import cache_folder, record_type
from keras_fas.faces.cropping import Crops
from keras_fas.training.pipeline import Batch, Feed


def _fill(files: dict[str, Path], slot: int, batch: Batch) -> np.ndarray:
    crops, kinds = batch.make()
    for name, path in files.items():
        np.load(path, "r+")[slot] = crops[name]  # kept mapped, the ring would look to loky like a leak
    return kinds


class Workers:
    """Crops come back through a ring of slots in mapped files, so that this process unpickles no pixels."""

    def __init__(self, feed: Feed) -> None:
        count, record = min(max(joblib.cpu_count() - 1, 1), 16), record_type(feed.crops.framing)
        self.feed, self.slots = feed, 2 * count
        self._pool = ProcessPoolExecutor(count, timeout=60, initializer=cv2.setNumThreads, initargs=(1,))
        self._folder = tempfile.TemporaryDirectory(dir=cache_folder(), ignore_cleanup_errors=True)
        self._files = {name: Path(self._folder.name, f"{name}.npy") for name in feed.crops.framing.streams}
        for name, path in self._files.items():  # written out, so that a full disk is an error here and no crash later
            np.save(path, np.zeros((self.slots, feed.per_replica), record[name]))
        self._rings = {name: np.load(path, "r") for name, path in self._files.items()}

    def batches(self, order: np.ndarray, epoch: int) -> Iterator[tuple[Crops, np.ndarray]]:
        """The first replica's crops and kinds, in order. A batch is overwritten once the next is asked for."""

        def start(step: int) -> Future[np.ndarray]:
            batch = self.feed.batch(order[step, 0], epoch, step, 0)
            return self._pool.submit(_fill, self._files, step % self.slots, batch)

        pending = deque(map(start, range(min(self.slots, len(order)))))
        for step in range(len(order)):
            kinds = pending.popleft().result()
            yield {name: ring[step % self.slots] for name, ring in self._rings.items()}, kinds
            if step + self.slots < len(order):
                pending.append(start(step + self.slots))
