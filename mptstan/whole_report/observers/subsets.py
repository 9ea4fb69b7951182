"""Sums over all ways of sharing out a display's items.

A subset of the items is the number with their bits set, and indexes an array's first axis.
Reversing that axis turns each subset into its complement.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mptstan.model import Floats, Ints

type Array = NDArray[np.floating[Any]]

# The gathered terms of one block of columns then stay in the CPU's cache.
_TERMS_PER_BLOCK = 2**18
_LEAST_COLUMNS = 160


def membership(set_size: int) -> Floats:
    """Return (item, subset): 1 where the subset holds the item."""
    return (np.arange(2**set_size) >> np.arange(set_size)[:, None] & 1).astype(float)


def products(factors: Floats) -> Floats:
    """Multiply (item, ...) out to (subset, ...)."""
    found = np.empty((2 ** len(factors), *factors.shape[1:]))
    found[0] = 1
    for item, factor in enumerate(factors):
        np.multiply(found[: 2**item], factor, out=found[2**item : 2 ** (item + 1)])
    return found


def convolve(first: Array, second: Array, *, anchored: bool = False) -> Array:
    """For each subset, sum `first` times `second` over all splits of it into two parts.

    If `anchored`, only those splits count that give `first` the subset's lowest item.
    """
    set_size = len(first).bit_length() - 1
    a, b = first.reshape(len(first), -1), second.reshape(len(first), -1)
    found = np.empty_like(a)
    width = max(_LEAST_COLUMNS, _TERMS_PER_BLOCK // 3**set_size)
    for start in range(0, a.shape[1], width):
        block = slice(start, start + width)
        own_a, own_b = np.ascontiguousarray(a[:, block]), np.ascontiguousarray(b[:, block])
        for wholes, parts, rests in _splits(set_size, anchored):
            terms = own_a.take(parts, axis=0), own_b.take(rests, axis=0)
            found[wholes, block] = np.einsum("wpc,wpc->wc", *terms)
    return found.reshape(first.shape)


def powers(single: Array, highest: int) -> list[Array]:
    """Sum over the ways to share each subset among 0, 1, ..., `highest` components."""
    nothing = np.zeros_like(single)
    nothing[0] = 1
    found = [nothing, single]
    for count in range(2, highest + 1):
        # The components are alike, so one of them can stand for all as the lowest item's holder.
        found.append(convolve(single, found[-1], anchored=True))
        found[-1][1:] *= count
    return found[: highest + 1]


@cache
def _splits(set_size: int, anchored: bool) -> list[tuple[Ints, Ints, Ints]]:
    """Group the subsets by size, each with its own subsets and what those leave of it."""
    subsets = np.arange(2**set_size)
    groups = []
    for size in range(set_size + 1):
        wholes = subsets[np.bitwise_count(subsets) == size]
        parts = np.array([subsets[subsets & whole == subsets] for whole in wholes])
        if anchored and size:
            parts = np.ascontiguousarray(parts[:, 1::2])
        groups.append((wholes, parts, wholes[:, None] - parts))
    return groups
