"""A folder of runs that are each trained and tested once, and the tables drawn from them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from keras_fas.datasets.readers import open_dataset
from keras_fas.evaluation.evaluate import evaluate
from keras_fas.evaluation.metrics import Metrics
from keras_fas.evaluation.protocols import get_protocol
from keras_fas.evaluation.report import origin_of
from keras_fas.evaluation.scores import Scores
from keras_fas.inference.loading import load_model
from keras_fas.io.files import refuse_overwrite, write_bytes, write_json
from keras_fas.io.tables import write_table
from keras_fas.training import train
from keras_fas.training.folder import METRICS
from keras_fas.training.recipe import Recipe
from keras_fas.utils.errors import InputError
from keras_fas.utils.progress import say

_RECORD = "grid.json"


@dataclass
class Grid:
    """`settings` apply to every run. `small` shrinks the models so that the grid fits a laptop."""

    data: Path
    out: Path
    small: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)

    def begin(self, paper: str, small_settings: Mapping[str, Any]) -> None:
        base = small_settings if self.small else {}
        self.settings = {
            **base,
            **self.settings,
            "model": {**base.get("model", {}), **self.settings.get("model", {})},
        }
        self.recipe = Recipe().changed(self.settings)
        self.dataset = open_dataset(self.data, self.recipe.read_options)
        record = json.loads(
            json.dumps({"paper": paper, "data": self.dataset.fingerprint(), **self.settings}, default=str)
        )
        if not (self.out / _RECORD).exists():
            refuse_overwrite(self.out, False, _RECORD)
        elif not self._is_same(json.loads((self.out / _RECORD).read_bytes()), record):
            raise InputError(f"{self.out} holds a grid with other data or settings. Repeat them, or use a new folder.")
        self._record = record
        size = "reduced models" if self.small else "the paper's sizes"
        self._page = [f"# {paper}: {origin_of(self.dataset.captures)} data, {size}\n\nRates are percentages.\n"]

    def _is_same(self, stored: dict[str, Any], record: dict[str, Any]) -> bool:
        return self.dataset.has_fingerprint(stored["data"]) and stored | {"data": record["data"]} == record

    def run(self, name: str, arch: str, model: Mapping[str, Any], **settings: Any) -> Path:
        """Train one cell, or finish it, unless it is finished."""
        folder = self.out / "runs" / name
        if not (folder / METRICS).exists():
            from keras.backend import clear_session

            say(f"Training {name}")
            self._start(settings["protocol"])
            train(
                self.data,
                out=folder,
                arch=arch,
                resume=True,
                **{**self.settings, **settings, "model": {**self.settings["model"], **model}},
            )
            clear_session()
        return folder

    def _start(self, protocol: str) -> None:
        get_protocol(protocol).split(self.dataset)
        write_json(self.out / _RECORD, self._record)

    def test(self, run: Path, tests: Mapping[str, tuple[str, str]]) -> dict[str, Metrics]:
        """For each name, the metrics of `run` under a (protocol, test)."""
        missing = [name for name in tests if not (run / name / METRICS).exists()]
        if missing:
            model = load_model(run)
            cropper = model.cropper(self.recipe.detector, self.recipe.landmarks)
            for name in missing:
                result = evaluate(model, self.dataset, *tests[name], cropper)
                result.scores.write(run / name / "scores.csv")
                write_json(run / name / METRICS, result.metrics)
        return {name: json.loads((run / name / METRICS).read_bytes()) for name in tests}

    def scores(self, run: Path, test: str) -> Scores:
        return Scores.read(run / test / "scores.csv")

    def table(self, name: str, title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        write_table(self.out / f"{name}.csv", header, rows)
        lines = [header, ["---"] * len(header), *rows]
        self._add(f"## {title}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines))

    def figure(self, name: str, title: str, png: bytes) -> None:
        write_bytes(self.out / f"{name}.png", png)
        self._add(f"![{title}]({name}.png)\n")

    def _add(self, section: str) -> None:
        self._page.append(section)
        write_bytes(self.out / "tables.md", "\n".join(self._page).encode())


def points(rate: float | None) -> str:
    return "n/a" if rate is None else f"{100 * rate:.2f}"
