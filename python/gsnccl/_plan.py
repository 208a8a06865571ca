"""Plans and their exchanges."""

import itertools
import math
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Arrays, current_stream, export, framework_of, integers, listed, mark_written
from ._errors import Error, choose
from ._halo import Halo
from ._lifetime import Closable, Flight
from ._records import TRANSPORTS, AssembledInfo, PeerInfo, PlanInfo, ProfileTotals

if TYPE_CHECKING:
    from ._comm import Comm

NO_IDS = numpy.empty(0, numpy.int64)
NO_INDICES = numpy.empty(0, numpy.int32)

OPERATIONS = {
    "add": _native.ADD,
    "mul": _native.MUL,
    "min": _native.MIN,
    "max": _native.MAX,
    "copy": _native.COPY,
    "and": _native.AND,
    "or": _native.OR,
    "xor": _native.XOR,
    "first": _native.FIRST,
    "average": _native.AVERAGE,
    "later": _native.OP_LATER,
}


def operation(op: str, transpose: bool = False, symmetric: bool = False) -> int:
    """The C interface's operation, with its direction."""
    code = choose(OPERATIONS, op, "op")
    if transpose:
        code |= _native.TRANSPOSE
    if symmetric:
        code |= _native.SYMMETRIC
    return code


def make_plan(
    comm: "Comm",
    init: Callable[..., _native.Plan],
    read: Callable[[], tuple[Any, ...]],
    refused: tuple[Any, ...],
    any_partition: bool,
    host_only: bool,
    from_ids: bool = False,
) -> "Plan":
    """`read` gives the entries' shape, and then the arguments of `init`.

    If it fails, the other ranks must not be left waiting. So the call is still made, with arguments
    that the library refuses on all of them.
    """
    comm._handles.prepare()
    switches = bool(any_partition), bool(host_only)
    try:
        shape, *arguments = read()
    except Error as error:
        try:
            init(*refused, switches)
        finally:
            raise error from None
    return Plan(comm, init(*arguments, switches), shape, from_ids)


