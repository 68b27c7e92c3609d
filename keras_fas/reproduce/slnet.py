"""SLNet's Tables 4 to 10 and Figure 5."""

from collections.abc import Sequence

import numpy as np

from keras_fas.evaluation import plots
from keras_fas.evaluation.metrics import Metrics
from keras_fas.evaluation.perturbations import TESTS
from keras_fas.reproduce.grid import Grid, points

_SMALL = {"epochs": 8, "model": {"width": 0.25, "input_size": 48}}
_PROTOCOLS = ("slnet-1", "slnet-2", "slnet-3")
_DISPARITIES = ("AD", "SD", "FM", "APD")
_STAND_INS = {
    "Stacked RGB pair (our stand-in for Sun et al.)": "slnet-stacked",
    "Fixed pixel disparity (our stand-in for Di Martino et al.)": "slnet-pixel",
}
_TABLES = {
    4: ("overall", "overall test"),
    5: ("species", "by species"),
    6: ("scale-up", "scaled by 2"),
    7: ("scale-down", "scaled by 1/2"),
    8: ("blur", "5×5 blur"),
}


def _columns(test: str) -> list[str]:
    return (
        ["print", "cut", "mobile", "tablet", "APCER"]
        if test == "species"
        else ["printed", "video", "APCER", "BPCER", "ACER"]
    )


def _rates(metrics: Metrics, test: str) -> list[float | None]:
    return [
        metrics[name.lower()] if name.isupper() else metrics["apcer_by_attack"].get(name) for name in _columns(test)
    ]


def _spread(results: Sequence[dict[str, Metrics]], test: str) -> list[str]:
    """Mean and sample standard deviation over the protocols, as in the paper."""
    columns = zip(*(_rates(result[test], test) for result in results), strict=True)
    return [
        "n/a" if None in rates else f"{points(np.mean(rates))} ± {points(np.std(rates, ddof=1))}" for rates in columns
    ]


def reproduce(grid: Grid) -> None:
    grid.begin("SLNet", _SMALL)
    cells = {name: ("slnet", name.lower(), {"operation": name.lower()}) for name in _DISPARITIES}
    cells |= {name: (arch, arch.removeprefix("slnet-"), {}) for name, arch in _STAND_INS.items()}
    runs = {
        name: [grid.run(f"{short}-{protocol}", arch, model, protocol=protocol) for protocol in _PROTOCOLS]
        for name, (arch, short, model) in cells.items()
    }
    results = {
        name: [
            grid.test(run, {test: (protocol, test) for test in TESTS})
            for run, protocol in zip(folders, _PROTOCOLS, strict=True)
        ]
        for name, folders in runs.items()
    }
    for number, (test, title) in _TABLES.items():
        rows: list[list[object]] = []
        for name in _DISPARITIES:
            rows += [
                [name, place, *map(points, _rates(result[test], test))] for place, result in enumerate(results[name], 1)
            ]
            rows.append([name, "mean", *_spread(results[name], test)])
        grid.table(f"table{number}", f"Table {number}: {title}", ["Disparity", "Protocol", *_columns(test)], rows)
    compared = [*_STAND_INS, "APD"]
    rows = [[name, test, *_spread(results[name], test)] for name in compared for test in TESTS if test != "species"]
    grid.table("table9", "Table 9: against the baselines", ["Method", "Test", *_columns("overall")], rows)
    rows = [[name, *_spread(results[name], "species")] for name in compared]
    grid.table("table10", "Table 10: against the baselines, by species", ["Method", *_columns("species")], rows)
    for place in range(len(_PROTOCOLS)):
        title = f"Scaled by 1/2, protocol {place + 1}"
        curves = {name: grid.scores(runs[name][place], "scale-down") for name in _DISPARITIES}
        grid.figure(f"figure5-protocol{place + 1}", title, plots.roc_curves(curves, title))
