"""The answers to queries. Each has the members of the C struct of the same name."""

from dataclasses import dataclass

from . import _native

TRANSPORTS = {
    "auto": _native.TRANSPORT_AUTO,
    "direct": _native.TRANSPORT_DIRECT,
    "nccl": _native.TRANSPORT_NCCL,
    "host": _native.TRANSPORT_HOST,
    "relay": _native.TRANSPORT_RELAY,
    "relay-device": _native.TRANSPORT_RELAY_DEVICE,
}


@dataclass(frozen=True)
class CommInfo:
    """`device` is -1 if the communicator serves host memory only, and `host_only_reason` why."""

    rank: int
    ranks: int
    device: int
    uses_nccl: bool
    setup_messages: int
    setup_bytes: int
    pool_bytes: int
    host_only_reason: str
    plans: int


@dataclass(frozen=True)
class PlanInfo:
    """A plan's entries, peers and shared entries, its memory, and its choice of transports."""

    count: int
    peers: int
    shared: int
    host_bytes: int
    device_table_bytes: int
    device_buffer_bytes: int
    choice: str


@dataclass(frozen=True)
class PeerInfo:
    """The values per component that go to and come from a peer, how they travel, and why."""

    rank: int
    transport: str
    sent: int
    received: int
    reason: str


@dataclass(frozen=True)
class AssembledInfo:
    """The ids that this rank owns, that it only holds, that lower ranks own, and of all ranks."""

    owned: int
    ghosts: int
    offset: int
    total: int


@dataclass(frozen=True)
class ProfileTotals:
    """What this rank's exchanges have moved while the profiler was on, and where time went."""

    calls: int
    captured: int
    timed: int
    sent_bytes: int
    received_bytes: int
    pack_seconds: float
    local_seconds: float
    wait_seconds: float
    unpack_seconds: float
    host_seconds: float
