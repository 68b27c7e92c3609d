"""Export, from a model and its data to a checked file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_fas import pretrained
from keras_fas.datasets.crops import CropSet, prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.evaluation.metrics import Metrics, error_rates
from keras_fas.evaluation.scoring import fit_threshold
from keras_fas.faces.cropping import Cropper, Crops
from keras_fas.faces.detection import as_detector
from keras_fas.inference.litert import LiteRTNetwork
from keras_fas.inference.loading import RUN_MODEL, LoadedModel, find_model, load_model
from keras_fas.inference.spec import ModelSpec, with_spec
from keras_fas.io.files import refuse_overwrite, write_bytes
from keras_fas.training.corpus import Corpus
from keras_fas.training.folder import RunFolder
from keras_fas.training.recipe import Recipe, default_recipe
from keras_fas.utils.backend import start_keras
from keras_fas.utils.errors import InputError, choose
from kfas_export import verify
from kfas_export.quantize import CALIBRATION_CAPTURES, MODES, calibration_sample, quantize


@dataclass(frozen=True)
class ExportResult:
    """The error rates are on the dev data, each at its own threshold, and None when there was no data."""

    path: Path
    keras_rates: Metrics | None = None
    file_rates: Metrics | None = None


def export(
    model: str | Path, out: str | Path, *, quantize: str | None = None, data: str | Path | None = None,
    qat: bool = False, prune: float = 0.0, steps: int = 600, imports: Sequence[str] = (), force: bool = False,
    **reading: object,
) -> ExportResult:  # fmt: skip
    """Write a `.tflite` file, if it passes the checks against the Keras model.

    Args:
        model: A run folder or `.keras` file. A pretrained name or a `.tflite` file, with no options, is copied.
        quantize: `int8` (the default), `dynamic`, `float16` or `none`.
        data: Calibration and dev data, in place of what the run recorded.
        qat: Fine-tune with int8 rounding first.
        prune: The share of each large kernel to zero first.
        steps: Batches of that fine-tuning.
        reading: `live_label`, `depth_unit`, `landmarks` or `detector`, for `data`.
    """
    out, mode, source = Path(out), quantize or "int8", find_model(model)
    choose("quantization", mode, MODES)
    if out.suffix.lower() != ".tflite":
        raise InputError(f"{out} must end in .tflite. Rename it.")
    if not 0 <= prune < 1 or steps < 1 or (qat and mode != "int8"):
        raise InputError("--prune takes a share from 0 to below 1, --steps at least 1, and --qat needs int8.")
    refuse_overwrite(out, force)
    as_it_is = source.suffix.lower() == ".tflite" and not (data or qat or prune)
    if as_it_is and quantize in (load_model(model).spec.quantization, None):
        write_bytes(out, source.read_bytes())
        return ExportResult(out)
    run = RunFolder(source.parent).settings() if source.name == RUN_MODEL and model not in pretrained.NAMES else None
    data = data or (run.data if run and run.data.exists() else None)
    if not data and (mode == "int8" or prune):
        lost = f" The run's data, {run.data}, is gone." if run else ""
        raise InputError(f"int8 and pruning need data, and {model} has none.{lost} Pass --data, or --quantize float16.")
    start_keras("tensorflow")
    loaded = load_model(model, imports, trainable=True)
    recipe = (run.recipe if run else default_recipe(loaded.spec.architecture)).changed(reading)
    graph, spec, rates = _make(loaded, mode, Path(data) if data else None, recipe, qat, prune, steps)
    write_bytes(out, with_spec(graph, spec.replace(quantization=mode), ".tflite"))
    return ExportResult(out, *rates)


def _make(
    loaded: LoadedModel, mode: str, data: Path | None, recipe: Recipe, qat: bool, prune: float, steps: int
) -> tuple[bytes, ModelSpec, list[Metrics]]:
    model, spec = loaded.keras_model, loaded.spec
    from kfas_export.convert import convert

    if data is None:
        graph = quantize(convert(model), mode)
        verify.check_runs(exported := LiteRTNetwork(graph), spec)
        verify.check_scores(loaded.network, exported, spec, mode)
        return graph, spec, []
    train, dev = _crops(spec, data, recipe, steps * recipe.batch_size if qat or prune else 10 * CALIBRATION_CAPTURES)
    threshold, scores = fit_threshold(loaded.network, spec, dev)
    before = error_rates(scores, threshold)
    if qat or prune:
        from kfas_export.compress import compress

        compress(model, train, recipe, qat, prune, steps)
    graph = quantize(convert(model), mode, _calibration(train, spec))
    verify.check_runs(exported := LiteRTNetwork(graph), spec)
    threshold, scores = fit_threshold(exported, spec, dev)
    verify.check_error_rates(before, after := error_rates(scores, threshold))
    return graph, spec.replace(threshold=threshold), [before, after]


def _crops(spec: ModelSpec, data: Path, recipe: Recipe, most: int) -> tuple[CropSet, CropSet]:
    """At most `most` of the training captures, and all the dev captures, under the model's own protocol."""
    splits = Corpus.assemble(open_dataset(data, recipe.read_options), spec).splits
    cropper = Cropper(spec.framing, as_detector(recipe.detector), recipe.landmarks)
    chosen = np.sort(np.random.default_rng(0).permutation(len(splits.train))[:most])
    train = prepare([splits.train[index] for index in chosen], cropper)
    if not len(train.usable):
        raise InputError(
            f"{data} has no usable training captures to calibrate on. Give the data the model was trained on."
        )
    return train, prepare(splits.dev, cropper)


def _calibration(train: CropSet, spec: ModelSpec) -> Iterator[Crops]:
    """Every fourth capture goes without its optional streams, as it may on the device."""
    for turn, index in enumerate(calibration_sample(train)):
        yield {name: crop * (name in spec.required or turn % 4 > 0) for name, crop in train.read([index]).items()}
