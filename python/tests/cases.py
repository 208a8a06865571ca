"""Linear exchanges, each with its matrix over all ranks' entries, written from the definitions."""

from itertools import product
from typing import NamedTuple

import numpy

import gsnccl

ENTRIES = 6  # on each rank


class Case(NamedTuple):
    plan: gsnccl.Plan
    op: str
    direction: dict
    matrix: numpy.ndarray

    def own(self, values):
        """This rank's part of all ranks' values, in the plan's shape."""
        start = self.plan.comm.rank * ENTRIES
        return values[start : start + ENTRIES].reshape(*self.plan.shape, *values.shape[1:])


def by_ids(comm, ids, op, direction):
    matrix = numpy.eye(len(ids))
    for i, id_ in enumerate(ids):
        if id_ == 0 or (id_ < 0 and "transpose" in direction):
            continue
        sources = (abs(ids) == abs(id_)) & ((ids > 0) | bool(direction))
        if op == "add" or sources.any():
            matrix[i] = sources
    return comm.plan_ids(ids.reshape(-1, ENTRIES)[comm.rank]), matrix


def by_arrows(plan, arrows, op, direction):
    """`arrows` are pairs of a source and a destination."""
    matrix = numpy.eye(plan.comm.ranks * ENTRIES)
    for source, destination in [arrow[::-1] for arrow in arrows] if direction else arrows:
        if op == "copy":
            matrix[destination] = 0
        matrix[destination, source] += 1
    return plan, matrix


def signed_ids(comm, op, direction):
    # Groups with both signs, within a rank and across ranks, and one with no positive id.
    ids = [[1, -1, 0, -2, 3 + r, -3 - (r + 1) % comm.ranks] for r in range(comm.ranks)]
    ids = numpy.ravel(ids)
    if op == "copy":
        ids[ENTRIES::ENTRIES] = -1
    return by_ids(comm, ids, op, direction)


def unique_ids(comm, op, direction):
    ids = numpy.tile([1, 1, 0, 2, -2, -3], comm.ranks)
    plan = comm.plan_ids(ids[:ENTRIES], unique=True)
    signed = -abs(ids)
    signed[ENTRIES * plan.owner()[[0, 3]] + [0, 3]] *= -1
    assert list(plan.primary()[:5]) == list(signed[ENTRIES * comm.rank :][:5] >= 0)
    return plan, by_ids(comm, signed, op, direction)[1]


def ghosts(comm, op, direction):
    ids = [[2 * r, 2 * r + 1, 0, 2 * r, 2 * (r + 1), 2 * r + 3] for r in range(comm.ranks)]
    ids = numpy.array(ids) % (2 * comm.ranks)
    owned = [ENTRIES * (id_ // 2) + id_ % 2 for id_ in ids.ravel()]
    arrows = [(source, i) for i, source in enumerate(owned) if source != i]
    return by_arrows(comm.plan_ghosts(ids[comm.rank], ids[comm.rank] // 2), arrows, op, direction)


def lists(comm, op, direction):
    # Entry 1 is both received and sent on, and entry 5 goes to itself.
    send, recv = {comm.rank: [3, 5]}, {comm.rank: [4, 5]}
    send.setdefault((comm.rank + 1) % comm.ranks, []).extend([0, 1])
    recv.setdefault((comm.rank - 1) % comm.ranks, []).extend([1, 2])
    arrows = []
    for r in range(comm.ranks):
        here, there = ENTRIES * r, ENTRIES * ((r + 1) % comm.ranks)
        arrows += [(here, there + 1), (here + 1, there + 2), (here + 3, here + 4)]
        arrows += [(here + 5, here + 5)]
    return by_arrows(comm.plan_lists(ENTRIES, send, recv), arrows, op, direction)


def box(comm, op, direction):
    # Each rank has one row of two cells, between two halo rows.
    cells = gsnccl.Box(
        (comm.ranks, 2), below=(1, 0), above=(1, 0), periodic=True, grid=(comm.ranks, 1)
    )
    arrows = [
        (ENTRIES * ((r + row - 1) % comm.ranks) + 2 + column, ENTRIES * r + 2 * row + column)
        for r, row, column in product(range(comm.ranks), (0, 2), (0, 1))
    ]
    return by_arrows(comm.plan_box(cells), arrows, op, direction)


NAMES = [
    "signed_ids add",
    "signed_ids add transpose",
    "signed_ids add symmetric",
    "signed_ids copy",
    "unique_ids copy",
    "unique_ids add transpose",
    "ghosts copy",
    "ghosts add",
    "ghosts add transpose",
    "lists copy",
    "lists copy transpose",
    "lists add",
    "box copy",
    "box add transpose",
]


def make(comm, name):
    kind, op, *flags = name.split()
    direction = dict.fromkeys(flags, True)
    plan, matrix = globals()[kind](comm, op, direction)
    return Case(plan, op, direction, matrix)


def values(comm, *components, seed=0):
    """Small integers for all ranks' entries, so that sums are exact."""
    shape = comm.ranks * ENTRIES, *components
    return numpy.random.default_rng(seed).integers(-9, 10, shape).astype(float)
