"""The simulator's control: with print and screen artefacts off, one view should not tell live from flat.

Usage: python benchmarks/one_view.py FOLDER. The same small network, given both views, shows that it can learn.
"""

import sys
from pathlib import Path

import keras

from keras_fas.layers import Standardization
from keras_fas.models.base import convolve, raw_inputs
from keras_fas.simulation.dataset import Simulation
from keras_fas.training import train


def _network(both: bool) -> keras.Model:
    inputs = raw_inputs(["left", "right"], 48)
    left, right = (Standardization()(view) for view in inputs.values())
    maps = keras.layers.Concatenate()([right, right - left]) if both else right + 0 * left
    for filters in (16, 24, 32, 48):
        maps = convolve(maps, filters, strides=2)
    return keras.Model(inputs, keras.layers.Dense(1)(keras.layers.GlobalAveragePooling2D()(maps)))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    species = ["print", "mobile", "tablet"]
    data = Simulation("stereo", 600, 1, 31, species, live_clips=3, size=(160, 160), artefacts=False).write(
        folder / "data"
    )
    for name, both in (("one view", False), ("both views", True)):
        metrics = train(
            data, out=folder / name, arch=_network, model={"both": both}, epochs=20, jitter_copies=1, flip=False
        )
        print(f"{name}: test AUC {metrics['auc']:.3f}, EER {metrics['eer']:.1%}")
