"""Training the detector's four networks, choosing their thresholds, and writing them as one file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_fas.faces.detector import KINDS, proposals, verified
from keras_fas.faces.pyramid import CANVAS, CROP, Pyramid
from keras_fas.io.files import whole, write_bytes
from keras_fas.models import face_detector as networks
from keras_fas.training.muon import ConvolutionMuon
from keras_fas.utils.errors import InputError
from keras_fas.utils.litert import Graph
from keras_fas.utils.progress import say
from kfas_export.convert import convert_signature
from kfas_export.graph import joined
from kfas_export.quantize import quantize
from kfas_recipes.detector import pictures, proposing, verifying
from kfas_recipes.detector.pictures import Album

_BATCH = 128
_EVERYTHING = -30.0  # a threshold that every proposal passes
_PROPOSALS = 3  # false ones in a dev frame without faces, on average; each costs a verification
_FALSE_BOXES = 0.02  # in such a frame, on average


@dataclass(frozen=True)
class Plan:
    """`epochs` gives the proposal and the verification network's for each kind of frame. Each is drawn afresh."""

    epochs: dict[str, tuple[int, int]]
    steps: int = 100
    subjects: int = 2400
    dev_frames: int = 3000

    def lasting(self, epochs: int | None) -> "Plan":
        """With this many epochs for every network, if given."""
        if epochs is not None and epochs < 1:
            raise InputError(f"--epochs is {epochs}. Give at least 1.")
        return replace(self, epochs=dict.fromkeys(KINDS, (epochs, epochs))) if epochs else self


PLAN = Plan({"picture": (50, 240), "depth": (20, 60)})


def _fitted(model: keras.Model, loss: Any, draw: Callable[..., Any], epochs: int, steps: int, file: Path) -> None:
    """The weights file holds the optimizer too, whose count of steps tells where to resume."""
    rate = keras.optimizers.schedules.CosineDecay(
        1e-4, (epochs - 1) * steps + 1, warmup_target=6e-3, warmup_steps=steps
    )
    model.compile(ConvolutionMuon(rate, weight_decay=0.03), loss, jit_compile=False, steps_per_execution=1)
    model.optimizer.exclude_from_weight_decay([weight for weight in model.trainable_variables if weight.ndim < 2])
    model.optimizer.build(model.trainable_variables)
    if file.exists():
        model.load_weights(file)
    for epoch in range(int(model.optimizer.iterations) // steps, epochs):
        rng = np.random.default_rng([epoch, *file.name.encode()])
        images, targets = draw(rng, count=steps * _BATCH)
        batches = rng.permutation(len(images)).reshape(steps, _BATCH)
        losses = [model.train_on_batch(images[rows].astype(np.float32), targets[rows]) for rows in batches]
        with whole(file) as scratch:
            model.save_weights(scratch)
        say(f"{file.name.partition('.')[0]}, epoch {epoch + 1}/{epochs}: loss {np.mean(losses):.4f}")


def _exported(model: keras.Model, name: str, samples: np.ndarray, threshold: float) -> bytes:
    """The int8 signature. Its logits come less the threshold, so that a host compares them with 0."""
    given, size, output, decode = {
        "propose": ("image", CANVAS, "proposals", networks.candidates),
        "verify": ("crop", CROP, "face", networks.face),
    }[name.partition("_")[0]]

    def run(inputs: dict[str, Any]) -> dict[str, Any]:
        rows = decode(model(inputs[given], training=False))
        return {output: rows - threshold * np.eye(1, rows.shape[1], dtype=np.float32)}

    graph = convert_signature(model, name, run, {given: (1, size, size, 1)})
    return quantize(graph, "int8", ({given: one.reshape(1, size, size, 1).astype(np.float32)} for one in samples))


def _passing(scores: list[float], count: float) -> float:
    """The threshold that about `count` of the scores pass, which were taken at the threshold `_EVERYTHING`."""
    return _EVERYTHING + sorted([*scores, 0], reverse=True)[min(int(count), len(scores))]


def _signatures(kind: str, train: Album, dev: Album, plan: Plan, out: Path) -> list[bytes]:
    rng, depth = np.random.default_rng(0), kind == "depth"
    empty = [Pyramid(verifying.frame(rng, dev, 0).image, depth) for _ in range(plan.dev_frames)]
    keras.utils.set_random_seed(0)
    proposer, verifier = networks.proposal_network(kind), networks.verification_network(kind)
    draw = partial(proposing.patches, album=train)
    _fitted(proposer, proposing.loss, draw, plan.epochs[kind][0], plan.steps, out / f"propose_{kind}.weights.h5")
    canvases = np.array([Pyramid(verifying.frame(rng, train, 5).image, depth).canvas()[0] for _ in range(100)])
    everything = Graph(_exported(proposer, f"propose_{kind}", canvases, _EVERYTHING))
    scores = [score for pyramid in empty for score, *_ in proposals(everything, pyramid)]
    proposing_graph = _exported(proposer, f"propose_{kind}", canvases, _passing(scores, _PROPOSALS * len(empty)))

    def score(crops: np.ndarray) -> np.ndarray:
        parts = np.array_split(crops.astype(np.float32), -(-len(crops) // _BATCH))
        return np.concatenate([verifier.predict_on_batch(part)[:, 0] for part in parts])

    draw = partial(verifying.crops, album=train, proposer=everything, score=score)
    _fitted(verifier, verifying.loss, draw, plan.epochs[kind][1], plan.steps, out / f"verify_{kind}.weights.h5")
    crops = draw(rng, count=400)[0]
    both = Graph(joined(proposing_graph, _exported(verifier, f"verify_{kind}", crops, _EVERYTHING)))
    faces = (verified(both, pyramid, *place) for pyramid in empty for _, *place in proposals(both, pyramid))
    scores = [face.score for face in faces if face]
    threshold = _passing(scores, _FALSE_BOXES * len(empty))
    say(f"The threshold for {kind} is {threshold:.2f}.")
    return [proposing_graph, _exported(verifier, f"verify_{kind}", crops, threshold)]


def pretrain_detector(
    out: Path, scenes: Path, backgrounds: Path, portraits: Path | None, heads: Path | None, plan: Plan = PLAN
) -> Path:
    """Train what `out` lacks, and write `detector.tflite` there."""
    albums = {split: {kind: Album() for kind in KINDS} for split in pictures.SEEDS}
    for split, own in albums.items():
        pictures.add_scenes(own["picture"], scenes, split)
        pictures.add_backgrounds(own["picture"], backgrounds, split)
        pictures.add_renderings(own, portraits, heads, split, plan.subjects if split == "train" else plan.subjects // 8)
    graphs = [_signatures(kind, albums["train"][kind], albums["dev"][kind], plan, out) for kind in KINDS]
    write_bytes(file := out / "detector.tflite", joined(*(graph for pair in graphs for graph in pair)))
    return file
