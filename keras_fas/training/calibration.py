"""Refitting a model's threshold without training."""

from pathlib import Path

from keras_fas.datasets.capture import Dataset
from keras_fas.datasets.crops import prepare
from keras_fas.evaluation.metrics import Metrics, error_rates
from keras_fas.evaluation.scoring import fit_threshold
from keras_fas.faces.cropping import Cropper
from keras_fas.inference.loading import LoadedModel
from keras_fas.inference.spec import read_model_file, with_spec
from keras_fas.io.files import refuse_overwrite, write_bytes
from keras_fas.training.corpus import Corpus, rehearsal
from keras_fas.utils.errors import InputError


def calibrate(model: LoadedModel, dataset: Dataset, out: Path, cropper: Cropper, force: bool = False) -> Metrics:
    """Write a copy of the model whose threshold comes from the data's dev split, or all of it if it has none."""
    if out.suffix.lower() != model.path.suffix.lower():
        raise InputError(f"{out} must end in {model.path.suffix}, like the model. kfas export converts between them.")
    refuse_overwrite(out, force)
    spec = model.spec
    spec.require_dataset(dataset)
    if dataset.captures[0].split or spec.was_trained_on(dataset):
        dev = Corpus.assemble(dataset, spec).splits.dev
    else:
        dev = dataset.labelled() + (rehearsal(spec).dev if spec.rehearse else [])
    recorded_attacks = any(capture.live is False for capture in dataset.captures)
    spec = spec.replace(min_threshold=None if recorded_attacks else spec.threshold)
    threshold, scores = fit_threshold(model.network, spec, prepare(dev, cropper))
    write_bytes(out, with_spec(read_model_file(model.path)[0], spec.replace(threshold=threshold), out.suffix))
    return error_rates(scores, threshold)
