"""Labelled scores, and the CSV file that holds them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from keras_fas.io.tables import read_table, without_collection, write_table

COLUMNS = ("label", "score", "attack", "subject", "clip")
UNNAMED = "unspecified"


@dataclass(frozen=True)
class Names:
    """A column of text, as its distinct values and each row's place among them."""

    values: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Names":
        places = {value: place for place, value in enumerate(sorted(set(cells)))}
        return cls(list(places), np.fromiter(map(places.__getitem__, cells), np.int64, len(cells)))

    def take(self, rows: np.ndarray) -> "Names":
        return Names(self.values, self.codes[rows])

    def cells(self) -> list[str]:
        return [self.values[code] for code in self.codes.tolist()]

    @property
    def named(self) -> np.ndarray:
        return np.array([bool(value) for value in self.values], bool)[self.codes]


@dataclass(frozen=True)
class Scores:
    """Higher is live. An undecided capture has the score minus infinity, so no threshold accepts it."""

    score: np.ndarray
    live: np.ndarray
    attack: Names
    subject: Names
    clip: Names

    @classmethod
    def of(
        cls, *, score: Sequence[float] | np.ndarray, live: Sequence[bool | None] | np.ndarray,
        attack: Sequence[str] = (), subject: Sequence[str] = (), clip: Sequence[str] = (),
    ) -> "Scores":  # fmt: skip
        values = np.asarray(score, np.float64)
        names = (Names.of(cells if len(cells) else [""] * len(values)) for cells in (attack, subject, clip))
        return cls(np.where(np.isfinite(values), values, -np.inf), np.asarray(live, bool), *names)

    def take(self, rows: np.ndarray) -> "Scores":
        names = (column.take(rows) for column in (self.attack, self.subject, self.clip))
        return Scores(self.score[rows], self.live[rows], *names)

    def species(self) -> dict[str, np.ndarray]:
        """The rows of each attack species."""
        rows = np.flatnonzero(~self.live)
        rows = rows[np.argsort(self.attack.codes[rows], kind="stable")]
        codes, starts = np.unique(self.attack.codes[rows], return_index=True)
        return {
            self.attack.values[code] or UNNAMED: part
            for code, part in zip(codes, np.split(rows, starts[1:]), strict=False)
        }

    def grouped(self, groups: dict[str, str]) -> "Scores":
        return replace(self, attack=Names.of([groups.get(name, name) for name in self.attack.cells()]))

    def clusters(self) -> np.ndarray:
        """A number for each row, shared by rows that are not independent: one subject's, or else one clip's."""
        alone = np.arange(len(self.score)) + len(self.subject.values) + len(self.clip.values)
        by_clip = np.where(self.clip.named, self.clip.codes + len(self.subject.values), alone)
        return np.where(self.subject.named, self.subject.codes, by_clip)

    def by_clip(self) -> "Scores | None":
        """One row a clip, with the lower median of its frames' scores. None unless every row has a clip."""
        if not len(self.score) or not self.clip.named.all():
            return None
        keys = np.stack([self.clip.codes, self.subject.codes, self.attack.codes, self.live])
        order = np.lexsort([self.score, *keys])
        starts = np.flatnonzero(np.r_[True, (np.diff(keys[:, order]) != 0).any(0)])
        return self.take(order[starts + (np.diff(np.r_[starts, len(order)]) - 1) // 2])

    def write(self, path: Path) -> None:
        labels = ("live" if live else "attack" for live in self.live)
        values = (value if value > -np.inf else None for value in self.score.tolist())
        write_table(
            path,
            COLUMNS,
            zip(labels, values, self.attack.cells(), self.subject.cells(), self.clip.cells(), strict=True),
        )

    @classmethod
    @without_collection()
    def read(cls, path: Path, live_label: str | None = None) -> "Scores":
        """An empty score is an undecided capture."""
        table = read_table(path, COLUMNS)
        table.require("label", "score")
        labels = table.labels(live_label)
        if None in labels:
            raise table.fault(labels.index(None), "no label. Write live or attack.")
        subject, clip = table.column("subject"), table.column("clip")
        attack = table.species(labels)
        return cls.of(score=table.numbers("score"), live=labels, attack=attack, subject=subject, clip=clip)
