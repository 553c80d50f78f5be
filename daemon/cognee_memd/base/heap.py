"""Keeps glibc from holding on to freed memory. Other allocators need no help."""

import ctypes

M_ARENA_MAX = -8

_libc = ctypes.CDLL(None)


def share_one_arena() -> None:
    """Otherwise each thread keeps free memory of its own. Call it before any thread starts."""
    if hasattr(_libc, "mallopt"):
        _libc.mallopt(M_ARENA_MAX, 1)


def trim() -> None:
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)
