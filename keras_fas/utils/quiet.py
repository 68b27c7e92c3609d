"""Keeping native libraries' logs off the command line's terminal. Set KFAS_VERBOSE=1 to see them."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from keras_fas.utils.forking import fork_safe_lock

_OWNED = "_KFAS_OWNS_OUTPUT"  # in the environment, so that the command's workers have it too
_lock = fork_safe_lock()


def verbose() -> bool:
    return os.environ.get("KFAS_VERBOSE", "0") not in ("", "0")


@contextmanager
def owning_output() -> Iterator[None]:
    """For a program that is ours alone, whose standard output and error `quiet` may therefore redirect."""
    os.environ[_OWNED] = "1"
    try:
        yield
    finally:
        os.environ.pop(_OWNED, None)


@contextmanager
def quiet() -> Iterator[None]:
    """Drop what is printed meanwhile. LiteRT and the converter write to the descriptor, past any logger.

    Outside `owning_output` it does nothing, as other threads' logs would go too.
    """
    if _OWNED not in os.environ:
        yield
        return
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
