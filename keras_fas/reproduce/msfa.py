"""MSFA's comparisons and ablations."""

import json
from typing import Any

from keras_fas.evaluation import plots
from keras_fas.evaluation.metrics import FPR_TARGETS, Metrics
from keras_fas.evaluation.protocols import MSFA_TESTS
from keras_fas.io.streams import MULTIMODAL
from keras_fas.io.tables import read_table
from keras_fas.reproduce.grid import Grid, points
from keras_fas.training.folder import HISTORY, METRICS
from keras_fas.utils.backend import start_keras

_SMALL = {"epochs": 4, "learning_rate": 2e-3, "model": {"width": 0.25, "input_size": 48}}
_COLUMNS = ["APCER", "NPCER", "ACER", *(f"TPR@{target}" for target in FPR_TARGETS)]
_BASELINE = "MLFA-style (our stand-in)"
_CELLS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "MSFA": ("msfa", "msfa", {}),
    _BASELINE: ("mlfa-style", "mlfa-style", {}),
    "No shortcut": ("no-shortcut", "msfa", {"shortcut": False}),
    **{f"{units} units": (f"units-{units}", "msfa", {"num_units": [units, 2, 3, 2]}) for units in (2, 4, 5)},
    **{f"{name} only": (f"{name}-only", "msfa", {"modalities": [name] * 3}) for name in MULTIMODAL},
}
_COMPARISONS = {
    "baseline": ("Against the baseline", ["MSFA", _BASELINE]),
    "shortcut": ("With and without the shortcut", ["MSFA", "No shortcut"]),
    "pretraining": ("Pre-trained against random start", ["MSFA", "Random start"]),
    "units": ("Units in RS Block 1 (MSFA has 3)", ["2 units", "MSFA", "4 units", "5 units"]),
    "modalities": ("Single modalities", [*(f"{name} only" for name in MULTIMODAL), "MSFA"]),
}


def _rates(metrics: Metrics) -> list[str]:
    """The paper pools its attacks. A star marks an FPR that there are too few attacks to resolve."""
    rates = [points(metrics[name]) for name in ("apcer_pooled", "bpcer", "acer_pooled")]
    return rates + [
        points(rate) + "*" * (name in metrics["unresolved_fpr"]) for name, rate in metrics["tpr_at_fpr"].items()
    ]


def reproduce(grid: Grid) -> None:
    start_keras("tensorflow")  # which counts the multiply-adds, after all the training
    grid.begin("MSFA", _SMALL)
    runs = {name: grid.run(*cell, protocol="msfa") for name, cell in _CELLS.items()}
    runs["Random start"] = grid.run("random-start", "msfa", {}, protocol="msfa", stages=["live-doubled"])
    tests = {name: (f"msfa-{name}", "species") for name in MSFA_TESTS}
    results = {name: grid.test(run, tests) for name, run in runs.items()}
    for table, (title, names) in _COMPARISONS.items():
        rows = [[name, test, *_rates(results[name][test])] for name in names for test in tests]
        grid.table(table, f"{title} (* too few attacks to resolve)", ["Model", "Test", *_COLUMNS], rows)
    rows = [[name, *_rates(json.loads((runs[name] / METRICS).read_bytes())["dev"])] for name in ("MSFA", _BASELINE)]
    grid.table("validation", "On the validation set, which chose the threshold", ["Model", *_COLUMNS], rows)
    for figure in ("pretraining", "units"):
        title, names = _COMPARISONS[figure]
        histories = {name: read_table(runs[name] / HISTORY, ["dev_acer"]).numbers("dev_acer") for name in names}
        grid.figure(
            figure,
            title,
            plots.lines(
                {name: [100 * acer for acer in acers] for name, acers in histories.items()},
                title,
                "Dev ACER (%)",
            ),
        )
    _complexity(grid)


def _complexity(grid: Grid) -> None:
    from keras_fas.models import MSFA, MLFAStyle
    from keras_fas.reproduce.cost import multiply_adds

    models = {"MSFA": MSFA(), _BASELINE: MLFAStyle()}
    rows = [
        [name, f"{model.count_params() / 1e6:.2f}", f"{multiply_adds(model) / 1e6:.0f}"]
        for name, model in models.items()
    ]
    grid.table(
        "complexity",
        "Complexity at full size, 112 px",
        ["Model", "Parameters (M)", "Multiply-adds (M)"],
        rows,
    )
