"""A value that an object works out when it is first needed."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Kept(Generic[T]):
    """As `cached_property`, which before Python 3.12 lets only one thread at a time compute, for all objects."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, _: type) -> T:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value
