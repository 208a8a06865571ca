"""Communicators, and the plans that are made from them."""

import os
import sys
from collections.abc import Mapping
from types import TracebackType
from typing import Any

import numpy
from numpy.typing import ArrayLike

from . import _lifetime, _native, _sockets
from ._arrays import integers
from ._box import Box
from ._errors import Error, choose
from ._plan import NO_IDS, NO_INDICES, Plan, make_plan
from ._records import TRANSPORTS, CommInfo, ProfileTotals

# Not None, which is what torch.distributed.group.WORLD is before it has been made.
_ALONE = object()


def device_count() -> int:
    """The GPUs that this process can use; 0 if it has no driver."""
    return _native.device_count()


def _create(ranks: object, config: "_native.CommConfig") -> _native.Comm:
    mpi, distributed = sys.modules.get("mpi4py.MPI"), sys.modules.get("torch.distributed")
    if ranks is _ALONE:
        return _native.comm_self(config)
    if mpi and isinstance(ranks, mpi.Comm):
        return _native.comm_mpi(config, ranks)
    if distributed and isinstance(ranks, distributed.ProcessGroup):

        def from_all(value: object) -> list[Any]:
            values = [None] * distributed.get_world_size(ranks)
            distributed.all_gather_object(values, value, ranks)
            return values

        return _sockets.connect(config, distributed.get_rank(ranks), from_all)
    raise Error(
        f"ranks is {ranks!r}, not an mpi4py communicator or a torch.distributed group of this rank"
    )


def _lists(given: Mapping[int, ArrayLike] | None, name: str) -> "_native.Lists":
    """The arrays of a gsnccl_lists."""
    if not isinstance(given, Mapping | None):
        raise Error(f"{name} must map ranks to their entries, but is a {type(given).__name__}")
    given = given or {}
    entries = [integers(given[rank], numpy.int32, f"{name}[{rank}]").ravel() for rank in given]
    return (
        integers(list(given), numpy.int32, f"the list of ranks in {name}"),
        numpy.cumsum([0, *map(len, entries)], dtype=numpy.int64),
        numpy.concatenate([NO_INDICES, *entries]),
    )


def _pairs(first: Any, second: Any, names: str) -> None:
    if first.size != second.size:
        raise Error(f"{names} differ in length: {first.size} and {second.size}")


