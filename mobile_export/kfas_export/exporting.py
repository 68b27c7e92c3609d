"""Export, from a model and its data to a checked file."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from keras_fas import pretrained
from keras_fas.datasets.capture import Dataset
from keras_fas.datasets.crops import CropSet, prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.evaluation.corpus import for_tuning, mixed_in, own_splits
from keras_fas.evaluation.fitting import check_max_apcer, fit_threshold
from keras_fas.evaluation.metrics import Metrics, error_rates
from keras_fas.faces.cropping import Crops
from keras_fas.faces.detector import SIGNATURES, FaceDetector
from keras_fas.inference.litert import LiteRTNetwork
from keras_fas.inference.loading import RUN_MODEL, find_model, load_model
from keras_fas.inference.spec import PAPERS, ModelSpec, read_model_file, with_spec
from keras_fas.io.files import refuse_overwrite, write_bytes
from keras_fas.training.folder import METRICS, RunFolder, RunSettings
from keras_fas.training.recipe import Recipe, default_recipe
from keras_fas.utils.backend import start_keras
from keras_fas.utils.errors import InputError, choose
from keras_fas.utils.litert import Graph
from keras_fas.utils.progress import say
from kfas_export import verify
from kfas_export.graph import joined
from kfas_export.quantize import CALIBRATION_CAPTURES, MODES, calibration_sample, quantize


@dataclass(frozen=True)
class ExportResult:
    """The error rates are on the user's dev data, and None when there was none.

    `keras_rates` are at the threshold that the model came with, if it had one. `simulated_rates` are the file's, on
    the simulated dev captures that join a pretrained model's.
    """

    path: Path
    keras_rates: Metrics | None = None
    file_rates: Metrics | None = None
    simulated_rates: Metrics | None = None


@dataclass(frozen=True)
class _Options:
    mode: str
    qat: bool
    prune: float
    steps: int
    max_apcer: float | None


def export(
    model: Any, out: str | Path, *, quantize: str | None = None, data: str | Path | None = None,
    qat: bool = False, prune: float = 0.0, steps: int = 600, max_apcer: float | None = None,
    imports: Sequence[str] = (), force: bool = False, **reading: object,
) -> ExportResult:  # fmt: skip
    """Write a `.tflite` file, with the face detector, if it passes the checks against the Keras model.

    Args:
        model: A Keras model, a run folder or a `.keras` file. A pretrained name or a `.tflite` file, with no
            options, is copied.
        quantize: `int8` (the default), `dynamic`, `float16` or `none`.
        data: Calibration and dev data, in place of what the run recorded. A Keras model is taken to have been
            trained on its train split.
        qat: Fine-tune a copy with int8 rounding first.
        prune: The share of each large kernel to zero first.
        steps: Batches of that fine-tuning.
        max_apcer: The APCER at which to fit the threshold, in place of the model's own.
        reading: `live_label`, `depth_unit`, `landmarks`, `detector` or `protocol`, for `data`.
    """
    out, options = Path(out), _Options(quantize or "int8", qat, prune, steps, max_apcer)
    choose("quantization", options.mode, MODES)
    check_max_apcer(max_apcer)
    if out.suffix.lower() != ".tflite":
        raise InputError(f"{out} must end in .tflite. Rename it.")
    if not 0 <= prune < 1 or steps < 1 or (qat and options.mode != "int8"):
        raise InputError("--prune takes a share from 0 to below 1, --steps at least 1, and --qat needs int8.")
    source, run = find_model(model) if isinstance(model, str | Path) else None, None
    refuse_overwrite(out, force)
    as_it_is = source and source.suffix.lower() == ".tflite" and not (data or qat or prune or max_apcer)
    if source and as_it_is and quantize in ((spec := load_model(model).spec).quantization, None):
        _write(out, read_model_file(source)[0], spec)
        return ExportResult(out)
    if source and source.name == RUN_MODEL and model not in pretrained.NAMES:
        run = RunFolder(source.parent).settings()
    data = data or (run.data if run and run.data.exists() else None)
    if not data:
        _check_without_data(source, run, options)
    start_keras("tensorflow")
    from keras_fas.inference.keras_file import spec_of

    loaded = load_model(model, imports, trainable=True) if source else None
    network, spec = (loaded.keras_model, loaded.spec) if loaded else (model, spec_of(model))
    recipe = (run.recipe if run else default_recipe(spec.architecture)).changed({"protocol": spec.protocol} | reading)
    spec, dataset = spec.replace(protocol=recipe.protocol), open_dataset(data, recipe.read_options) if data else None
    if dataset and not source:
        spec = for_tuning(spec, dataset)
        spec = spec.trained(dataset, own_splits(dataset, spec).train)
    with _borrowed(network):
        graph, spec, rates = _make(network, spec, dataset, recipe, options)
    _write(out, graph, spec.replace(quantization=options.mode))
    return ExportResult(out, *rates)


@contextmanager
def _borrowed(model: Any) -> Iterator[None]:
    """Meanwhile the model computes in float32, as TFLite does. It is handed back as it came."""
    from keras_fas.layers.common import every_layer

    weights, policies = model.get_weights(), [(layer, layer.dtype_policy) for layer in every_layer(model)]
    for layer, policy in policies:
        layer.dtype_policy = policy.variable_dtype
    try:
        yield
    finally:
        model.set_weights(weights)
        for layer, policy in policies:
            layer.dtype_policy = policy


def _check_without_data(source: Path | None, run: RunSettings | None, options: _Options) -> None:
    if options.mode == "int8" or options.prune or options.max_apcer:
        lost = f" The run's data, {run.data}, is gone." if run else ""
        raise InputError(
            f"int8, pruning and --max-apcer need data, and {source or 'the model'} has none.{lost} "
            "Pass --data, or --quantize float16."
        )
    if run and source and (stored := source.with_name(METRICS)).exists():
        verify.check_accepts(json.loads(stored.read_bytes())["dev"])


def _write(out: Path, graph: bytes, spec: ModelSpec) -> None:
    """The papers' models keep to dlib's detector, so their files carry none."""
    if spec.architecture not in PAPERS and not SIGNATURES.issubset(Graph(graph).inputs):
        graph = joined(graph, FaceDetector().graph.content)
    write_bytes(out, with_spec(graph, spec, ".tflite"))


def _make(
    model: Any, spec: ModelSpec, dataset: Dataset | None, recipe: Recipe, options: _Options
) -> tuple[bytes, ModelSpec, list[Metrics | None]]:
    from keras_fas.inference.keras_file import KerasNetwork
    from kfas_export.convert import convert

    network, tuning = KerasNetwork(model), options.qat or options.prune
    if dataset is None:
        graph = quantize(convert(model), options.mode)
        verify.check_runs(exported := LiteRTNetwork(graph), spec)
        verify.check_scores(network, exported, spec, options.mode)
        return graph, spec, []
    train, dev = _crops(
        spec, dataset, recipe, options.steps * recipe.batch_size if tuning else 10 * CALIBRATION_CAPTURES
    )
    before = fit_threshold(network, spec, dev, options.max_apcer)
    verify.check_accepts(error_rates(before.own, before.threshold))
    if tuning:
        from kfas_export.compress import compress

        compress(model, train, recipe, options.qat, options.prune, options.steps)
    graph = quantize(convert(model), options.mode, _calibration(train, spec))
    verify.check_runs(exported := LiteRTNetwork(graph), spec)
    after = fit_threshold(exported, spec, dev, options.max_apcer)
    verify.check_error_rates(*(error_rates(fit.scores, fit.threshold) for fit in (before, after)))
    verify.check_accepts(own := error_rates(after.own, after.threshold))
    if after.note:
        say(after.note)
    came_with = before.threshold if spec.threshold is None else spec.threshold
    return graph, after.spec, [error_rates(before.own, came_with), own, after.simulated_rates]


def _crops(spec: ModelSpec, dataset: Dataset, recipe: Recipe, most: int) -> tuple[CropSet, CropSet]:
    """At most `most` of the training captures, and all the dev captures, under the model's own protocol."""
    splits, cropper = own_splits(dataset, spec), spec.cropper(recipe.detector, recipe.landmarks)
    captures = splits.train + mixed_in(spec, "train")
    chosen = np.sort(np.random.default_rng(0).permutation(len(captures))[:most])
    train = prepare([captures[index] for index in chosen], cropper)
    if not len(train.usable):
        raise InputError(f"{dataset.path} has no usable training captures to calibrate on. Give the training data.")
    return train, prepare(splits.dev + mixed_in(spec, "dev"), cropper)


def _calibration(train: CropSet, spec: ModelSpec) -> Iterator[Crops]:
    """Every fourth capture goes without its optional streams, as it may on the device."""
    for turn, index in enumerate(calibration_sample(train)):
        yield {name: crop * (name in spec.required or turn % 4 > 0) for name, crop in train.read([index]).items()}
