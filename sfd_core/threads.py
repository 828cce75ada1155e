"""Spreading work over threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor


def on_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> list[Result]:
    """The results in order. With one thread no pool is made, which a short job would notice."""
    if threads <= 1:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