class Plan(Closable[_native.Plan]):
    """Which entries of an array belong together, on this rank and on others. A Comm makes it.

    An exchange takes an array of NumPy, CuPy or PyTorch, or a list of them, which travel as one
    message. An array's first axes are the plan's entries, and any others are components. On a
    device, the work is queued on the framework's current stream.

    `op` is "add", "mul", "min", "max", "copy", "and", "or", "xor", "first" or "average".

    With `transpose`, values flow the other way. With `symmetric`, the signs of ids are ignored.
    Ranks start their exchanges in the same order.
    """

    # A PyTorch operator cannot take a plan, so it takes a plan's name.
    _by_name: ClassVar[weakref.WeakValueDictionary[str, "Plan"]] = weakref.WeakValueDictionary()
    _numbers: ClassVar = itertools.count()

    def __init__(
        self, comm: "Comm", native: _native.Plan, shape: tuple[int, ...], from_ids: bool = False
    ) -> None:
        self._comm = comm
        self._handles = comm._handles
        self._native = native
        self._shape = shape
        self._transfer_shapes = shape, shape
        self._from_ids = from_ids
        self._flights = self._handles.add(native, self)
        # What gsnccl.torch and gsnccl.jax have worked out about this plan.
        self._cache: dict[object, Any] = {}
        self._name = f"plan {next(self._numbers)}"
        self._by_name[self._name] = self

    @property
    def comm(self) -> "Comm":
        """The communicator, which lives as long as its plans."""
        return self._comm

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the entries: that of the ids, or of a box's block with its halos."""
        return self._shape

    def apply(
        self, arrays: Arrays, op: str, *, transpose: bool = False, symmetric: bool = False
    ) -> None:
        """The whole exchange, in place."""
        handles = self._handles
        if handles.settle:
            handles.settle()
        capsules, stream = export(listed(arrays), handles.device)
        self._native.apply(capsules, self._shape, operation(op, transpose, symmetric), stream)

    def nbsend(
        self,
        arrays: Arrays,
        op: str,
        tag: int = 0,
        *,
        transpose: bool = False,
        symmetric: bool = False,
    ) -> None:
        """Starts an exchange, and keeps the arrays alive until nbwait finishes it.

        Until then you may read every entry, and write all but those that both go to another rank
        and get a folded result. With "later" as `op`, the wait names the operation.
        """
        written, code = tuple(listed(arrays)), operation(op, transpose, symmetric)
        capsules, stream = self._export((), written)
        self._native.nbsend(capsules, self._shape, code, stream, tag)
        self._flights[tag] = Flight(code, (), written, capsules)

    def nbrecv(self, tag: int = 0) -> None:
        """Optional, since the send itself makes the rank ready to receive."""
        self._native.nbrecv(tag)

    def nbwait(self, tag: int = 0, *, op: str | None = None) -> None:
        """Finishes the exchange that was started on `tag`, and writes its results."""
        flight = self._flights.get(tag, Flight(_native.COPY, (), (), []))
        stream = current_stream(flight.read + flight.written, self._handles.device)
        mark_written(flight.written)
        self._native.nbwait(flight.op if op is None else operation(op), tag, stream)
        self._flights.pop(tag, None)

    def dot(self, x: Arrays, y: Arrays, *, out: Any = None) -> Any:
        """x . y over all ranks and components, with each id counted once. All ranks call this.

        The result is a float64 array of y's framework and device: with no axes or, for lists of
        arrays, with a value for each pair. `out` is used for it, if given.
        """
        first = tuple(listed(x))
        shape, roots = self._shape, self._transfer_shapes[0]
        if first and getattr(getattr(first[0], "array", first[0]), "shape", ())[:1] == roots:
            shape = roots  # a forest's roots may be an array of their own
        return self._with_products(self._native.dot, first, False, y, out, shape)

    def apply_dot(
        self,
        arrays: Arrays,
        y: Arrays,
        op: str,
        *,
        transpose: bool = False,
        symmetric: bool = False,
        out: Any = None,
    ) -> Any:
        """apply(arrays, op) and then dot(arrays, y), in one pass where that is quicker.

        The copies of an id must be equal in y.
        """
        written, code = tuple(listed(arrays)), operation(op, transpose, symmetric)
        return self._with_products(self._native.apply_dot, written, True, y, out, self._shape, code)

    def nbwait_dot(self, y: Arrays, tag: int = 0, *, op: str | None = None, out: Any = None) -> Any:
        """The same for the arrays of an nbsend, in place of its nbwait."""
        flight = self._flights.get(tag, Flight(_native.COPY, (), (), []))
        code = flight.op if op is None else operation(op)
        current_stream(flight.written, self._handles.device)
        mark_written(flight.written)
        out = self._with_products(
            self._native.nbwait_dot, (), False, y, out, self._shape, code, tag
        )
        self._flights.pop(tag, None)
        return out

    def allreduce(self, values: Any, op: str = "add") -> None:
        """Folds a small float64 array over all ranks, in place, with "add", "min" or "max"."""
        capsules, stream = self._export((), (values,))
        self._native.allreduce(capsules[0], operation(op), stream)

    def set_signs(self, signs: ArrayLike) -> None:
        """Gives each entry a sign, +1 or -1, for arrays that are passed as WithSigns(array).

        It is local, and can be called once.
        """
        self._handles.prepare()
        self._native.set_signs(integers(signs, numpy.int8, "signs"))

    def test(self, tag: int = 0) -> bool:
        """Whether the exchange in flight on `tag` has nothing left to wait for."""
        written = self._flights[tag].written if tag in self._flights else ()
        return self._native.test(tag, current_stream(written, self._handles.device))

    def reserve(self, entry_bytes: int, tag: int | None = None) -> None:
        """Makes room on the device for exchanges of up to `entry_bytes` per entry.

        It serves `tag`, or by default the whole exchanges. The plan's peers make the same call.
        Without it, the first exchange of more than 24 bytes per entry waits for them.
        """
        self._handles.prepare()
        self._native.reserve(entry_bytes, _native.TAG_APPLY if tag is None else tag)

    def transfer(
        self,
        sources: Arrays,
        targets: Arrays,
        op: str,
        *,
        transpose: bool = False,
        tag: int | None = None,
    ) -> None:
        """Folds `sources` into `targets`: roots into leaves, or with `transpose` leaves into roots.

        It serves any plan but one from ids. `tag` is as for gather.
        """
        roots, leaves = self._transfer_shapes
        shapes = (leaves, roots) if transpose else (roots, leaves)
        code = operation(op, transpose)
        self._between(self._native.transfer, sources, targets, shapes, code, tag)

    def assemble(self) -> AssembledInfo:
        """Collective. Numbers the ids of a plan from ids, for gathers and scatters."""
        self._handles.prepare()
        self._native.assemble()
        return AssembledInfo(*self._native.assembled())

    def gather(
        self,
        entries: Arrays,
        assembled: Arrays,
        op: str,
        *,
        transpose: bool = False,
        symmetric: bool = False,
        tag: int | None = None,
    ) -> None:
        """Folds each id's entries into its one value in `assembled`, which has the owned ids.

        With a `tag` this only starts the exchange, and nbwait finishes it.
        """
        shapes, code = (self._shape, self._owned()), operation(op, transpose, symmetric)
        self._between(self._native.gather, entries, assembled, shapes, code, tag)

    def scatter(
        self,
        assembled: Arrays,
        entries: Arrays,
        *,
        transpose: bool = False,
        symmetric: bool = False,
        tag: int | None = None,
    ) -> None:
        """Copies each assembled value to its id's entries. `tag` is as for gather."""
        shapes, code = (self._owned(), self._shape), operation("copy", transpose, symmetric)
        self._between(self._native.scatter, assembled, entries, shapes, code, tag)

    def plan_subset(
        self, entries: ArrayLike, *, any_partition: bool = False, host_only: bool = False
    ) -> "Plan":
        """Collective. A plan whose entry k is this one's entries[k], or none if that is -1."""

        def read() -> tuple[Any, ...]:
            values = integers(entries, numpy.int32, "entries")
            return values.shape, values.size, values

        return make_plan(
            self._comm, self._native.plan_subset, read, (-1, NO_INDICES), any_partition, host_only
        )

    def plan_assembled(self, *, any_partition: bool = False, host_only: bool = False) -> "Plan":
        """Collective. A ghost plan over the assembled indices: the owned ones, then the ghosts."""
        self._handles.prepare()
        native = self._native.plan_assembled((bool(any_partition), bool(host_only)))
        return Plan(self._comm, native, native.info()[:1])

    def halo(self, arrays: Arrays) -> Halo:
        """Collective. Lets kernels give and take the ghosts of arrays like these."""
        return Halo(self, arrays)

    def info(self) -> PlanInfo:
        """The plan's sizes."""
        return PlanInfo(*self._native.info())

    def peers(self) -> list[PeerInfo]:
        """The other ranks that this one sends to or receives from, in ascending order."""
        names = {number: name for name, number in TRANSPORTS.items()}
        peers = map(self._native.peer, range(self.info().peers))
        return [PeerInfo(rank, names[transport], *rest) for rank, transport, *rest in peers]

    def shared(self) -> NDArray[numpy.bool_]:
        """For each entry, whether it has a copy on another rank."""
        return self._per_entry(self._native.shared, numpy.uint8).view(bool)

    def multiplicity(self) -> NDArray[numpy.int64]:
        """For each entry, its copies on all ranks."""
        return self._per_entry(self._native.multiplicity, numpy.int64)

    def owner(self) -> NDArray[numpy.int32]:
        """For each entry, the rank that owns it."""
        return self._per_entry(self._native.owner, numpy.int32)

    def primary(self) -> NDArray[numpy.bool_]:
        """For each entry, whether it is the one on all ranks that stands for its copies."""
        return self._per_entry(self._native.primary, numpy.uint8).view(bool)

    def assembled_index(self) -> NDArray[numpy.int32]:
        """For each entry, its index in an assembled array, or -1 if it is left alone."""
        return self._per_entry(self._native.assembled_index, numpy.int32)

    def check_ghosts(self, arrays: Arrays) -> NDArray[numpy.int64]:
        """The flat indices of the ghosts that differ from their owner. Peers make the same call."""
        capsules, stream = self._export(tuple(listed(arrays)), ())
        stale = numpy.empty(math.prod(self._shape), numpy.int64)
        return stale[: self._native.check_ghosts(capsules, self._shape, stream, stale)].copy()

    def watch(self, on: bool = True) -> None:
        """While on, the plan numbers its exchanges from 0, and notes which change nothing."""
        self._handles.prepare()
        self._native.watch(bool(on))

    def watch_report(self, most: int = 1 << 20) -> NDArray[numpy.int64]:
        """Collective. Up to `most` watched exchanges that changed nothing on any rank."""
        self._handles.prepare()
        needless = numpy.empty(most, numpy.int64)
        return needless[: self._native.watch_report(needless)].copy()

    def profile(self, peer: int | None = None) -> ProfileTotals:
        """This rank's totals for the plan, or for the one of peers() that has this index."""
        return ProfileTotals(*self._native.profile(peer))

    def profile_name(self, name: str) -> None:
        """Names the plan in traces."""
        self._native.profile_name(name)

    def _export(self, read: tuple[Any, ...], written: tuple[Any, ...]) -> tuple[list[object], int]:
        if self._handles.settle:
            self._handles.settle()
        return export(read + written, self._handles.device, len(read))

    def _between(
        self,
        call: "_native.Between",
        sources: Arrays,
        targets: Arrays,
        shapes: tuple[tuple[int, ...], tuple[int, ...]],
        op: int,
        tag: int | None,
    ) -> None:
        read, written = tuple(listed(sources)), tuple(listed(targets))
        capsules, stream = self._export(read, written)
        call(capsules[: len(read)], shapes[0], capsules[len(read) :], shapes[1], op, stream, tag)
        if tag is not None:
            self._flights[tag] = Flight(op, read, written, capsules)

    def _with_products(
        self,
        call: Callable[..., None],
        x: tuple[Any, ...],
        writes_x: bool,
        y: Arrays,
        out: Any,
        shape: tuple[int, ...],
        *more: int,
    ) -> Any:
        ys = tuple(listed(y))
        if not ys:
            raise Error("y has no array")
        if out is None:
            out = framework_of(ys[0]).doubles(ys[0], () if ys[0] is y else (len(ys),))
        capsules, stream = self._export(ys, (*x, out)) if writes_x else self._export(ys + x, (out,))
        call(capsules[len(ys) : -1], capsules[: len(ys)], capsules[-1], shape, stream, *more)
        return out

    def _owned(self) -> tuple[int, ...]:
        return self._native.assembled()[:1]

    def _per_entry(self, fill: Callable[[NDArray[Any]], None], dtype: type) -> NDArray[Any]:
        values: NDArray[Any] = numpy.empty(self._shape, dtype)
        fill(values)
        return values
