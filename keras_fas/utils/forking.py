"""State that stays sound in threads, and in a process forked while other threads were using it."""

import os
import threading
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class _Lock:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        _locks.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def disown(self) -> None:
        if self._lock.acquire(blocking=False):
            self._lock.release()
        else:
            self._lock = threading.RLock()


_locks: weakref.WeakSet[_Lock] = weakref.WeakSet()


def _free_locks() -> None:
    for lock in _locks:
        lock.disown()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_locks)


def fork_safe_lock() -> AbstractContextManager[None]:
    """A re-entrant lock. A forked child finds it free if another thread held it, as that thread is gone."""
    return _Lock()


class PerThread(Generic[T]):
    """Calling it gives this thread's own `make()`. Another process, forked or sent it, makes its own."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make, self._local = make, threading.local()

    def __call__(self) -> T:
        if getattr(self._local, "process", None) != os.getpid():
            self._local.value, self._local.process = self._make(), os.getpid()
        return self._local.value

    def __reduce__(self) -> tuple[Any, ...]:
        return PerThread, (self._make,)
