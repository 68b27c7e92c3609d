"""Handing `dtype` and `trainable` down to inner layers, which Keras's constructors do not do."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import keras


@contextmanager
def default_dtype(dtype: str | keras.DTypePolicy | None) -> Iterator[None]:
    """The policy of the layers that this thread makes meanwhile. None keeps the present one."""
    outer = keras.config.dtype_policy()
    keras.config.set_dtype_policy(keras.dtype_policies.get(dtype))
    try:
        yield
    finally:
        keras.config.set_dtype_policy(outer)


def _handing_down(method: Callable[..., None], constructor: bool) -> Callable[..., None]:
    @functools.wraps(method)
    def wrapper(self: keras.Layer, *args: Any, **kwargs: Any) -> None:
        with default_dtype(kwargs.get("dtype") if constructor else self.dtype_policy):
            method(self, *args, **kwargs)
        if not self.trainable:  # on TensorFlow, assigning the same value would not run the setter
            type(self).trainable.fset(self, False)

    if constructor:  # Keras's automatic config does not look through `wraps`
        wrapper.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
    return wrapper


class Composite:
    """For a layer or model: those made in its `__init__` and `build` default to its dtype, and are frozen if it is."""

    def __new__(cls, *args: Any, dtype: Any = None, **kwargs: Any) -> Self:
        """Keras's automatic config would refuse a `DTypePolicy`, which `Layer.get_config` stores anyway."""
        return super().__new__(cls, *args, **kwargs)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name in vars(cls).keys() & {"__init__", "build"}:
            setattr(cls, name, _handing_down(vars(cls)[name], name == "__init__"))
