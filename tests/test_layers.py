"""Each layer against NumPy and SciPy, worked from the papers' equations. These also run on JAX."""

import os
import subprocess
import sys

import keras
import numpy as np
import pytest
from scipy.ndimage import correlate, gaussian_filter, map_coordinates
from scipy.special import expit

from keras_fas import layers
from keras_fas.layers.matcher import _halved

RNG = np.random.default_rng(0)
SOBEL = np.array([[1, 2, 1], [0, 0, 0], [-1, -2, -1]])


def noise(*shape):
    return RNG.normal(size=shape).astype("float32")


def run(layer, inputs):
    batch = keras.tree.map_structure(lambda image: keras.ops.convert_to_tensor(image[None], "float32"), inputs)
    return keras.ops.convert_to_numpy(layer(batch))[0]


def randomised(layer, inputs):
    run(layer, inputs)
    for weight in layer.weights:
        weight.assign(RNG.uniform(0.5, 2, weight.shape) if "variance" in weight.name else 0.5 * noise(*weight.shape))
    return layer


def each(maps, kernels, stride=1):
    """Depthwise 3×3 with zero padding. At stride 2 on an even size, the windows centre on odd pixels."""
    planes = [correlate(maps[..., c], kernels[..., c], mode="constant") for c in range(maps.shape[-1])]
    return np.dstack(planes)[stride - 1 :: stride, stride - 1 :: stride]


def conv(maps, kernel):
    return np.dstack([each(maps, kernel[..., f]).sum(-1) for f in range(kernel.shape[-1])])


def batch_norm(maps, layer):
    gamma, beta, mean, variance = layer.get_weights()
    return gamma * (maps - mean) / np.sqrt(variance + 1e-5) + beta


def kernel(layer):
    return layer.get_weights()[0]


