"""CSV files, read as people and spreadsheets save them, and written so that text stays text."""

import csv
import difflib
import gc
import io
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path

from keras_fas.io.files import whole, write_bytes
from keras_fas.utils.errors import InputError

MAX_ROWS = 5_000_000
MAX_BYTES = 1 << 30
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_LABELS = dict.fromkeys(("live", "real", "genuine", "bonafide"), True) | dict.fromkeys(
    ("attack", "spoof", "fake"), False
)
_NO_SPECIES = re.compile(r"|none|no|noattack|notapplicable|na|nan|null|nil|false|0+")
_DATUM = re.compile(rf"{'|'.join(_LABELS)}|bona.fide|[-+−]?\d[\d.,e+-]*|.+\.[a-z]{{3,4}}", re.IGNORECASE)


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

    def species(self, labels: Sequence[bool | None]) -> list[str]:
        """Each row's attack species, which is empty for a live row. One that contradicts the label is refused."""
        cells = self.column("attack")
        for live, cell in dict.fromkeys(zip(labels, cells, strict=True)):
            if live is not None and live != says_live(cell) and not _NO_SPECIES.fullmatch(_letters(cell)):
                index = list(zip(labels, cells, strict=True)).index((live, cell))
                cause = f"the label is {'live' if live else 'attack'}, but the attack column says {cell!r}."
                raise self.fault(index, f"{cause} Correct the label, or empty that cell.")
        folded = {cell: cell.lower() for cell in set(cells)}
        return ["" if live else folded[cell] for live, cell in zip(labels, cells, strict=True)]


def _letters(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def says_live(cell: str) -> bool:
    return _LABELS.get(_letters(cell), False)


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


def _parse(path: Path, text: str, known: Collection[str]) -> tuple[str, list[tuple[int, list[str]]]]:
    """The separator, and the rows from the header on, each with its last line."""
    if text.count("\n") > MAX_ROWS:
        raise InputError(f"{path} has more than {MAX_ROWS:,} rows. Split it.")
    skipped, mark = _find_header(path, text, known)
    lines = chain(islice(io.StringIO(text), skipped, None), "\n")  # only an open quote swallows this empty last row
    reader = csv.reader(lines, delimiter=mark, skipinitialspace=True)
    rows: list[tuple[int, list[str]]] = [(skipped, [])]

    def stray_quote(before: int) -> InputError:
        cause = "a quote is not closed on its line, and swallows what follows. Close or remove it."
        return InputError(f"{path}, row {before + 1}: {cause}")

    try:
        rows.extend((skipped + reader.line_num, row) for row in reader)
    except csv.Error:
        raise stray_quote(rows[-1][0]) from None
    if rows[-1][1]:
        raise stray_quote(rows[-2][0])
    if len(rows) <= reader.line_num:
        ours = [place for place, name in enumerate(rows[1][1]) if _key(name) in known]
        for (before, _), (line, row) in pairwise(rows):
            if line > before + 1 and any(
                "\n" in cell.strip() and ((place in ours and before > skipped) or _holds_rows(cell, mark))
                for place, cell in enumerate(row)
            ):
                raise stray_quote(before)
    return mark, rows[1:]


def _holds_rows(cell: str, mark: str) -> bool:
    """Tells rows between two stray quotes from a note of several lines: they have labels, numbers or files."""
    parts = (part for line in cell.split("\n") if mark in line for part in line.split(mark))
    return any(_DATUM.fullmatch(part.strip(' "')) for part in parts)


@without_collection()
def read_table(path: Path, known: Collection[str], may_be_empty: bool = False) -> Table:
    """Read a CSV file. Other columns than the `known` are kept, unless they look like a slip for one."""
    text = read_text(path)
    mark, ((_, header), *numbered) = _parse(path, text, known)
    numbered = [one for one in numbered if one[1] != header and "".join(one[1]).strip()]
    names = [_key(cell) for cell in header]
    _check_names(path, names, known)
    if not numbered and not may_be_empty:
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


def _guarded(row: Iterable[object]) -> list[object]:
    return [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_table` drops."""
    with whole(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(map(_guarded, chain([header], rows)))


def extend_table(path: Path, known: Collection[str], rows: Sequence[Mapping[str, str]]) -> None:
    """Add rows in the file's own dialect. Its earlier bytes stay, except that the header gains missing columns."""
    needed = list({name: None for row in rows for name in row})
    if not path.exists():
        return write_table(path, needed, ([row.get(name, "") for name in needed] for row in rows))
    mark, ((last, header), *earlier) = _parse(path, read_text(path), known)
    names = [_key(cell) for cell in header]
    added = [name for name in needed if name not in names]
    lines = path.read_bytes().splitlines(keepends=True)
    ending = lines[0][len(lines[0].rstrip(b"\r\n")) :] or b"\n"
    for line in (last, *(line for line, row in earlier if row == header)):
        lines[line - 1] = mark.encode().join([lines[line - 1].rstrip(b"\r\n"), *map(str.encode, added)]) + ending
    lines[-1] = lines[-1].rstrip(b"\r\n") + ending
    writer = csv.writer(text := io.StringIO(), delimiter=mark, lineterminator=ending.decode())
    writer.writerows(_guarded(row.get(name, "") for name in names + added) for row in rows)
    write_bytes(path.resolve(), b"".join(lines) + text.getvalue().encode())
