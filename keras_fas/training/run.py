"""One training run, from data to a finished run folder."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from keras_fas import pretrained
from keras_fas.datasets.capture import Dataset
from keras_fas.datasets.crops import CropSet, prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.datasets.splits import require_both_classes
from keras_fas.evaluation.metrics import Metrics
from keras_fas.faces.cropping import Cropper
from keras_fas.faces.detection import as_detector
from keras_fas.inference.loading import RUN_MODEL, LoadedModel, load_model
from keras_fas.inference.spec import ModelSpec
from keras_fas.io.files import refuse_overwrite, write_json
from keras_fas.training.corpus import Corpus
from keras_fas.training.folder import SETTINGS, RunFolder, RunSettings, fits
from keras_fas.training.recipe import FINE_TUNING, PAPER_RECIPES, Recipe, default_recipe
from keras_fas.utils.backend import start_keras
from keras_fas.utils.errors import InputError
from keras_fas.utils.progress import say
from keras_fas.utils.quiet import quiet


def train(
    data: str | Path, *, out: str | Path, arch: str | Callable[..., Any] | None = None, init: str | Path | None = None,
    imports: Sequence[str] = (), resume: bool = False, force: bool = False, **settings: Any,
) -> Metrics:  # fmt: skip
    """Train a model into the run folder `out`, and return what its `metrics.json` holds.

    Args:
        data: A manifest or a data set's folder.
        arch: `slnet`, `msfa`, `slnet-mobile`, `msfa-mobile`, `module:function`, or a function that builds a model.
        init: A model to fine-tune, in place of `arch`.
        imports: Modules that hold your own layers, for `init`.
        resume: Continue the run in `out`, or start it if there is none.
        force: Replace the run in `out`.
        settings: Keys of the recipe, such as `epochs=10` or `protocol="slnet-1"`.
    """
    folder = RunFolder(Path(out))
    stored = folder.settings() if resume else None
    if not stored:
        refuse_overwrite(folder.path, force, SETTINGS)
    init = init or (stored.init if stored else None)
    if stored and not arch and ":" in stored.arch and not init:
        raise InputError(f"{out} trains your own model. To import its code again, pass --arch {stored.arch}.")
    arch = arch or (stored.arch if stored and not init else None)
    if not arch and not init:
        raise InputError("Say what to train: --arch slnet, msfa, slnet-mobile or msfa-mobile, or --init MODEL.")
    if init and Path(init).resolve() in (folder.path.resolve(), (folder.path / RUN_MODEL).resolve()):
        raise InputError(f"{out} holds the model to start from. Choose another folder for the new run.")
    start_keras("tensorflow", "jax")
    with quiet():
        import keras

        from keras_fas.inference.keras_file import describe
        from keras_fas.layers import Matcher
        from keras_fas.training.architectures import ARCHITECTURES, build, find_builder
        from keras_fas.training.devices import find_devices
        from keras_fas.training.loop import Loop
        from keras_fas.training.pipeline import Feed
        from keras_fas.training.results import finish

        devices = find_devices()
    start = load_model(init, imports, trainable=True) if init else None
    name = _architecture_name(arch, start, list(ARCHITECTURES))
    recipe = _resolve(name, start, stored, settings)
    dataset = open_dataset(data, recipe.read_options)
    run = RunSettings(
        data=dataset.path.resolve(), fingerprint=dataset.fingerprint(), arch=name, recipe=recipe,
        init=str(init if init in pretrained.NAMES else Path(init).resolve()) if init else None,
    )  # fmt: skip
    if stored and (stored.arch, stored.fingerprint) != (run.arch, run.fingerprint):
        raise InputError(
            f"{out} was started as {stored.arch} on other data or another model ({stored.data}). Start a new run."
        )

    def make_model() -> keras.Model:
        """A resumed run keeps the model that it stored, even if a name or a default now means another."""
        keras.utils.set_random_seed(recipe.seed)
        builder = None if init else find_builder(arch or name)
        model = build(builder, recipe.model, dataset) if builder else load_model(str(init), imports, True).keras_model
        if start and start.spec.rehearse:  # the rehearsal has too few look-alikes to keep a matcher from forgetting
            for layer in model.layers:
                layer.trainable = layer.trainable and not isinstance(layer, Matcher)
        saved = folder.load_checkpoint() if stored and (folder.path / RUN_MODEL).exists() else None
        if saved and not fits(model.variables, saved.weights):
            return load_model(folder.path, [*imports, *([builder.__module__] if builder else [])]).keras_model
        return model

    judge = make_model()
    spec = _tuning_spec(start.spec, dataset) if start else _fresh_spec(describe(judge, name), recipe)
    spec = spec.replace(
        architecture=name,
        protocol=recipe.protocol,
        max_apcer=recipe.max_apcer,
        trained_on=run.fingerprint,
        trained_at=dataset.place(),
    )
    train_crops, dev, test = _crops(Corpus.assemble(dataset, spec), spec, recipe)
    with folder.locked() if devices.is_chief else nullcontext():
        if devices.is_chief and not stored:
            refuse_overwrite(folder.path, force, SETTINGS)
            folder.clear()
        if devices.is_chief:
            write_json(folder.path / SETTINGS, run.model_dump(mode="json"))
        with devices.scope():
            model = make_model() if devices.replicas > 1 else judge
        stepper = devices.stepper(model, Feed(train_crops, recipe, devices.replicas))
        history = Loop(stepper, judge, spec, dev, folder, devices).run(folder.load_checkpoint() if stored else None)
        return finish(judge, spec, dev, test, history, run, folder if devices.is_chief else None)


def _architecture_name(arch: str | Callable[..., Any] | None, start: LoadedModel | None, ours: list[str]) -> str:
    name = arch if isinstance(arch, str) else arch and f"{arch.__module__}:{getattr(arch, '__name__', 'build')}"
    if start and name and start.spec.architecture in ours and name != start.spec.architecture:
        raise InputError(f"{start.path} is a {start.spec.architecture} model, not {name}. Leave out --arch.")
    return start.spec.architecture if start else str(name)


def _resolve(name: str, start: LoadedModel | None, stored: RunSettings | None, settings: Mapping[str, Any]) -> Recipe:
    if stored:
        recipe = stored.recipe.changed(settings)
        longer = recipe.epochs > stored.recipe.epochs and len(recipe.stages) == 1
        for key, was in stored.recipe:
            if getattr(recipe, key) != was and not (key == "epochs" and longer):
                raise InputError(f"The run was started with {key}={was}. Resume with that, or start a new run.")
        return recipe
    recipe = default_recipe(name)
    if start:
        own = {"max_apcer": start.spec.max_apcer, "second_look": bool(start.spec.second_look)}
        recipe = recipe.changed(own | ({} if name in PAPER_RECIPES else FINE_TUNING))
        if start.spec.rehearse and start.spec.kind == "stereo":  # any faster, and it forgets more than it rehearses
            recipe = recipe.changed({"learning_rate": 1e-4})
        fixed = {"model", "margin", "registration"} & {key for key, value in settings.items() if value}
        if recipe.changed(settings).second_look != recipe.second_look:
            fixed.add("second_look")
        if fixed:
            raise InputError(f"--init keeps the model's own {' and '.join(sorted(fixed))}. Leave that setting out.")
    return recipe.changed(settings)


def _fresh_spec(spec: ModelSpec, recipe: Recipe) -> ModelSpec:
    if spec.kind == "stereo":
        spec = spec.replace(
            registration=recipe.registration or ("landmarks" if recipe.landmarks else spec.registration)
        )
        if recipe.second_look and spec.registration == "homography":
            spec = spec.with_second_look()
    elif recipe.drop_streams:
        spec = spec.replace(required=["depth"] if "depth" in spec.streams else spec.streams[:1])
    return spec.replace(margin=recipe.margin or spec.margin)


def _tuning_spec(spec: ModelSpec, dataset: Dataset) -> ModelSpec:
    one_subject = len({capture.subject for capture in dataset.captures}) == 1 and not dataset.captures[0].split
    if one_subject:
        say("There is one subject, so the data is split by clip. The error rates hold for that person only.")
    no_attacks = all(capture.live for capture in dataset.captures)
    if no_attacks and spec.rehearse:
        say("No attacks were recorded: simulated ones are mixed in, and the threshold will not be lowered.")
    return spec.replace(
        split_by="clip" if one_subject else "subject", min_threshold=spec.threshold if no_attacks else None
    )


def _crops(corpus: Corpus, spec: ModelSpec, recipe: Recipe) -> tuple[CropSet, ...]:
    cropper, splits = Cropper(spec.framing, as_detector(recipe.detector), recipe.landmarks), corpus.splits
    for captures, name in ((splits.train, "train"), (splits.dev, "dev")):
        require_both_classes(captures, f"The {name} split of {corpus.dataset.path}")
    sets = (
        prepare(splits.train, cropper, 1 + recipe.jitter_copies),
        prepare(splits.dev, cropper),
        prepare(splits.test, cropper),
    )
    for crops, name in zip(sets[:2], ("train", "dev"), strict=True):
        if skipped := [reason for reason in crops.reasons if reason]:
            say(f"{len(skipped)} of {len(crops.reasons)} {name} captures are unusable; the first: {skipped[0]}.")
        require_both_classes(
            [crops.captures[index] for index in crops.usable], f"The {name} split of {corpus.dataset.path}"
        )
    return sets
