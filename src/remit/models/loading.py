"""Speeds up importing the model libraries, which takes most of a short run's time."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Two threads that enter a library's import cycle at different points can each see half of it.
_lock = threading.Lock()


@contextmanager
def loading_libraries() -> Iterator[None]:
    """Holds the import lock, and keeps the garbage collector from scanning what the imports create."""
    with _lock:
        collecting, modules = gc.isenabled(), len(sys.modules)
        gc.disable()
        try:
            yield
        finally:
            if len(sys.modules) > modules:
                gc.freeze()
            if collecting:
                gc.enable()
