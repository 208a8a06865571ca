"""The profiler's switch, which is for the whole process."""

from collections.abc import Iterator
from contextlib import contextmanager

from . import _native


def profile_start() -> None:
    """Starts to record exchanges. Starts nest: only the last stop ends the recording."""
    _native.profile_start()


def profile_stop() -> None:
    """Undoes one start."""
    _native.profile_stop()


def profile_count() -> int:
    """The starts that have not been stopped."""
    return _native.profile_count()


@contextmanager
def profiling() -> Iterator[None]:
    """Records the exchanges of a `with` block. Comm.profile and Plan.profile give the totals."""
    profile_start()
    try:
        yield
    finally:
        profile_stop()
