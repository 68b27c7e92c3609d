"""Keeping native libraries' logs off the terminal. Set KFAS_VERBOSE=1 to see them."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

_lock = threading.RLock()


def verbose() -> bool:
    return os.environ.get("KFAS_VERBOSE", "0") not in ("", "0")


@contextmanager
def quiet() -> Iterator[None]:
    """Drop what is printed meanwhile. LiteRT and the converter write to the descriptor, past any logger."""
    if verbose():
        with redirect_stdout(sys.stderr):
            yield
        return
    with _lock, open(os.devnull, "w") as sink, redirect_stdout(sink):
        sys.stderr.flush()
        kept = os.dup(2)
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(kept, 2)
            os.close(kept)