class Comm:
    """Ranks, their devices and their connections, which all their plans share.

    To make one is collective, as are close() and each plan_ method: all ranks make these calls, in
    the same order. As a context manager it closes at the end of the block or, if an exception
    leaves the block, aborts.

    ranks: an mpi4py communicator or a torch.distributed group. By default there is one rank.
    device: a CUDA device; by default the current one. Without a GPU, only host memory is served.
    transport: "direct", "nccl", "relay", "relay-device" or "host"; with "auto", GSNCCL_TRANSPORT
        may name one.
    remote_transport: the same, for the peers that "direct" does not serve.
    may_block: lets device exchanges block the host, so that the relay needs no thread.
    timeout: seconds to wait for a rank; by default GSNCCL_TIMEOUT, or 1800.
    direct_domain: ranks map each other's memory only if this is equal.
    graphs_end_first: promises that no CUDA graph is launched after a plan that it captured is
        closed or dropped, which makes launches faster.
    """

    def __init__(
        self,
        ranks: object = _ALONE,
        *,
        device: int | None = None,
        transport: str = "auto",
        remote_transport: str = "auto",
        may_block: bool = False,
        timeout: float | None = None,
        direct_domain: int = 0,
        graphs_end_first: bool = False,
    ) -> None:
        _lifetime.collect()
        config = (
            _native.CURRENT_DEVICE if device is None else device,
            choose(TRANSPORTS, transport, "transport"),
            timeout or 0.0,
            direct_domain,
            bool(graphs_end_first),
            choose(TRANSPORTS, remote_transport, "remote_transport"),
            bool(may_block),
        )
        self._native = _create(ranks, config)
        self._handles = _lifetime.Handles(self._native, self)

    @property
    def rank(self) -> int:
        """This process's number, from 0."""
        return self._handles.rank

    @property
    def ranks(self) -> int:
        """How many ranks there are."""
        return self._handles.ranks

    def plan_ids(
        self,
        ids: ArrayLike,
        *,
        zero_is_id: bool = False,
        unique: bool = False,
        any_partition: bool = False,
        host_only: bool = False,
    ) -> Plan:
        """A plan in which each entry gets the fold of all entries with the same absolute id.

        An entry with a negative id receives and does not contribute. An entry with id 0 is left
        alone, unless `zero_is_id` is set. With `unique`, all positive entries of an id but one
        count as negative, and Plan.primary says which.

        With `any_partition`, here and in the other plans, results have the same bits for any number
        of ranks, any partition and any order of the entries. A plan that is `host_only` builds
        nothing on the device.
        """
        flags = bool(zero_is_id), bool(unique)

        def read() -> tuple[Any, ...]:
            values = integers(ids, numpy.int64, "ids")
            return values.shape, values.size, values, *flags

        return make_plan(
            self,
            self._native.plan_ids,
            read,
            (-1, NO_IDS, *flags),
            any_partition,
            host_only,
            from_ids=True,
        )

    def plan_ghosts(
        self,
        ids: ArrayLike,
        owners: ArrayLike | None = None,
        *,
        any_partition: bool = False,
        host_only: bool = False,
    ) -> Plan:
        """A plan in which an id's first entry on its owner is owned, and its others are ghosts.

        "copy" overwrites ghosts, and a transposed "add" adds them to the owned entry. If no rank
        gives `owners`, the library picks them.
        """

        def read() -> tuple[Any, ...]:
            values, ranks = integers(ids, numpy.int64, "ids"), NO_INDICES
            if owners is not None:
                ranks = integers(owners, numpy.int32, "owners")
                _pairs(values, ranks, "ids and owners")
            return values.shape, values.size, values, ranks

        return make_plan(
            self, self._native.plan_ghosts, read, (-1, NO_IDS, NO_INDICES), any_partition, host_only
        )

    def plan_lists(
        self,
        count: int,
        send: Mapping[int, ArrayLike] | None = None,
        recv: Mapping[int, ArrayLike] | None = None,
        *,
        any_partition: bool = False,
        host_only: bool = False,
    ) -> Plan:
        """A plan over `count` entries, from the entries to send to and receive from each rank.

        The k-th entry that one rank sends to another is the k-th that the other receives from it.
        """

        def read() -> tuple[Any, ...]:
            entries = integers([count], numpy.int64, "[count]").item()
            return (entries,), entries, _lists(send, "send"), _lists(recv, "recv")

        return make_plan(
            self,
            self._native.plan_lists,
            read,
            (-1, *[_lists(None, "")] * 2),
            any_partition,
            host_only,
        )

    def plan_forest(
        self,
        roots: int,
        rank: ArrayLike,
        index: ArrayLike,
        *,
        any_partition: bool = False,
        host_only: bool = False,
    ) -> Plan:
        """A plan for transfers between an array of `roots` entries and one of leaves.

        Leaf k belongs to root index[k] of rank[k], or to none if rank[k] is -1.
        """
        shapes: list[tuple[int, ...]] = []

        def read() -> tuple[Any, ...]:
            count = integers([roots], numpy.int64, "[roots]").item()
            ranks = integers(rank, numpy.int32, "rank")
            indices = integers(index, numpy.int32, "index")
            _pairs(ranks, indices, "rank and index")
            shapes.extend([(count,), ranks.shape])
            return (count,) if count > ranks.size else ranks.shape, count, ranks, indices

        plan = make_plan(
            self,
            self._native.plan_forest,
            read,
            (-1, NO_INDICES, NO_INDICES),
            any_partition,
            host_only,
        )
        plan._transfer_shapes = shapes[0], shapes[1]
        return plan

    def plan_box(self, box: Box, *, any_partition: bool = False, host_only: bool = False) -> Plan:
        """A plan in which halo cells are ghosts of the cells that they stand for."""

        def read() -> tuple[Any, ...]:
            if not isinstance(box, Box):
                raise Error(f"box is a {type(box).__name__}, not a gsnccl.Box")
            return box.block(self.ranks, self.rank).shape, box._members()

        return make_plan(
            self, self._native.plan_box, read, (Box(())._members(),), any_partition, host_only
        )

    def info(self) -> CommInfo:
        """The communicator's device, and what it has used so far."""
        return CommInfo(*self._native.info())

    def nccl(self) -> int:
        """The ncclComm_t that exchanges use. Collective the first time.

        This and the next three are addresses, which last as long as the communicator.
        """
        return self._native.nccl()

    def stream(self) -> int:
        """A cudaStream_t on the communicator's device."""
        return self._native.stream()

    def event(self) -> int:
        """A cudaEvent_t without timing."""
        return self._native.event()

    def cublas(self) -> int:
        """A cublasHandle_t that is bound to stream()."""
        return self._native.cublas()

    def check(self) -> None:
        """Raises the error that the communicator has failed with, if any. It never waits.

        An exchange on a device fails after its call has returned, so ask after a synchronisation.
        """
        self._native.check()

    def abort(self) -> None:
        """Fails the communicator on this rank, and releases whatever waits. For any thread."""
        self._native.abort()

    def profile(self) -> ProfileTotals:
        """This rank's totals over all plans, closed ones too."""
        return ProfileTotals(*self._native.profile())

    def profile_reset(self) -> None:
        """Forgets this rank's totals and events."""
        self._native.profile_reset()

    def profile_write(self, folder: str | os.PathLike[str]) -> None:
        """Writes this rank's trace so far into a folder, which is made if need be."""
        self._native.profile_write(os.fsencode(folder))

    def close(self) -> None:
        """Frees the communicator and its plans. A second call does nothing.

        It is busy, and can be called again, while an exchange is in flight or a CUDA graph that
        captured one exists. It also raises a failure that no other call has raised.
        """
        self._handles.close()

    def __enter__(self) -> "Comm":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self.close()
        elif kind is not GeneratorExit:  # which the garbage collector raises
            self._handles.give_up()
