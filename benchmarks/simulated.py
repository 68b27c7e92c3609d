"""A shipped model's error rates on simulated subjects that it has never seen.

Usage: python benchmarks/simulated.py {stereo|multimodal} FOLDER [--portraits DIR --heads FILE] [--model MODEL]
FOLDER gets 3,000 subjects, so 3,000 captures of each species, unless it has them already.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from keras_fas.datasets.capture import Capture
from keras_fas.datasets.crops import prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.evaluation.evaluate import evaluate
from keras_fas.evaluation.metrics import error_rates, headline, percent
from keras_fas.evaluation.scoring import score_crops
from keras_fas.faces.boxes import Box
from keras_fas.inference.loading import load_model
from keras_fas.simulation.dataset import Simulation
from kfas_recipes.pretraining import PLANS, TEST_SEED

STRANGERS = 5  # whose left views each live capture is tried with


def nudged(box: Box, turn: int) -> Box:
    """Moved by 15% of its side in one of four directions, or grown or shrunk by 15%."""
    step = 0.15 * box.side
    moves = [box.shifted(step, 0), box.shifted(-step, 0), box.shifted(0, step), box.shifted(0, -step)]
    return [*moves, box.grown(1.15), box.grown(0.85)][turn % 6]


def with_strangers(live: list[Capture]) -> list[Capture]:
    """Each capture with the left views of the next few, where those are another subject's."""
    pairs = ((own, live[(n + step) % len(live)]) for n, own in enumerate(live) for step in range(1, STRANGERS + 1))
    return [
        replace(own, sources=own.sources | {"left": other.sources["left"]}, live=False, attack="mismatch")
        for own, other in pairs
        if own.subject != other.subject
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=PLANS)
    for name in ("folder", "--portraits", "--heads", "--model"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--subjects", type=int, default=3000)
    args = parser.parse_args()
    if not args.folder.exists():
        Simulation(
            args.kind, args.subjects, 1, seed=TEST_SEED, live_clips=1, held_out=(0, args.subjects),
            size=PLANS[args.kind].training.data.size,
            portraits=args.portraits, heads=args.heads,
        ).write(args.folder)  # fmt: skip
    model = load_model(args.model or args.kind)
    result = evaluate(model, open_dataset(args.folder))
    metrics, live = result.metrics, result.scores.live
    print(headline(metrics), f"pooled APCER {percent(metrics['apcer_pooled'])}, EER {percent(metrics['eer'])}")
    print({name: percent(rate) for name, rate in metrics["apcer_by_attack"].items()}, metrics["counts"])
    print("intervals", {name: metrics["intervals"][name] for name in ("apcer", "bpcer")})
    for tone, rates in metrics["by_skin_tone"].items():
        print(f"skin tone {tone}: BPCER {percent(rates['bpcer'])}, pooled APCER {percent(rates['apcer_pooled'])}")
    if args.model:
        return
    if args.kind == "multimodal":
        bare = score_crops(model.network, result.crops, lambda batch: {k: v * (k == "depth") for k, v in batch.items()})
        print("depth alone:", headline(error_rates(bare, model.threshold)))
    rows = np.r_[np.flatnonzero(live), np.flatnonzero(~live)[: live.sum()]]  # all that are live, and as many attacks
    accepted, some = result.scores.score[rows] >= model.threshold, result.crops.subset(rows)
    moved = [replace(c, boxes={k: nudged(box, n) for k, box in c.boxes.items()}) for n, c in enumerate(some.captures)]
    flipped = (score_crops(model.network, prepare(moved, model.cropper())).score >= model.threshold) != accepted
    print(f"flips when the box changes by 15%: {percent(flipped.mean())} (live {percent(flipped[live[rows]].mean())})")
    if args.kind == "stereo":
        mixed = with_strangers([one for one in result.crops.captures if one.live])
        passed = score_crops(model.network, prepare(mixed, model.cropper())).score >= model.threshold
        print(f"live with another subject's left view: {passed.sum()} of {len(mixed)} accepted")
    twin = load_model(args.kind, trainable=True)
    by_twin = score_crops(twin.network, some).score >= twin.threshold
    print(f"agreement with Keras: {percent((by_twin == accepted).mean())}")


if __name__ == "__main__":
    main()
