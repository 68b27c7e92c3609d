import json
import os
import zipfile
from collections import Counter
from pathlib import Path

import keras
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import TensorType
from ai_edge_litert.tools import flatbuffer_utils
from helpers import rows_of

from keras_fas import models
from keras_fas.datasets.crops import prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.inference.keras_file import KerasNetwork, describe
from keras_fas.inference.litert import LiteRTNetwork
from keras_fas.inference.loading import find_model, load_model
from keras_fas.inference.spec import read_model_file
from kfas_export import exporting, verify
from kfas_export.convert import convert
from kfas_export.graph import graph_facts, parse, stripped
from kfas_export.quantize import calibration_sample, quantize


def dead_units():
    model = models.SLNet(32, 0.25)
    for weight in [weight for weight in model.weights if weight.name == "beta" and weight.shape == (2,)][::2]:
        weight.assign([-100.0, -100.0])
    return model


OPERATIONS = ["ad", "sd", "fm", "apd"]
GRAPHS = {
    "slnet": models.SLNet,
    "msfa": models.MSFA,
    "msfa-mobile": models.MSFAMobile,
    "slnet-mobile": models.SLNetMobile,
    "slnet-mobile, with a veto": lambda: models.SLNetMobile(veto=True, matcher=True, guided=True),
    "slnet, with units that never fire": dead_units,
    "slnet-mobile, every operation": lambda: models.SLNetMobile(operation=OPERATIONS),
    "slnet, every operation": lambda: models.SLNet(32, 0.25, OPERATIONS),
    **{f"slnet, {name}": lambda name=name: models.SLNet(32, 0.25, name) for name in OPERATIONS[:3]},
}


@pytest.mark.parametrize("name", GRAPHS)
def test_graphs_are_one_partition_fit_for_gpu_and_score_as_keras_does(name, capfd):
    import tensorflow as tf

    keras.utils.set_random_seed(0)
    model = GRAPHS[name]()
    spec, plain = describe(model, name), convert(model)
    probes = verify.probes(spec, 3)
    expected = KerasNetwork(model)(probes)
    modes = {"none": 0.005, "int8": 0.25} | ({"float16": 0.02, "dynamic": 0.15} if name.endswith("mobile") else {})
    for mode, tolerance in modes.items():
        graph = quantize(plain, mode, ({stream: crops[[row]] for stream, crops in probes.items()} for row in range(4)))
        facts = graph_facts(graph)
        assert facts.fully_delegated and facts.partitions == 1 and "CUSTOM" not in facts.operators, mode
        np.testing.assert_allclose(LiteRTNetwork(graph)(probes), expected, atol=tolerance * (1 + abs(expected).max()))
        capfd.readouterr()
        tf.lite.experimental.Analyzer.analyze(model_content=graph, gpu_compatibility=True)
        analysis = capfd.readouterr().out
        assert "looks compatible with GPU" in analysis, [line for line in analysis.splitlines() if "GPU" in line][:5]


def test_zero_points_are_written_once_and_editing_one_operator_changes_no_other():
    model = parse(load_model("stereo").network.graph)
    plain, graph = flatbuffer_utils.convert_object_to_bytearray(model), stripped(model)
    assert len(graph) < len(plain) - 10_000
    assert flatbuffer_utils.convert_object_to_bytearray(parse(graph)) == plain
    operators = parse(graph).subgraphs[0].operators
    for op in operators:
        op.outputs[0] = -7
    assert not any(-7 in op.inputs for op in operators)


@pytest.mark.parametrize("kind", ["stereo", "multimodal"])
def test_shipped_files_have_the_promised_interface(kfas, kind):
    assert kfas("export", kind, "--out", "copy.tflite").code == 0
    assert Path("copy.tflite").read_bytes() == find_model(kind).read_bytes()
    interpreter, spec = (
        Interpreter("copy.tflite"),
        json.loads(zipfile.ZipFile("copy.tflite").read("kfas.json")),
    )
    assert interpreter.get_signature_list() == {
        "serving_default": {"inputs": sorted(spec["streams"]), "outputs": ["score"]},
        **{f"propose_{kind}": {"inputs": ["image"], "outputs": ["proposals"]} for kind in ("picture", "depth")},
        **{f"verify_{kind}": {"inputs": ["crop"], "outputs": ["face"]} for kind in ("picture", "depth")},
    }
    assert {one["dtype"] for one in interpreter.get_input_details() + interpreter.get_output_details()} == {np.float32}
    model = parse(read_model_file(Path("copy.tflite"))[0])
    subgraph = model.subgraphs[0]
    constants = [tensor for tensor in subgraph.tensors if model.buffers[tensor.buffer].data is not None]
    assert sum(np.prod(one.shape) for one in constants if one.type == TensorType.INT8) > 0.85 * spec["parameters"]
    assert subgraph.tensors[subgraph.operators[-1].inputs[1]].quantization is None  # the last layer is float
    assert kfas("benchmark", kind, "--rounds", 5, "--json").json[0]["fully_delegated"]