def blocks(maps):
    return maps.reshape(len(maps) // 2, 2, -1, 2, maps.shape[-1])


def attended(maps, layer):
    return maps * expit(conv(np.dstack([maps.mean(-1), maps.max(-1)]), kernel(layer)))


def inverted_residual(maps, layer):
    *expand, depthwise, norm, _, project, last = layer.residual
    wide = batch_norm(maps @ kernel(expand[0])[0, 0], expand[1]).clip(0, 6) if layer.expansion > 1 else maps
    wide = batch_norm(each(wide, kernel(depthwise)[..., 0], layer.strides), norm).clip(0, 6)
    if layer.strides == 2:
        maps = batch_norm(blocks(maps).mean((1, 3)), layer.skip[0]) @ kernel(layer.skip[1])[0, 0]
    return maps + batch_norm(wide @ kernel(project)[0, 0], last)


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("gradient", ["vertical", "horizontal"])
@pytest.mark.parametrize("operation", ["ad", "sd", "fm", "apd", ["fm", "apd"]])
@pytest.mark.parametrize("width", [7, 10, 16])  # even widths take several pixels at a time
def test_disparity_follows_equations_6_to_10(operation, gradient, width):
    views = [noise(6, width, 3), noise(6, width, 3)]
    layer = randomised(layers.DisparityLayer(5, operation, gradient), views)
    weights, bias = layer.get_weights()
    left, right = (conv(view, weights) + bias for view in views)
    slope = each(left, np.dstack([SOBEL if gradient == "vertical" else SOBEL.T] * 5))
    expected = {
        "ad": abs(right - left),
        "sd": (right - left) ** 2,
        "fm": right * left,
        "apd": (right - left) / (abs(slope) + 0.5),
    }
    close(run(layer, views), expit(np.dstack([expected[name] for name in np.atleast_1d(operation)])))


@pytest.mark.parametrize("kernel_size", [1, 2, 3, 4])
def test_disparity_is_the_same_when_the_size_is_not_known_ahead(kernel_size):
    views = [noise(6, 8, 3), noise(6, 8, 3)]
    layer = randomised(layers.DisparityLayer(kernel_size=kernel_size), views)
    inputs = [keras.Input((None, None, 3)) for _ in views]
    model = keras.Model(inputs, layer(inputs))
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        model = tf.function(model, input_signature=[[tf.TensorSpec((None, None, None, 3))] * 2])
    close(run(model, views), run(layer, views))


def test_the_lowest_score():
    features = noise(4)
    weights, bias = (layer := randomised(layers.LowestScore(3), features)).get_weights()
    close(run(layer, features), [min(features @ weights + bias)])


def test_spatial_attention():
    maps = noise(5, 6, 4)
    layer = randomised(layers.SpatialAttention(), maps)
    close(run(layer, maps), attended(maps, layer))


@pytest.mark.parametrize(("filters", "expansion", "strides"), [(4, 1, 1), (4, 3, 1), (6, 1, 2), (6, 3, 2)])
def test_inverted_residual(filters, expansion, strides):
    maps = noise(6, 8, 4)
    layer = randomised(layers.InvertedResidual(filters, expansion, strides), maps)
    close(run(layer, maps), inverted_residual(maps, layer))


def test_rs_block():
    expected = maps = noise(8, 8, 3)
    layer = randomised(layers.RSBlock(5, 3, 2), maps)
    assert [unit.strides for unit in layer.units] == [2, 1, 1]
    for unit in layer.units:
        expected = inverted_residual(expected, unit)
    close(run(layer, maps), attended(expected, layer.attention))
    assert run(layers.RSBlock(5), noise(7, 9, 3)).shape == (4, 5, 5)


def test_shallow_shortcut():
    shallow, middle = noise(8, 8, 3), noise(2, 2, 5)
    layer = randomised(layers.ShallowShortcut(), [shallow, middle])
    _, depthwise, norm, _, project, last = layer.reduce
    reduced = batch_norm(each(blocks(shallow).max((1, 3)), kernel(depthwise)[..., 0], 2), norm).clip(0, 6)
    joined = np.dstack([batch_norm(reduced @ kernel(project)[0, 0], last), middle])
    close(run(layer, [shallow, middle]), attended(joined, layer.attention))


def test_metric_relief_ignores_distance_holes_and_the_wall():
    depth = np.full((16, 16, 1), 800.0)
    depth[8, 8], depth[:, :5], depth[6, 6] = 775, 3000, 0
    for further in (0, 500):
        relief = run(layers.MetricRelief(), np.where(depth > 0, depth + further, 0))
        expected = [[0.5, 0.125, 1], [0, 0, 1], [-1, -1, 1], [0, 0, 0]]
        np.testing.assert_allclose(relief[[8, 10, 0, 6], [8, 10, 0, 6]], expected, atol=0.04)


def test_standardization_ignores_gain():
    image = RNG.uniform(10, 200, (8, 8, 3))
    grey = image.mean(-1, keepdims=True)
    expected = (grey - grey.mean()) / (abs(grey - grey.mean()).mean() + 0.02 * grey.mean())
    close(run(layers.Standardization(grey=True), image), expected)
    close(run(layers.Standardization(), 300 * grey), expected)


def test_standardization_by_channel_centres_each_colour():
    image = RNG.uniform(10, 100, (8, 8, 3)) + np.array([0, 50, 150])
    centred = image - image.mean((0, 1))
    expected = centred / (abs(centred).mean() + 0.02 * image.mean((0, 1)))
    close(run(layers.Standardization(by_channel=True), image), expected)


@pytest.mark.parametrize("side", [16, 18, 21])
def test_the_matcher_halves_its_views_by_plain_means(side):
    image, even = noise(side, side, 3), side // 2 * 2
    close(run(_halved, image), blocks(image[:even, :even]).mean((1, 3)))


def test_the_matcher_ignores_which_view_is_which_and_their_exposure():
    one, other, stranger = (RNG.uniform(10, 120, (32, 32, 3)) for _ in range(3))
    features = run(layer := layers.Matcher(), [one, other])
    means, maxima = features.reshape(2, -1)
    assert features.shape == layer.compute_output_shape([(1, 32, 32, 3)] * 2)[1:] and (maxima >= means).all()
    np.testing.assert_allclose(run(layer, [2 * other, one]), features, atol=0.01)
    assert abs(run(layer, [one, stranger]) - features).max() > 0.5


def test_a_guide_reaches_the_matchers_features():
    views, layer = [RNG.uniform(10, 120, (32, 32, 3)) for _ in range(2)], layers.Matcher()
    one, other = (run(layer, [*views, noise(4, 4, 6)]) for _ in range(2))
    assert abs(one - other).max() > 0.1


@pytest.mark.parametrize("baseline", [(0, 0.3), (0, -1), (0.6, 0), (-0.5, 0.5)])
def test_parallax_recovers_a_bump_on_any_rig(baseline):
    texture, grid = 5 * gaussian_filter(noise(64, 64), 1.5), np.indices((64, 64))
    bump = np.exp(-((grid - 31.5) ** 2).sum(0) / 250)
    moved = map_coordinates(texture, grid + np.reshape(baseline, (2, 1, 1)) * bump, mode="nearest")
    layer = layers.ParallaxLayer()
    along = run(layer, [texture[..., None], moved[..., None]])[2:-2, 2:-2, 0]
    assert np.corrcoef(along.ravel(), bump[10:-8:4, 10:-8:4].ravel())[0, 1] > 0.8


CASES = [
    *((layers.DisparityLayer, {"operation": name}, [(8, 8, 3)] * 2) for name in ("ad", "sd", "fm", "apd")),
    (
        layers.DisparityLayer,
        {"filters": 3, "operation": ["ad", "apd"], "gradient": "horizontal"},
        [(8, 8, 3)] * 2,
    ),
    (layers.ParallaxLayer, {}, [(16, 16, 1)] * 2),
    (layers.Matcher, {}, [(16, 16, 3)] * 2),
    (layers.Matcher, {}, [(17, 17, 3), (17, 17, 3), (3, 3, 5)]),
    (layers.InvertedResidual, {"filters": 5, "expansion": 2, "strides": 2}, [(8, 8, 3)]),
    (layers.SpatialAttention, {"kernel_size": 5}, [(8, 8, 3)]),
    (layers.RSBlock, {"filters": 4, "num_units": 3, "expansion": 1}, [(8, 8, 3)]),
    (layers.ShallowShortcut, {}, [(8, 8, 3), (2, 2, 4)]),
]


@pytest.mark.parametrize(("kind", "arguments", "shapes"), CASES)
def test_blank_input_trains_and_the_layer_reloads(kind, arguments, shapes):
    inputs = [keras.Input(shape) for shape in shapes]
    model = keras.Model(inputs, kind(**arguments)(inputs if len(inputs) > 1 else inputs[0]))
    model.compile("sgd", "mse", run_eagerly=True)
    model.train_on_batch([np.zeros((2, *shape)) for shape in shapes], np.ones((2, *model.output.shape[1:])))
    assert all(np.isfinite(weight).all() for weight in model.get_weights())
    model.save("layer.keras")
    batch = [noise(2, *shape) for shape in shapes]
    close(keras.saving.load_model("layer.keras")(batch), model(batch))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: layers.DisparityLayer(operation="sad"), "apd"),
        (lambda: layers.DisparityLayer(0), "positive"),
        (lambda: run(layers.DisparityLayer(), [noise(4, 4, 3), noise(4, 5, 3)]), "equal shape"),
        (lambda: run(layers.InvertedResidual(8), noise(4, 4, 3)), "filters=3"),
        (lambda: run(layers.ShallowShortcut(), [noise(8, 8, 3), noise(4, 4, 3)]), "4 times"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


@pytest.mark.skipif(keras.backend.backend() == "jax", reason="this is the run on JAX")
def test_this_file_passes_on_jax():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
    done = subprocess.run(command, env=os.environ | {"KERAS_BACKEND": "jax"}, capture_output=True, text=True)
    assert done.returncode == 0 and "1 skipped" in done.stdout, done.stdout[-3000:]
