"""What a Keras user expects of every public layer and model. These also run on JAX."""

import doctest
import inspect
import os
import subprocess
import sys

import keras
import numpy as np
import pytest
from keras import ops, tree

from keras_fas import layers, models
from keras_fas.inference.keras_file import every_layer
from keras_fas.layers.composite import default_dtype
from keras_fas.models.base import normalise

JAX = keras.backend.backend() == "jax"
HALF = {"mixed_float16": 0.01, "mixed_bfloat16": 0.08}  # the error allowed, over the largest output


@pytest.fixture(autouse=True)
def quick_weights(monkeypatch):
    """JAX would compile a random generator for each shape of kernel."""
    rng = np.random.default_rng(0)

    def draw(self, shape, dtype=None):
        return rng.normal(0, np.prod(shape[:-1]) ** -0.5, shape).astype(dtype)

    monkeypatch.setattr(keras.initializers.VarianceScaling, "__call__", draw)


def maps(side, channels=3):
    return np.random.default_rng(side + channels).normal(size=(3, side, side + 4, channels)).astype("float32")


def raw(stream, side, width=None):
    """Two captures, and one whose stream is absent. Infrared has 16 bits and a glint; depth is in millimetres."""
    low, high, channels = {"ir": (1000, 30000, 1), "depth": (1500, 1560, 1)}.get(stream, (0, 255, 3))
    crops = np.random.default_rng(len(stream)).integers(low, high, (3, side, width or side, channels))
    if channels == 1:
        crops[0, 1, 1] = 65535
    crops[2] = 0
    return crops.astype("float32")


def views(side):
    return [raw("left", side, side + 4), raw("right", side, side + 4)]


def shifted(side):
    """A glint in both views, whose square float16 cannot hold."""
    (left := maps(side, 1))[0, 4, 4] = 1000
    return [left, 0.9 * left + 0.1 * np.roll(left, 1, 2)]


# Arguments, and inputs for a given size.
LAYERS = {
    "DisparityLayer": ({"filters": 3, "operation": ["sd", "apd"]}, lambda side: [maps(side), maps(side)[::-1]]),
    "InvertedResidual": ({"filters": 3, "expansion": 2}, maps),
    "LowestScore": ({"units": 3}, maps),
    "Matcher": ({}, lambda side: [*views(side), maps(side)]),
    "MetricRelief": ({}, lambda side: raw("depth", side, side + 4)),
    "ParallaxLayer": ({}, shifted),
    "RSBlock": ({"filters": 3, "num_units": 1, "expansion": 1}, maps),
    "ShallowShortcut": ({}, lambda side: [maps(side), maps(side)[:, ::4, ::4]]),
    "SpatialAttention": ({"kernel_size": 5}, maps),
    "Standardization": ({"grey": True}, lambda side: raw("ir", side, side + 4)),
}
MODELS = {
    "MLFAStyle": {"modalities": ["ir"]},
    "MSFA": {"modalities": ["depth"], "depth_kind": "metric", "num_units": (1, 1, 1, 1)},
    "SLNetMobile": {"veto": True, "matcher": True, "guided": True},
}
PUBLIC = {name: getattr(module, name) for module in (layers, models) for name in module.__all__}
PUBLIC.pop("LivenessModel", None)  # the models' base has no network of its own


def make(name, /, **kwargs):
    if name in layers.__all__:
        return PUBLIC[name](**LAYERS[name][0], **kwargs)
    return PUBLIC[name](16, 0.2, **MODELS.get(name, {}), **kwargs)


def symbols(inputs):
    return tree.map_structure(lambda array: keras.Input((None, None, array.shape[-1])), inputs)


def as_model(layer, name):
    """A model that takes any batch, and for a layer any image size, and inputs for it."""
    if isinstance(layer, keras.Model):
        return layer, {stream: raw(stream, 16) for stream in layer.input}
    inputs = symbols(batch := LAYERS[name][1](16))
    return keras.Model(inputs, layer(inputs)), batch


def array(tensor):
    return ops.convert_to_numpy(ops.cast(tensor, "float32"))


def compiled(model):
    """Whichever is quicker for one call."""
    return traced(model) if JAX else model


