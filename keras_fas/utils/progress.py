"""Messages and progress bars, on standard error."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


_label = ""


def label_messages(label: str) -> None:
    """For a process that shares the terminal with another: prefix its messages, and draw no bars."""
    global _label
    _label = f"{label}: "


def say(message: str) -> None:
    print(_label + message, file=sys.stderr, flush=True)


def track(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    """Show a bar while `items` is consumed, if standard error is a terminal."""
    if _label or not sys.stderr.isatty():
        return items
    from rich import console, progress

    return progress.track(items, description, total, console=console.Console(stderr=True), transient=True)
