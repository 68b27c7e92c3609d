"""What a finished run leaves: its threshold, scores, metrics and the report."""

from typing import Any

import keras
import numpy as np

from keras_fas.datasets.crops import CropSet
from keras_fas.evaluation.fitting import fit_threshold
from keras_fas.evaluation.metrics import Metrics, error_rates, measure
from keras_fas.evaluation.mistakes import worst_mistakes
from keras_fas.evaluation.report import origin_of, write_report
from keras_fas.evaluation.scoring import score_crops
from keras_fas.inference.keras_file import KerasNetwork, save
from keras_fas.inference.loading import RUN_MODEL, LoadedModel
from keras_fas.inference.spec import ModelSpec
from keras_fas.io.files import write_json
from keras_fas.training.folder import DEV_SCORES, METRICS, REPORT, TEST_SCORES, RunFolder, RunSettings
from keras_fas.utils.progress import say

_PAPER_DEVIATION = (
    "Deviation from the paper: the views were aligned by template matching, as no --landmarks file was given."
)


def finish(
    model: keras.Model, spec: ModelSpec, dev: CropSet, test: CropSet, history: list[dict[str, Any]],
    run: RunSettings, folder: RunFolder | None, start: LoadedModel | None,
) -> Metrics:  # fmt: skip
    """The test metrics, with the dev metrics under `dev`. Both are of the user's own captures.

    After fine-tuning, `before` has the rates of the model that it started from, on the same captures as the report,
    and `simulated` those of the dev captures that were mixed in. Workers other than the chief have no folder.
    """
    network = KerasNetwork(model)
    fit = fit_threshold(network, spec, dev, run.asked_apcer)
    threshold, dev_scores, test_scores = fit.threshold, fit.own, score_crops(network, test)
    own_dev = dev.subset(np.flatnonzero(~fit.mixed_in))
    shown, scores = (test, test_scores) if test.captures else (own_dev, dev_scores)
    metrics = measure(test_scores, threshold) | {
        "dev": measure(dev_scores, threshold),
        "data": origin_of(shown.captures),
    }
    if start and start.spec.threshold is not None:
        metrics["before"] = error_rates(score_crops(start.network, shown), start.threshold)
    if simulated := fit.simulated_rates:
        metrics["simulated"] = simulated
    if folder is None:
        return metrics
    if fit.note:
        say(fit.note)
    save(model, fit.spec, folder.path / RUN_MODEL)
    dev_scores.write(folder.path / DEV_SCORES)
    notes = [_PAPER_DEVIATION] * (run.arch == "slnet" and spec.registration == "translation")
    notes += ["One subject, split by clip: these rates hold for that person only."] * (spec.split_by == "clip")
    if test.captures:
        test_scores.write(folder.path / TEST_SCORES)
    else:
        notes.append("There was no test split. These are the dev captures, which chose the threshold, so they flatter.")
    write_report(
        folder.path / REPORT, scores, threshold, history=history, notes=notes, origin=origin_of(shown.captures),
        facts={"Model": run.arch, "Data": run.data.name, "Protocol": spec.protocol},
        mistakes=worst_mistakes(shown, scores, threshold, model) if run.recipe.show_mistakes else [],
    )  # fmt: skip
    write_json(folder.path / METRICS, metrics)
    return metrics