@pytest.mark.xdist_group("run")
def test_a_run_exports_with_calibration_from_its_own_training_species(kfas, stereo_run, stereo_data, monkeypatch):
    used = []
    monkeypatch.setattr(
        exporting,
        "calibration_sample",
        lambda train: used.extend(train.captures) or calibration_sample(train),
    )
    done = kfas("export", stereo_run, "--out", "int8.tflite")
    assert done.code == 0 and done.out.count("on dev data of yours") == 2
    assert {(c.split, c.attack) for c in used} == {("train", name) for name in ("", "print", "cut", "mobile")}
    assert kfas("evaluate", "int8.tflite", stereo_data, "--out", "int8").code == 0
    scores = [
        [float(row["score"]) for row in rows_of(path) if row["score"]]
        for path in ("int8/scores.csv", stereo_run / "test_scores.csv")
    ]
    assert np.corrcoef(scores)[0, 1] > 0.995
    assert kfas("export", stereo_run, "--out", "int8.tflite").refused("--force")
    Path("alone.keras").write_bytes((stereo_run / "model.keras").read_bytes())
    assert kfas("export", "alone.keras", "--out", "x.tflite").refused("--data")


def test_calibration_is_balanced(stereo_data):
    crops = prepare(open_dataset(stereo_data).captures[3:], load_model("stereo").cropper())
    counts = Counter(crops.captures[index].attack for index in calibration_sample(crops))
    assert counts == {"": 200, "print": 50, "cut": 50, "mobile": 50, "tablet": 50}


@pytest.mark.parametrize(
    ("each", "apcer", "acer", "passes"),
    [
        (5000, 0.002, 0.005, True),
        (5000, 0.0022, 0, False),
        (5000, 0, 0.0051, False),
        (50, 0.02, 0.01, True),
        (50, 0.04, 0.01, False),
    ],
)
def test_the_gate(each, apcer, acer, passes):
    before = {"apcer": 0, "acer": 0, "bpcer": 0, "counts": {"live": each, "by_attack": {"print": each}}}
    try:
        verify.check_error_rates(before, before | {"apcer": apcer, "acer": acer})
    except verify.AccuracyLoss:
        assert not passes
    else:
        assert passes


@pytest.mark.xdist_group("run")
def test_a_ruined_graph_is_not_written(kfas, stereo_run):
    assert kfas("export", stereo_run, "--out", "x.tflite", "--prune", 0.999, "--steps", 1).refused(
        "Nothing was written"
    )
    assert not Path("x.tflite").exists()


@pytest.mark.xdist_group("run")
def test_qat_and_pruning(kfas, stereo_run, monkeypatch):
    monkeypatch.setattr(
        verify, "check_error_rates", lambda *_: None
    )  # 20 dev captures are too few for the gate to be steady
    assert kfas("export", stereo_run, "--out", "small.tflite", "--qat", "--prune", 0.5, "--steps", 30).code == 0
    model = parse(read_model_file(Path("small.tflite"))[0])
    int8 = (model.buffers[tensor.buffer].data for tensor in model.subgraphs[0].tensors if tensor.quantization)
    largest = max((data for data in int8 if data is not None), key=len)
    assert 0.5 <= np.mean(np.asarray(largest) == 0) < 0.55 and "TF_USE_LEGACY_KERAS" not in os.environ


def test_subclasses_go_through_training_export_and_prediction(kfas, stereo_data):
    assert (
        kfas(
            "train", stereo_data, "--arch", "own_models:every_subclass", "--epochs", 1, "--out", "run", "--max-apcer", 1
        ).code
        == 0
    )
    assert kfas("export", "run", "--out", "own.tflite").refused("--import own_models")
    assert kfas("export", "run", "--out", "own.tflite", "--import", "own_models", "--quantize", "none").code == 0
    results = (
        kfas("predict", model, "--manifest", stereo_data, "--json", "--import", "own_models")
        for model in ("run", "own.tflite")
    )
    np.testing.assert_allclose(*([line["score"] or 0 for line in result.lines] for result in results), atol=1e-3)


def test_a_plain_keras_file_gets_its_threshold_from_calibration(kfas, stereo_data):
    from own_models import tiny

    tiny().save("plain.keras")
    assert kfas("predict", "plain.keras", "--manifest", stereo_data).refused("kfas calibrate")
    assert kfas("calibrate", "plain.keras", stereo_data, "--out", "ready.keras").code == 0
    assert len(kfas("predict", "ready.keras", "--manifest", stereo_data, "--json").lines) == 120
