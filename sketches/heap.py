"""Telling glibc what to do with freed arrays. With another C library these do nothing."""

import ctypes
import mmap
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -2, -3, -8
_RESERVE, _HUGE_PAGE = 256 << 20, 2 << 20
_LIBC = ctypes.CDLL(None)
_lock, _users = threading.Lock(), set[int]()


def keep_freed_memory() -> None:
    """For an ingest: reuse the large arrays of one batch for the next. Getting them anew takes a fifth of the time."""
    _set({_MMAP_THRESHOLD: 32 << 20, _TRIM_THRESHOLD: 256 << 20})


def use_huge_pages() -> None:
    """For a worker: reserve a heap that fills 2 MB at a time. Small pages would cost it a tenth of a second."""
    keep_freed_memory()
    _set({_TOP_PAD: _RESERVE, _TRIM_THRESHOLD: 2 * _RESERVE})
    with suppress(AttributeError):
        heap_end = ctypes.CFUNCTYPE(ctypes.c_ssize_t, ctypes.c_ssize_t)(("sbrk", _LIBC))
        start, arrays = heap_end(0), list[object]()
        while heap_end(0) == start and len(arrays) < _RESERVE >> 24:  # Until what is free has been used up.
            arrays.append(np.empty(1 << 24, np.uint8))
        start = -(-start // _HUGE_PAGE) * _HUGE_PAGE
        _LIBC.madvise(ctypes.c_void_p(start), ctypes.c_size_t(max(heap_end(0) - start, 0)), mmap.MADV_HUGEPAGE)


def return_freed_memory() -> None:
    """For the daemon: one heap for all threads, and large arrays go back to the system as soon as they are freed."""
    _set({_ARENA_MAX: 1, _MMAP_THRESHOLD: 512 << 10, _TRIM_THRESHOLD: 2 << 20})


@contextmanager
def reusing_freed_memory() -> Iterator[None]:
    """For the daemon's queries, which take half as long again without it. The last to end gives the memory back."""
    with _lock:
        _users.add(threading.get_ident())
        keep_freed_memory()
    try:
        yield
    finally:
        with _lock:
            _users.remove(threading.get_ident())
            if not _users:
                return_freed_memory()
                trim_heap()


def trim_heap() -> None:
    """Also give back the free pages in the middle of the heap, which glibc never does by itself."""
    with suppress(AttributeError):
        _LIBC.malloc_trim(0)


def _set(parameters: dict[int, int]) -> None:
    with suppress(AttributeError):
        for parameter, value in parameters.items():
            _LIBC.mallopt(parameter, value)
