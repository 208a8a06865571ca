"""The adjoint of a linear exchange, from which gsnccl.torch and gsnccl.jax make gradients.

An add in the opposite direction carries each value back along the way that it came. That is the
adjoint but for its diagonal, since the two differ in which entries keep their own value. So

    adjoint(g) = add(g), and then += sign * g at some entries.
"""

from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from . import _native
from ._errors import Error
from ._plan import OPERATIONS, Plan

DIRECTIONS = _native.TRANSPOSE | _native.SYMMETRIC


class Adjoint(NamedTuple):
    add: int  # the operation, with its direction
    entries: NDArray[numpy.intp]  # flat
    sign: int


def require_linear(op: int) -> None:
    if op & ~DIRECTIONS not in (_native.ADD, _native.COPY):
        name = next(name for name, code in OPERATIONS.items() if code == op & ~DIRECTIONS)
        raise Error(f"'{name}' has no derivative here: only 'add' and 'copy' do")


def adjoint(plan: Plan, op: int) -> Adjoint:
    """The first call for a plan and an operation may make exchanges in host memory."""
    require_linear(op)
    if op not in plan._cache:
        plan._cache[op] = _find(plan, op)
    found: Adjoint = plan._cache[op]
    return found


def _find(plan: Plan, op: int) -> Adjoint:
    copies, transposed = op & ~DIRECTIONS == _native.COPY, bool(op & _native.TRANSPOSE)
    opposite = _native.ADD | (op & _native.SYMMETRIC or ~op & _native.TRANSPOSE)

    def added_ones(transpose: bool) -> NDArray[numpy.int32]:
        counts = numpy.ones(plan.shape, numpy.int32)
        plan.apply(counts, "add", transpose=transpose)
        return counts

    if op & _native.SYMMETRIC or not (plan._from_ids or copies):
        return Adjoint(opposite, numpy.empty(0, numpy.intp), 0)
    if not plan._from_ids:
        # A copy discards the value of each entry that receives one.
        return Adjoint(opposite, numpy.flatnonzero(added_ones(transposed) > 1), -1)

    # An entry with a negative id keeps its value in a transposed exchange, and loses it in a plain
    # one, unless that is a copy with no source.
    positives = added_ones(False)
    negative = (added_ones(True) != plan.multiplicity()) | (positives == 0)
    if copies and not transposed:
        negative &= positives > 0
    return Adjoint(opposite, numpy.flatnonzero(negative), 1 if transposed else -1)
