"""The captures that one training, calibration or export works from."""

from keras_fas.datasets.capture import Capture, Dataset
from keras_fas.datasets.simulated import simulated_captures
from keras_fas.datasets.splits import Splits
from keras_fas.evaluation.protocols import get_protocol
from keras_fas.inference.spec import ModelSpec


def own_splits(dataset: Dataset, spec: ModelSpec) -> Splits:
    """The list, split by the spec's protocol."""
    spec.require_dataset(dataset)
    own, splits = spec.was_trained_on(dataset), get_protocol(spec.protocol).split(dataset, spec.split_by)
    if not own:
        spec.require_unseen(splits.dev)
    return splits


def mixed_in(spec: ModelSpec, split: str) -> list[Capture]:
    """The simulated captures that join a split of the user's, if the model is a pretrained one or comes from one."""
    unseen, captures = get_protocol(spec.protocol).unseen, simulated_captures(spec.kind) if spec.mix_simulated else []
    return [capture for capture in captures if capture.split == split and capture.attack not in unseen]


def for_tuning(spec: ModelSpec, dataset: Dataset) -> ModelSpec:
    """The spec of a model that trains on from here. One subject alone is split by clip."""
    alone = len({capture.subject for capture in dataset.captures}) == 1 and not dataset.has_splits
    return spec.replace(
        split_by="clip" if alone else "subject", min_threshold=spec.floor, trained_on=None, trained_at=None,
        trained_sample="",
    )  # fmt: skip
