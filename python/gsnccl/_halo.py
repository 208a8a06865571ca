"""Copies that a program's own kernels make."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy
from numpy.typing import NDArray

from . import _native
from ._arrays import Arrays, current_stream, listed
from ._errors import Error
from ._lifetime import Closable

if TYPE_CHECKING:
    from ._plan import Plan

VIEW = numpy.dtype((numpy.void, _native.VIEW_BYTES))


def include_folder() -> str:
    """Where gsnccl_device.cuh is, for a compiler's -I option."""
    return str(Path(__file__).parent / "include")


class Halo(Closable[_native.Halo]):
    """Carries ghosts from one launch of a kernel to the next. Plan.halo makes it.

    The kernel includes gsnccl_device.cuh. All ranks make the same calls, on one stream each.
    """

    def __init__(self, plan: "Plan", arrays: Arrays) -> None:
        self._plan = plan
        self._handles = plan._handles
        self._handles.prepare()
        self._given = tuple(listed(arrays))
        try:
            capsules, _ = plan._export(self._given, ())
        except Error as error:
            # The other ranks must not be left waiting, so they get a call that is refused.
            try:
                plan._native.halo([], ())
            finally:
                raise error from None
        self._native = plan._native.halo(capsules, plan._transfer_shapes[0])
        self._handles.add(self._native, self)

    def give(self, arrays: Arrays) -> None:
        """Gives the arrays' values, for the first step to take. With a forest, they are roots."""
        given = tuple(listed(arrays))
        capsules, stream = self._plan._export(given, ())
        self._native.give(capsules, self._plan._transfer_shapes[0], stream)
        self._given = given

    def step(self) -> NDArray[Any]:
        """The gsnccl_view for exactly one launch, which follows on the current stream."""
        if self._handles.settle:
            self._handles.settle()
        stream = current_stream(self._given, self._handles.device)
        return numpy.frombuffer(self._native.step(stream), VIEW)

    def take(self, arrays: Arrays) -> None:
        """Writes the latest values into the arrays' ghosts, or into a forest's leaves."""
        capsules, stream = self._plan._export((), tuple(listed(arrays)))
        self._native.take(capsules, self._plan._transfer_shapes[1], stream)
