"""Makes a communicator for the ranks of a torch.distributed group.

A group cannot carry the library's messages: NCCL has none for host memory, and Gloo's cannot be
polled. So the ranks connect by TCP, and the group only tells each where the others listen.
"""

import functools
import ipaddress
import os
import secrets
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import _native
from ._errors import Error, Status

LOOPBACK = "127.0.0.1"


def _network() -> tuple[str, int]:
    """Equal for the processes that share a loopback interface."""
    return Path("/proc/sys/kernel/random/boot_id").read_text(), os.stat("/proc/self/ns/net").st_ino


def _own_host() -> str:
    """An address or a name by which other hosts reach this one."""
    master = os.environ.get("MASTER_ADDR")
    if not master:
        return socket.gethostname()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((master, 1))  # only chooses a route
        address: str = probe.getsockname()[0]
    return master if ipaddress.ip_address(address).is_loopback else address


def connect(
    config: "_native.CommConfig", rank: int, from_all: Callable[[object], list[Any]]
) -> _native.Comm:
    """`from_all` gathers one value from each rank."""

    @functools.cache
    def resolve(host: str) -> int:
        return int(ipaddress.ip_address(socket.gethostbyname(host)))

    try:
        one_host = len(set(from_all(_network()))) == 1
        host = LOOPBACK if one_host else _own_host()
        at = LOOPBACK if one_host else ""
        with socket.create_server((at, 0), backlog=socket.SOMAXCONN) as listener:
            listener.setblocking(False)
            places = from_all((host, listener.getsockname()[1], secrets.token_hex(16)))
            addresses = [(resolve(host), port, secret) for host, port, secret in places]
            return _native.comm_sockets(config, rank, listener.detach(), addresses)
    except OSError as error:
        raise Error(f"the group's ranks cannot connect: {error}", Status.MESSAGING) from error
