"""Shares blocks of NumPy's work among the cores."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import joblib

Block = TypeVar("Block")
Result = TypeVar("Result")
_MOST_THREADS = 8


def each_result(work: Callable[[Block], Result], blocks: Sequence[Block]) -> Iterator[Result]:
    """In order. Only a few blocks are ahead of the caller, which bounds the memory."""
    if len(blocks) == 1:
        yield work(blocks[0])
        return
    count = min(_MOST_THREADS, joblib.cpu_count())
    with ThreadPoolExecutor(count) as threads:
        submitted = (threads.submit(work, block) for block in blocks)
        ahead = list(itertools.islice(submitted, 2 * count))
        while ahead:
            yield ahead.pop(0).result()
            ahead += itertools.islice(submitted, 1)