def traced(model):
    """On TensorFlow, one graph for all sizes. JAX traces each size."""
    if JAX:
        import jax

        return jax.jit(model)
    import tensorflow as tf

    return tf.function(model, [tree.map_structure(lambda x: tf.TensorSpec(x.shape), model.input)], autograph=False)


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_is_whole_and_its_example_runs(name):
    text = inspect.getdoc(PUBLIC[name])
    assert all(f"\n{title}:\n" in text for title in ("Args", "Input shape", "Output shape", "Example"))
    example = doctest.DocTestParser().get_doctest(text, PUBLIC | {"keras": keras, "np": np}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("name", layers.__all__)
def test_a_layer_takes_any_size(name):
    model, _ = as_model(layer := make(name), name)
    run = traced(model)
    for count, side in ((3, 16), (1, 13)):
        batch = tree.map_structure(lambda inputs, count=count: inputs[:count], LAYERS[name][1](side))
        found, shapes = run(batch), tree.map_structure(np.shape, batch)
        if not JAX:
            np.testing.assert_allclose(found, layer(batch), atol=1e-4)
        assert layer.compute_output_shape(shapes) == make(name).compute_output_shape(shapes) == found.shape
    unknown = (*[None] * (found.ndim - 1), found.shape[-1])
    assert model.output.shape == make(name).compute_output_shape(model.input_shape) == unknown


@pytest.mark.parametrize("name", PUBLIC)
def test_half_precision_freezing_and_saving(name):
    whole = name in models.__all__
    exact, batch = as_model(make(name), name)
    expected = array(compiled(exact)(batch))
    assert np.isfinite(expected).all() and expected.std() > 0
    assert exact.compute_output_shape(tree.map_structure(np.shape, batch)) == expected.shape
    # JAX compiles slowly, so there the models take the policies in turn.
    for policy in [list(HALF)[list(PUBLIC).index(name) % 2]] if JAX and whole else HALF:
        model, _ = as_model(make(name, dtype=keras.DTypePolicy(policy), trainable=False, name="tested"), name)
        model.set_weights(exact.get_weights())
        model.save("model.keras")
        loaded = keras.saving.load_model("model.keras")
        for one in (model, loaded):
            inner = list(every_layer(one if whole else one.get_layer("tested")))
            assert not any(layer.trainable for layer in inner)
            weighted = [layer for layer in inner if layer.weights and layer.name != "score"]
            assert {layer.dtype_policy.name for layer in [inner[0], *weighted]} == {policy}
        found = compiled(loaded)(batch)
        assert keras.backend.standardize_dtype(found.dtype) == ("float32" if whole else policy.removeprefix("mixed_"))
        np.testing.assert_allclose(array(found), expected, atol=HALF[policy] * max(abs(expected).max(), 0.02))

        if JAX and name not in ("RSBlock", "MSFA", "SLNetMobile"):  # and only these train
            continue
        if whole:  # a thawed model must move, and a frozen layer must not
            loaded.trainable = True
            loaded.compile("sgd", "mse", run_eagerly=not JAX, auto_scale_loss=False)
            assert np.isfinite(loaded.train_on_batch(batch, np.ones_like(expected)))
        else:
            loaded(batch, training=True)
        pairs = list(zip(loaded.get_weights(), exact.get_weights(), strict=True))
        assert all(np.isfinite(after).all() for after, _ in pairs)
        assert any((after != before).any() for after, before in pairs) == whole


@pytest.mark.parametrize("policy", HALF)
def test_raw_crops_are_not_cast_under_a_global_policy(policy):
    """Only the outputs are rounded."""
    normalising = [(layers.MetricRelief, raw("depth", 16)), (layers.Standardization, raw("ir", 16))]
    for kind, crops in normalising:
        with default_dtype(policy):
            half = kind()
        np.testing.assert_array_equal(array(half(crops)), array(ops.cast(kind()(crops), half.compute_dtype)))
    with default_dtype(policy):
        scaled = normalise("depth", raw("depth", 16), "relative")
    np.testing.assert_allclose(scaled, raw("depth", 16) / 255, rtol=1e-6)


def test_a_stored_model_keeps_float32_under_a_global_policy():
    config = make("SLNetPixel").get_config()
    with default_dtype("mixed_float16"):
        assert {layer.compute_dtype for layer in models.SLNetPixel.from_config(config).layers[2:]} == {"float32"}
    assert not {"dtype", "trainable"} & config.keys()


def test_a_subclass_gives_its_own_shape_and_hands_down_to_its_own_layers():
    class Both(layers.DisparityLayer):
        def build(self, input_shape):
            super().build(input_shape)
            self.pool = keras.layers.MaxPooling2D()

        def combine(self, left, right):
            return self.pool(ops.concatenate([left, right], -1))

    layer = Both(3, dtype="mixed_float16", trainable=False)
    assert layer([keras.Input((8, 8, 1))] * 2).shape == (None, 4, 4, 6)
    assert (layer.pool.compute_dtype, layer.pool.trainable) == ("float16", False)


def test_a_subclass_keeps_the_automatic_config():
    class Weighted(layers.Matcher):
        def __init__(self, gain, **kwargs):
            super().__init__(**kwargs)

    assert Weighted(2).get_config()["gain"] == 2


def test_a_failed_constructor_leaves_the_global_policy():
    with pytest.raises(ValueError, match="positive"):
        layers.RSBlock(0, dtype="mixed_float16")
    assert keras.config.dtype_policy().name == "float32"


@pytest.mark.parametrize("name", ["ParallaxLayer", "SLNetPixel", "SLNetStacked"])
def test_an_operation_without_effect_is_refused_but_a_stored_one_loads(name):
    with pytest.raises(ValueError, match="operation"):
        make(name, operation="sd")
    config = make(name).get_config()
    with pytest.warns(UserWarning, match="stored with {'operation': 'sd'}, which"):
        assert PUBLIC[name].from_config(config | {"operation": "sd", "gradient": "vertical"}).get_config() == config


def test_a_quantized_lowest_score_still_gives_the_lowest():
    expected = (layer := layers.LowestScore(3))(features := maps(4)[0, 0])
    layer.quantize("int8", type_check=False)
    np.testing.assert_allclose(layer(features), expected, atol=0.05, strict=True)


@pytest.mark.skipif(JAX, reason="this is the run on JAX")
def test_this_file_passes_on_jax():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    settings = {"KERAS_BACKEND": "jax", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0 and "1 skipped" in done.stdout, done.stdout[-3000:]
