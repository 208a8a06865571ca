"""Cartesian grids."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy

from . import _native
from ._arrays import integers
from ._errors import Error, choose

ORDERS = {"C": _native.ORDER_C, "F": _native.ORDER_FORTRAN}
ENDS = {
    "open": _native.END_OPEN,
    "bare": _native.END_BARE,
    "mirror": _native.END_MIRROR,
    "reflect": _native.END_REFLECT,
}


@dataclass(frozen=True)
class Block:
    """One rank's part of a Box, with a value for each axis.

    Its array has `shape`, and `array[block.own]` are its `extent` own cells. They start at `offset`
    in the whole grid. The block is at `position` among `grid` blocks.
    """

    grid: tuple[int, ...]
    position: tuple[int, ...]
    offset: tuple[int, ...]
    extent: tuple[int, ...]
    shape: tuple[int, ...]
    own: tuple[slice, ...]


@dataclass(frozen=True)
class Box:
    """A grid of `extent` cells along one to three axes, cut into a block per rank.

    Arrays are in C's order. A setting is one value for all axes, or a sequence of one for each.

    below, above: the halo's widths.
    periodic: whether the axis wraps around.
    lower_end, upper_end: if not, what lies beyond it. "open" is a halo that is left alone, "bare"
        is none, "mirror" is c b | a b c, and "reflect" is b a | a b c.
    nodal: puts the entries on the nodes between cells. Neighbouring blocks share a plane.
    corners: whether edges and corners are filled too, or only faces.
    padding: cells after the upper halo, which no exchange touches. It may differ between ranks.
    grid: the number of blocks. Where it is 0, it is chosen for the least traffic.
    lengths: for each axis, the lengths of its blocks, or None for equal ones.
    rank_order: ranks run through the last axis fastest with "C", and the first with "F".
    """

    extent: Sequence[int]
    _: KW_ONLY
    below: int | Sequence[int] = 0
    above: int | Sequence[int] = 0
    periodic: bool | Sequence[bool] = False
    lower_end: str | Sequence[str] = "open"
    upper_end: str | Sequence[str] = "open"
    nodal: bool | Sequence[bool] = False
    corners: bool = False
    padding: int | Sequence[int] = 0
    grid: int | Sequence[int] = 0
    lengths: Sequence[Sequence[int] | None] | None = None
    rank_order: str = "C"

    def block(self, ranks: int, rank: int) -> Block:
        """The block of any rank out of `ranks`. It needs no communicator."""
        *values, count = _native.block(self._members(), ranks, rank)
        axes = len(self.extent)
        grid, position, offset, extent, strides, below = (tuple(v[:axes]) for v in values)
        outers = count, *strides[:-1]
        shape = (outer // (stride or 1) for outer, stride in zip(outers, strides, strict=True))
        own = (slice(start, start + n) for start, n in zip(below, extent, strict=True))
        return Block(grid, position, offset, extent, tuple(shape), tuple(own))

    def _members(self) -> dict[str, Any]:
        """Those of a gsnccl_box."""
        extent = integers(self.extent, numpy.int64, "extent").ravel().tolist()
        members: dict[str, Any] = {"extent": extent, "corners": int(bool(self.corners))}

        def per_axis(name: str) -> list[Any]:
            given = getattr(self, name)
            several = numpy.iterable(given) and not isinstance(given, str)
            values = list(given) if several else [given] * len(extent)
            if len(values) != len(extent):
                raise Error(f"{name} has {len(values)} values, but there are {len(extent)} axes")
            return values

        members["rank_order"] = choose(ORDERS, self.rank_order, "rank_order")
        for name in "periodic", "nodal":
            members[name] = [int(bool(on)) for on in per_axis(name)]
        for name in "lower_end", "upper_end":
            members[name] = [choose(ENDS, end, name) for end in per_axis(name)]
        for name in "below", "above", "padding", "grid":
            members[name] = integers(per_axis(name), numpy.int32, name).tolist()
        members["lengths"] = [
            [] if given is None else integers(given, numpy.int64, "lengths").ravel().tolist()
            for given in per_axis("lengths")
        ]
        # The library reads as many lengths as there are blocks.
        for axis, lengths in enumerate(members["lengths"]):
            blocks = members["grid"][axis]
            if lengths and blocks not in (0, len(lengths)):
                raise Error(f"axis {axis} has {len(lengths)} lengths, but {blocks} blocks")
            members["grid"][axis] = len(lengths) or blocks
        return members
