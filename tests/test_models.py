import keras
import numpy as np
import pytest
from own_models import Block, Signed

from keras_fas.layers.common import every_layer
from keras_fas.models import MSFA, SLNet, SLNetMobile
from keras_fas.reproduce.cost import multiply_adds


def test_slnet_has_the_weights_of_table_1():
    convolutions = [
        (8, 16),
        (24, 32),
        (32, 32),
        (64, 64),
        (64, 64),
        (64, 64),
        (192, 128),
        (128, 128),
        (128, 128),
    ]
    convolutions += [(384, 256), (256, 256), (256, 256)]
    trunk = sum(9 * before * after + 4 * after for before, after in convolutions)
    summaries = sum(2 * channels + 8 for channels in (24, 64, 192, 384, 768))
    assert SLNet().count_params() == (27 + 1) * 8 + trunk + summaries + 11 == pytest.approx(2.72e6, rel=0.005)


def test_msfa_is_within_a_tenth_of_the_papers_totals():
    model = MSFA()
    assert model.count_params() == pytest.approx(1.9e6, rel=0.1)
    assert multiply_adds(model) == pytest.approx(347e6, rel=0.1)


@pytest.mark.parametrize(
    "make",
    [lambda: SLNet(16, 0.1, "sd"), lambda: MSFA(16, 0.1, ["depth", "ir"], False, (1, 1, 1, 1), "metric")],
)
def test_plain_compile_fit_save_and_load(make):
    model, rng = make(), np.random.default_rng(0)
    crops = {tensor.name: rng.uniform(0, 255, (4, *tensor.shape[1:])) for tensor in model.inputs}
    model.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True), run_eagerly=True)
    before = np.asarray(model(crops))
    model.fit(crops, np.array([0, 1, 0, 1]), verbose=0)
    model.save("model.keras")
    assert model.output_names == ["score"] and not np.allclose(model(crops), before)
    np.testing.assert_allclose(keras.saving.load_model("model.keras")(crops), model(crops), atol=1e-6)


def test_a_subclass_swaps_layers():
    class Mine(SLNetMobile):
        disparity_layer, rs_block = Signed, Block

    assert {Signed, Block} <= {type(layer) for layer in every_layer(Mine())}
