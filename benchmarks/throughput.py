"""Training rates through the real input pipeline, against the same step on one batch held in memory.

Usage: python benchmarks/throughput.py STEREO_DATA MULTIMODAL_DATA
"""

import os
import sys
import time

os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # as `kfas train` does

import numpy as np
import tensorflow as tf

from keras_fas.datasets.crops import prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.faces.cropping import Cropper
from keras_fas.inference.keras_file import describe
from keras_fas.training.architectures import ARCHITECTURES
from keras_fas.training.pipeline import Feed
from keras_fas.training.recipe import RECIPES, Recipe
from keras_fas.training.step import Stepper

tf.config.experimental.enable_op_determinism()
for arch, data, steps in (("slnet-mobile", 1, 50), ("msfa-mobile", 2, 50), ("slnet", 1, 3)):
    model, recipe = ARCHITECTURES[arch](), RECIPES.get(arch, Recipe())
    spec = describe(model, arch)
    framing = (spec.replace(required=["depth"]) if spec.kind == "multimodal" else spec).framing
    feed = Feed(prepare(open_dataset(sys.argv[data]).captures[:1000], Cropper(framing)), recipe)
    stepper = Stepper(model, feed, tf.distribute.get_strategy())
    order = np.resize(feed.order("plain", 0), (steps, 1, feed.per_replica))
    batch, rate = next(iter(feed.dataset(order, 0, tf.distribute.InputContext()))), tf.constant(1e-4)
    stepper.step(batch, rate)
    fed, held = [], []
    for _ in range(3):
        start = time.perf_counter()
        list(stepper.epoch(order, 0))
        fed.append(order.size / (time.perf_counter() - start))
        start = time.perf_counter()
        for _ in range(steps):
            stepper.step(batch, rate)[0].numpy()
        held.append(order.size / (time.perf_counter() - start))
    print(f"{arch}: {np.median(fed):.0f} captures/s, {np.median(fed) / np.median(held):.0%} of the rate in memory")
