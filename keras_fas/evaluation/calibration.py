"""Refitting a model's threshold without training."""

from pathlib import Path

from keras_fas.datasets.capture import Dataset
from keras_fas.datasets.crops import prepare
from keras_fas.evaluation.corpus import mixed_in, own_splits
from keras_fas.evaluation.fitting import Fit, check_max_apcer, fit_threshold
from keras_fas.faces.cropping import Cropper
from keras_fas.inference.loading import LoadedModel
from keras_fas.inference.spec import read_model_file, with_spec
from keras_fas.io.files import refuse_overwrite, write_bytes
from keras_fas.utils.errors import InputError


def calibrate(
    model: LoadedModel, dataset: Dataset, out: Path, cropper: Cropper, max_apcer: float | None = None,
    force: bool = False,
) -> Fit:  # fmt: skip
    """Write a copy of the model whose threshold comes from the data's dev split, or all of it if it has none."""
    if out.suffix.lower() != model.path.suffix.lower():
        raise InputError(f"{out} must end in {model.path.suffix}, like the model. kfas export converts between them.")
    check_max_apcer(max_apcer)
    refuse_overwrite(out, force)
    (spec := model.spec).require_dataset(dataset)
    if dataset.has_splits or spec.was_trained_on(dataset):
        dev = own_splits(dataset, spec).dev
    else:
        spec.require_unseen(dev := dataset.labelled())
    if not dev:
        raise InputError(
            f"{dataset.path} has no dev captures, and test ones never fit a threshold. Mark some rows dev."
        )
    fit = fit_threshold(model.network, spec, prepare(dev + mixed_in(spec, "dev"), cropper), max_apcer)
    write_bytes(out, with_spec(read_model_file(model.path)[0], fit.spec, out.suffix))
    return fit
