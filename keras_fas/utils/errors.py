"""The two ways in which input can fall short."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from pydantic import ValidationError

T = TypeVar("T")


class InputError(ValueError):
    """Wrong usage or input. The message names the file, the cause and the remedy."""


class Unusable(Exception):
    """A well-formed capture that cannot be judged. It ends in the verdict `undecided`."""


class NoFace(Unusable):
    """The detector found nothing, or had no picture to search."""


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    return InputError(f"Unknown {what} {name!r}. Use one of: {', '.join(known)}.")


def choose(what: str, name: str, known: Mapping[str, T]) -> T:
    """Look a name up, listing the known names when it is absent."""
    if name not in known:
        raise unknown(what, name, known)
    return known[name]


def explain(error: "ValidationError") -> str:
    """Pydantic's findings on one line."""
    causes = ("unknown key" if one["type"] == "extra_forbidden" else one["msg"] for one in error.errors())
    places = (".".join(map(str, one["loc"])) for one in error.errors())
    return "; ".join(f"{place}: {cause}" for place, cause in zip(places, causes, strict=True))
