"""Training rates through the real input pipeline, against the same step on one batch held in memory.

It also times `kfas train` from its launch to the end of its first step, with the crops in the cache.

Usage: python benchmarks/throughput.py STEREO_DATA MULTIMODAL_DATA
"""

import os
import sys
import tempfile
import time

os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # as `kfas train` does

import numpy as np
import tensorflow as tf
from common import measured

from keras_fas.datasets.crops import prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.faces.cropping import Cropper
from keras_fas.inference.keras_file import describe
from keras_fas.training.architectures import ARCHITECTURES
from keras_fas.training.pipeline import Feed
from keras_fas.training.recipe import default_recipe
from keras_fas.training.step_tensorflow import TensorFlowStepper

ONE_STEP = """
import os
from kfas_cli.main import main
from keras_fas.utils import progress
progress.track = lambda items, name, total: (next(items), os._exit(0)) if name.startswith("Epoch") else items
main()
"""

for arch, data in (("slnet-mobile", 1), ("msfa-mobile", 2)):
    with tempfile.TemporaryDirectory() as run:
        command = ["train", sys.argv[data], "--arch", arch, "--out", run, "--force"]
        seconds = [measured(*command, program=[sys.executable, "-c", ONE_STEP])[0] for _ in range(2)]
    print(f"{arch}: the first step ends after {seconds[1]:.1f} s")
for arch, data, steps in (("slnet-mobile", 1, 50), ("msfa-mobile", 2, 50), ("slnet", 1, 3)):
    model, recipe = ARCHITECTURES[arch](), default_recipe(arch)
    spec = describe(model, arch)
    framing = (spec.replace(required=["depth"]) if spec.kind == "multimodal" else spec).framing
    feed = Feed(prepare(open_dataset(sys.argv[data]).captures[:1000], Cropper(framing)), recipe)
    stepper = TensorFlowStepper(model, feed, tf.distribute.get_strategy())
    order = np.resize(feed.order("plain", 0), (steps, 1, feed.per_replica))
    batch, rate = next(iter(stepper.dataset(order, 0, tf.distribute.InputContext()))), tf.constant(1e-4)
    stepper.step(batch, rate)
    fed, held = [], []
    for _ in range(10 if steps > 3 else 3):  # in turn, as the load on a shared machine drifts
        start = time.perf_counter()
        list(stepper.epoch(order, 0))
        fed.append(order.size / (time.perf_counter() - start))
        start = time.perf_counter()
        for _ in range(steps):
            stepper.step(batch, rate).numpy()
        held.append(order.size / (time.perf_counter() - start))
    print(f"{arch}: {np.median(fed):.0f} captures/s, {np.median(fed) / np.median(held):.0%} of the rate in memory")
