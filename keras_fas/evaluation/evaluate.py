"""Measuring a model on a data set, at the threshold that the model carries."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_fas.datasets.capture import Capture, Dataset
from keras_fas.datasets.crops import CropSet, prepare
from keras_fas.evaluation.metrics import Metrics, error_rates, measure
from keras_fas.evaluation.mistakes import worst_mistakes
from keras_fas.evaluation.perturbations import TESTS
from keras_fas.evaluation.protocols import get_protocol
from keras_fas.evaluation.report import origin_of, write_report
from keras_fas.evaluation.scores import Scores
from keras_fas.evaluation.scoring import score_crops
from keras_fas.faces.cropping import Cropper
from keras_fas.inference.loading import LoadedModel
from keras_fas.io.files import write_json
from keras_fas.utils.errors import InputError, choose


@dataclass(frozen=True)
class Evaluation:
    model: LoadedModel
    crops: CropSet
    scores: Scores
    metrics: Metrics
    facts: dict[str, str]

    def write(self, folder: Path, show_mistakes: bool = False) -> None:
        threshold, network = self.model.threshold, getattr(self.model.network, "model", None)
        self.scores.write(folder / "scores.csv")
        write_report(
            folder / "report.html", self.scores, threshold, facts=self.facts, origin=self.metrics["data"],
            mistakes=worst_mistakes(self.crops, self.scores, threshold, network) if show_mistakes else [],
        )  # fmt: skip
        write_json(folder / "metrics.json", self.metrics)


def _held_out(model: LoadedModel, dataset: Dataset, protocol: str, own: bool) -> list[Capture]:
    """The test split if the list has splits or is the model's `own` training list; otherwise every capture."""
    rule = get_protocol(protocol)
    if dataset.has_splits or own:
        captures = rule.split(dataset, model.spec.split_by).test
    else:
        captures = rule.tested(dataset.labelled(), dataset)
    if not captures:
        raise InputError(f"{dataset.path} has no test captures. Mark some rows test, or use other data.")
    if not own:
        model.spec.require_unseen(captures)
    return captures


def evaluate(
    model: LoadedModel,
    dataset: Dataset,
    protocol: str | None = None,
    test: str = "species",
    cropper: Cropper | None = None,
) -> Evaluation:
    """Without `protocol`, a model's own data is tested under the protocol it was trained with."""
    condition, threshold = choose("test", test.lower(), TESTS), model.threshold
    model.spec.require_dataset(dataset)
    own = model.spec.was_trained_on(dataset)
    protocol = protocol or (model.spec.protocol if own else "default")
    captures = _held_out(model, dataset, protocol, own)
    crops = prepare(captures, cropper or model.cropper())
    resized = None
    if condition.scale != 1 and hasattr(model.network, "at_size"):
        resized = model.network.at_size(round(model.spec.crop_size * condition.scale))
    scores = score_crops(resized or model.network, crops, lambda batch: condition.apply(batch, resized is not None))
    scores = scores.grouped(condition.groups)
    metrics = measure(scores, threshold) | {"protocol": protocol, "test": test, "data": origin_of(captures)}
    tones = np.array([capture.skin_tone for capture in captures])
    if any(capture.skin_tone for capture in captures):
        metrics["by_skin_tone"] = {
            tone: error_rates(scores.take(tones == tone), threshold) for tone in sorted(set(tones.tolist()))
        }
    facts = {
        "Model": model.spec.architecture,
        "Data": dataset.path.resolve().name,
        "Protocol": protocol,
        "Test": test,
    }
    return Evaluation(model, crops, scores, metrics, facts)
