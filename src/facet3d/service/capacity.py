"""How much the service takes on, and the threads that do it."""

import asyncio
import contextvars
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from facet3d.service.errors import busy

Result = TypeVar("Result")


class Quota:
    """A bounded supply, such as places in the queue. Only the event loop's thread uses it."""

    def __init__(self, size: int):
        self._size = size
        self._held: Counter[Hashable] = Counter()
        self._total = 0

    def take(self, amount: int = 1, device: Hashable = None) -> None:
        """Raises a 503 if too little is left. One device gets half at most, so it cannot shut others out."""
        share = self._size if device is None else self._size // 2
        if self._total + amount > self._size or self._held[device] + amount > share:
            raise busy()
        self._total += amount
        self._held[device] += amount

    def give_back(self, amount: int = 1, device: Hashable = None) -> None:
        self._total -= amount
        self._held[device] -= amount


class Lane(ThreadPoolExecutor):
    """Threads for one kind of work, so that it holds up neither the event loop nor other kinds."""

    async def run(self, work: Callable[[], Result]) -> Result:
        context = contextvars.copy_context()  # which tells the gallery whose key is asking
        return await asyncio.get_running_loop().run_in_executor(self, context.run, work)
