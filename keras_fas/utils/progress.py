"""Messages and progress bars, on standard error."""

import re
import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_label = ""


def label_messages(label: str) -> None:
    """For a process that shares the terminal with another: prefix its messages, and draw no bars."""
    global _label
    _label = f"{label}: "


def printable(text: object) -> str:
    """One line, with anything that a terminal would obey spelled out, since names come from users' files."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def say(message: str) -> None:
    print(_label + "\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def track(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    """Show a bar while `items` is consumed, if standard error is a terminal."""
    if _label or not sys.stderr.isatty():
        return items
    from rich import console, progress

    return progress.track(items, description, total, console=console.Console(stderr=True), transient=True)
