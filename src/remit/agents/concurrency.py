"""Runs coroutines concurrently, so that none outlives its caller and errors keep their type."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")


async def gather_all(jobs: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Returns every job's result. If one raises, the others are cancelled."""
    tasks = list(map(asyncio.ensure_future, jobs))
    try:
        return await asyncio.gather(*tasks)
    finally:
        await _cancel(tasks)


async def gather_both(first: Coroutine[Any, Any, T], second: Coroutine[Any, Any, U]) -> tuple[T, U]:
    """`gather_all`, for two results of different types."""
    results: list[Any] = await gather_all([first, second])
    return results[0], results[1]


async def run_with_background(job: Coroutine[Any, Any, T], *others: Coroutine[Any, Any, object]) -> T:
    """Returns the job's result, while the others run in the background. An earlier error of theirs is raised."""
    main = asyncio.ensure_future(job)
    tasks = [main, *map(asyncio.ensure_future, others)]
    try:
        pending = set(tasks)
        while not main.done():
            done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
            for task in done if not main.done() else ():
                task.result()
        return main.result()
    finally:
        await _cancel(tasks)


async def _cancel(tasks: list[asyncio.Task[Any]]) -> None:
    for task in tasks:
        if not task.cancelling():  # A second cancellation would cut its clean-up short.
            task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
