"""How failures reach Python."""

import enum
from collections.abc import Mapping


class Status(enum.IntEnum):
    """The kinds of failure, as in gsnccl_status."""

    ARGUMENT = 1
    STATE = 2
    BUSY = 3
    MEMORY = 4
    CUDA = 5
    NCCL = 6
    MESSAGING = 7
    TIMEOUT = 8
    MISMATCH = 9
    ABORTED = 10
    INTERNAL = 11


class Error(RuntimeError):
    """A call was refused, or its communicator has failed. `status` is the kind of failure."""

    __module__ = "gsnccl"

    def __init__(self, message: str, status: int = Status.ARGUMENT) -> None:
        super().__init__(message)
        self.status = Status(status)


def choose(choices: Mapping[str, int], given: str, name: str) -> int:
    """The constant that an argument names."""
    try:
        return choices[given]
    except (KeyError, TypeError):
        raise Error(f"{name} is {given!r}, not one of {', '.join(map(repr, choices))}") from None
