"""Decides when handles are freed.

The garbage collector runs at any moment, on any thread, and in another order on each rank. To free
a communicator is collective, and to free a plan waits for its kernels, and so for its peers. So a
finalizer only notes what has become garbage. That is freed when the program next makes or closes
something, where it expects to wait. Only close() frees a communicator of several ranks.
"""

import atexit
import sys
import warnings
import weakref
from collections.abc import Callable
from contextlib import suppress
from types import TracebackType
from typing import Any, Generic, NamedTuple, TypeVar

from . import _native
from ._errors import Error

# A halo is freed just as a plan is.
PlanLike = _native.Plan | _native.Halo


class Flight(NamedTuple):
    """An exchange between its send and its wait, which keeps its arrays alive."""

    op: int
    read: tuple[Any, ...]
    written: tuple[Any, ...]
    capsules: list[object]


class Handles:
    """A communicator and its plans. This outlives the Comm and Plan objects that use it."""

    def __init__(self, comm: _native.Comm, owner: object) -> None:
        self.comm = comm
        self.rank, self.ranks, self.device, *_ = comm.info()
        self.plans: dict[PlanLike, dict[int, Flight]] = {}
        # Waits for exchanges that a framework will start from threads of its own.
        self.settle: Callable[[], None] | None = None
        self._garbage: list[PlanLike] = []
        _open.add(self)
        _on_collection(owner, _garbage.append, self)

    def add(self, plan: PlanLike, owner: object) -> dict[int, Flight]:
        """Returns the plan's exchanges in flight, by tag."""
        _on_collection(owner, self._garbage.append, plan)
        return self.plans.setdefault(plan, {})

    def free(self, plan: PlanLike) -> None:
        plan.free()
        self.plans.pop(plan, {}).clear()

    def prepare(self) -> None:
        """Comes before each call that makes or frees something."""
        if self.settle:
            self.settle()
        for plan in _drain(self._garbage):
            # One that is busy stays, with its arrays, and close() tells of it.
            with suppress(Error):
                self.free(plan)

    def close(self) -> None:
        self.prepare()
        for plan in list(self.plans):
            self.free(plan)
        try:
            self.comm.free()
        finally:
            if self.comm.freed():
                _open.discard(self)

    def give_up(self) -> None:
        """Closes without waiting for any other rank."""
        if self.comm.freed():
            return
        if self.ranks > 1 or any(self.plans.values()):
            self.comm.abort()
        # This runs while an exception is on its way, which says more than these would.
        with suppress(Exception):
            self.close()

    def free_idle_plans(self) -> None:
        for plan in list(self.plans):
            with suppress(Error):
                self.free(plan)


_Native = TypeVar("_Native", bound=PlanLike)
_Self = TypeVar("_Self")


class Closable(Generic[_Native]):
    """What a Plan and a Halo share: one of a communicator's handles."""

    _handles: Handles
    _native: _Native

    def close(self) -> None:
        """Frees it, after its queued work; a halo waits for all of the device's.

        A plan is busy while an exchange is in flight.
        """
        self._handles.prepare()
        self._handles.free(self._native)

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        # After an exception it may be busy, or wait for its peers. It is freed as garbage.
        if error is None:
            self.close()


_open: set[Handles] = set()
_garbage: list[Handles] = []


def _on_collection(owner: object, note: Callable[[Any], None], handle: object) -> None:
    weakref.finalize(owner, note, handle).atexit = False  # type: ignore[misc]


def _drain(garbage: list[Any]) -> list[Any]:
    """Empties a list that other threads may append to, or drain too."""
    taken = []
    with suppress(IndexError):
        while True:
            taken.append(garbage.pop())
    return taken


def collect() -> None:
    """Frees what it safely can of the communicators that have become garbage."""
    for handles in _drain(_garbage):
        if handles.comm.freed():
            continue
        if handles.ranks == 1:
            with suppress(Error):
                handles.close()
            continue
        if handles.device < 0:
            handles.free_idle_plans()
        message = "a gsnccl.Comm of several ranks was not closed, and stays until the process ends"
        warnings.warn(message, ResourceWarning, stacklevel=3)


@atexit.register
def _finish_queued_exchanges() -> None:
    """Peers need the kernels that this rank has queued, and to free a plan waits for them."""
    if hasattr(sys, "last_value"):  # an exception ends the program
        return
    for handles in list(_open):
        if handles.ranks > 1 and handles.device >= 0:
            handles.prepare()
            handles.free_idle_plans()
