"""Draws the README's picture: a simulated live face and a print, with their disparity maps.

Usage: python benchmarks/picture.py OUT.png [--portraits DIR --heads FILE] [--subject N]
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

from keras_fas import LivenessChecker
from keras_fas.inference.explanation import inner_maps
from keras_fas.inference.loading import load_model
from keras_fas.simulation.assets import load_assets
from keras_fas.simulation.studio import Studio

parser = argparse.ArgumentParser(description=__doc__)
for name in ("out", "--portraits", "--heads"):
    parser.add_argument(name, type=Path)
parser.add_argument("--subject", type=int, default=0)
args = parser.parse_args()

checker, model = LivenessChecker.load("stereo"), load_model("stereo", trainable=True).keras_model
studio = Studio("stereo", ["live", "print"], size=(256, 256), assets=load_assets(args.portraits, args.heads, "test"))
figure = Figure(figsize=(10, 2), layout="constrained")
for take, axes in zip(studio.film(args.subject), figure.subplots(1, 6).reshape(2, 3), strict=True):
    images, box = take.shot.images, take.shot.box
    crops = {name: crop[None].astype("float32") for name, crop in checker.cropper.crop(images, {"right": box}).items()}
    result = checker.check(**images, box=box)
    for one, view in zip(axes, images, strict=False):
        one.imshow(images[view])
        one.set_title(f"{take.species}, {view}", fontsize=10)
    axes[2].imshow(inner_maps(model, crops)[0], cmap="coolwarm", vmin=0, vmax=1, interpolation="bicubic")
    axes[2].set_title(f"{result.verdict.value}: {result.score:+.1f}", fontsize=10, fontweight="bold")
    for one in axes:
        one.set_axis_off()
figure.savefig(args.out, dpi=100)
