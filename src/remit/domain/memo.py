"""Caching by identity, for messages: each step sends the whole history, and hashing it would cost as much."""

import weakref
from collections.abc import Callable
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class PerObject(Generic[K, V]):
    """Calls the function once for each object. The result must not refer to the object, or neither is ever freed."""

    def __init__(self, function: Callable[[K], V]) -> None:
        self._function = function
        self._results: dict[int, tuple[V, weakref.ref[K]]] = {}

    def __call__(self, argument: K) -> V:
        results, key = self._results, id(argument)
        if key not in results:
            results[key] = self._function(argument), weakref.ref(argument, lambda _: results.pop(key, None))
        return results[key][0]
