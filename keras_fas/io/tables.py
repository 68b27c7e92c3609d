"""CSV files, read as people and spreadsheets save them, and written so that text stays text."""

import csv
import difflib
import gc
import io
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from keras_fas.io.files import whole
from keras_fas.utils.errors import InputError

MAX_ROWS = 5_000_000
MAX_BYTES = 1 << 30
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_LABELS = dict.fromkeys(("live", "real", "genuine", "bonafide"), True) | dict.fromkeys(
    ("attack", "spoof", "fake"), False
)


@dataclass(frozen=True)
class Table:
    """Cells by lower-case column name. `rows` holds each row's line in the file."""

    path: Path
    columns: dict[str, list[str]]
    rows: list[int]

    def column(self, name: str) -> list[str]:
        """The cells of an optional column: empty when it is absent."""
        return self.columns.get(name) or [""] * len(self.rows)

    def fault(self, index: int, cause: object) -> InputError:
        return InputError(f"{self.path}, row {self.rows[index]}: {cause}")

    def require(self, *names: str) -> None:
        for name in names:
            if name not in self.columns:
                raise InputError(f"{self.path} has no column {name!r}, only {', '.join(self.columns)}. Add it.")

    def numbers(self, name: str) -> list[float]:
        """Finite numbers, with a decimal point or a decimal comma. An empty cell gives NaN."""
        cells = self.columns[name]
        with suppress(ValueError):
            if math.isfinite(sum(numbers := list(map(float, cells)))):
                return numbers
        numbers = []
        points = any("." in cell for cell in cells)
        for index, cell in enumerate(cells):
            try:
                number = float(cell.replace("−", "-") if points else cell.replace("−", "-").replace(",", "."))
            except ValueError:
                number = math.nan
            if cell and not math.isfinite(number):
                cause = f"the {name} {cell!r} is not a plain number. Use one decimal mark, and no other signs."
                raise self.fault(index, cause)
            numbers.append(number)
        return numbers

    def labels(self, live_label: str | None) -> list[bool | None]:
        """True for live, False for an attack, None for an empty cell."""
        cells = self.column("label")
        meaning: dict[str, bool | None] = {"": None}
        for cell in dict.fromkeys(filter(None, cells)):
            word = _key(cell).replace("_", "")
            bit = re.fullmatch(r"([01])([.,]0*)?", word)
            if word in _LABELS:
                meaning[cell] = _LABELS[word]
            elif bit and live_label in ("0", "1"):
                meaning[cell] = bit[1] == live_label
            elif bit:
                cause = f"the label {cell} could mean live or attack. Pass --live-label 1 or --live-label 0."
                raise self.fault(cells.index(cell), cause)
            else:
                raise self.fault(cells.index(cell), f"unknown label {cell!r}. Write live or attack.")
        return [meaning[cell] for cell in cells]

    def species(self) -> list[str]:
        cells = self.column("attack")
        folded = {cell: cell.lower() for cell in set(cells)}
        return [folded[cell] for cell in cells]


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MB. Split it.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8).") from None


def _key(name: str) -> str:
    return re.sub(r"[\s\-]+", "_", name.strip().lower())


def _find_header(path: Path, text: str, known: Collection[str]) -> tuple[int, str]:
    """The line and the separator that give the most known column names."""
    candidates = [
        (
            len({_key(cell) for cell in next(csv.reader([line], delimiter=mark), [])} & set(known)),
            -number,
            mark,
        )
        for number, line in enumerate(text[:65536].split("\n")[:30])
        for mark in ",;\t|"
    ]
    count, number, mark = max(candidates, key=lambda candidate: candidate[:2])
    if not count:
        raise InputError(f"{path} has no header row. Start it with column names from: {', '.join(known)}.")
    return -number, mark


@contextmanager
def without_collection() -> Iterator[None]:
    """Pause the cycle collector, which otherwise takes half the time of building a million small objects."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@without_collection()
def read_table(path: Path, known: Collection[str]) -> Table:
    """Read a CSV file. Other columns than the `known` are kept, unless they look like a slip for one."""
    text = read_text(path)
    if text.count("\n") > MAX_ROWS:
        raise InputError(f"{path} has more than {MAX_ROWS:,} rows. Split it.")
    try:
        skipped, mark = _find_header(path, text, known)
        reader = csv.reader(islice(io.StringIO(text), skipped, None), delimiter=mark, skipinitialspace=True)
        header = next(reader)
        numbered = [(skipped + reader.line_num, row) for row in reader if row != header and "".join(row).strip()]
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file ({error}). Check its quotes.") from None
    names = [_key(cell) for cell in header]
    _check_names(path, names, known)
    if not numbered:
        raise InputError(f"{path} has no rows under its header. Add one for each capture.")
    for line, row in numbered:
        if len(row) != len(names):
            if "".join(row[len(names) :]).strip():
                raise InputError(f"{path}, row {line}: more cells than the header has. Quote cells that hold {mark!r}.")
            row[:] = (row + [""] * len(names))[: len(names)]
    cells = list(map(str.strip, chain.from_iterable(row for _, row in numbered)))
    columns = {name: cells[place :: len(names)] for place, name in enumerate(names)}
    columns.pop("", None)
    if "'" in text:
        columns = {name: list(map(_unguarded, column)) for name, column in columns.items()}
    return Table(path, columns, [line for line, _ in numbered])


def _check_names(path: Path, names: list[str], known: Collection[str]) -> None:
    for name in filter(None, names):
        if names.count(name) > 1:
            raise InputError(f"{path} has two columns named {name!r}. Keep one.")
        meant = difflib.get_close_matches(name, [other for other in known if other not in names], 1, 0.79)
        if name not in known and meant:
            raise InputError(f"{path} has an unknown column {name!r}. Rename it {meant[0]!r}, or remove it.")


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_table` drops."""
    with whole(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        for row in rows:
            writer.writerow(f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row)
