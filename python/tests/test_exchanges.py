import gc
import json
import tempfile
import threading
import weakref
from pathlib import Path

import cases
import numpy
import pytest
from numpy.testing import assert_array_equal

import gsnccl
from gsnccl import Status


def refusal(call, *arguments, **named):
    with pytest.raises(gsnccl.Error) as caught:
        call(*arguments, **named)
    return caught.value


@pytest.mark.parametrize("name", cases.NAMES)
def test_each_kind_of_plan(comm, arrays, name):
    case, x = cases.make(comm, name), cases.values(comm, 2)
    whole, split = arrays.put(case.own(x)), arrays.put(case.own(x))
    case.plan.apply(whole, case.op, **case.direction)
    case.plan.nbsend(split, case.op, 7, **case.direction)
    case.plan.nbwait(7)
    assert_array_equal(arrays.get(whole), case.own(case.matrix @ x))
    assert_array_equal(arrays.get(split), case.own(case.matrix @ x))


def test_a_forest_leads_between_two_arrays(comm, arrays):
    right = (comm.rank + 1) % comm.ranks
    plan = comm.plan_forest(2, [right, -1, right], [1, 0, 1])
    roots, leaves = arrays.put(numpy.array([7.0, comm.rank])), arrays.put(numpy.full(3, -1.0))
    plan.transfer(roots, leaves, "copy")
    assert_array_equal(arrays.get(leaves), [right, -1, right])
    plan.transfer(leaves, roots, "add", transpose=True, tag=3)
    plan.nbwait(3)
    assert_array_equal(arrays.get(roots), [7, 3 * comm.rank])
    assert "leaf 0" in str(refusal(comm.plan_forest, 2, [right], [2]))


@pytest.mark.parametrize("op, fold", [("mul", numpy.prod), ("min", min), ("max", max)])
def test_operations_and_types(comm, arrays, op, fold):
    plan = comm.plan_ids([1])
    fields = [arrays.put(numpy.array([comm.rank - 1.0], kind)) for kind in ("f4", "f8", "i4", "i8")]
    plan.apply(fields, op)
    assert [arrays.get(u)[0] for u in fields] == [fold(range(-1, comm.ranks - 1))] * 4


@pytest.mark.parametrize(
    "kind, op, values, result",
    [
        ("c8", "mul", [1 + 2j, 3 + 4j], -5 + 10j),
        ("c16", "average", [1 + 2j, 3 + 4j], 2 + 3j),
        ("f2", "add", [0.5, 2], 2.5),
        ("u1", "max", [200, 1], 200),
        ("u4", "min", [2**31, 1], 1),
        ("u8", "xor", [6, 3], 5),
        ("i4", "and", [6, 3], 2),
        ("?", "or", [False, True], True),
        ("i2", "first", [7, 8], 7),
    ],
)
def test_further_types_and_operations(comm, arrays, kind, op, values, result):
    u = arrays.put(numpy.array(values, kind))
    comm.plan_ids([1 + comm.rank] * 2).apply(u, op)
    assert_array_equal(arrays.get(u), [result] * 2)


@pytest.mark.parametrize("kind", ["?", "i1", "i2"])
def test_other_types_have_no_arithmetic(comm, arrays, kind):
    plan = comm.plan_ghosts([5, 5], [0, 0])
    u = arrays.put(numpy.array([comm.rank == 0, 0], kind))
    assert "can only be copied" in str(refusal(plan.apply, u, "add"))
    plan.apply(u, "copy")
    assert_array_equal(arrays.get(u), [1, 1])


@pytest.mark.parametrize(
    "shape, view",
    [
        ((12,), lambda u: u[::2]),
        ((3, 6), lambda u: u.T),
        ((8, 5), lambda u: u[1:7, 1:4]),
        ((6, 2, 2), lambda u: u),
        ((2, 3, 4), lambda u: u),
        ((6, 3), lambda u: u[:, 1, None]),
    ],
)
def test_layout_comes_from_the_array(comm, arrays, shape, view):
    case = cases.make(comm, "signed_ids add")
    start = [numpy.random.default_rng(r).integers(99, size=shape) for r in range(comm.ranks)]
    u = arrays.put(start[comm.rank])
    case.plan.apply(view(u), "add")
    result = case.own(case.matrix @ numpy.vstack([view(s).reshape(6, -1) for s in start]))
    view(start[comm.rank])[...] = result.reshape(view(u).shape)
    assert_array_equal(arrays.get(u), start[comm.rank])


def read_only():
    u = numpy.ones(4)
    u.flags.writeable = False
    return u


@pytest.mark.parametrize(
    "u, cause",
    [
        (read_only(), "read-?only"),
        (numpy.broadcast_to(1.0, 4), "read-?only"),
        (numpy.lib.stride_tricks.as_strided(numpy.ones(4), (4, 2), (8, 0)), "broadcast"),
        (numpy.lib.stride_tricks.as_strided(numpy.ones(5), (4, 2), (8, 8)), "overlaps"),
        (numpy.ones(4, ">f8"), "byte order"),
        (numpy.ones(4)[::-1], "backwards"),
        (numpy.ones(33, "u1")[1:].view("f8"), "aligned"),
        (numpy.ones(4, "f8,u1")["f0"], "strides"),
        (numpy.ones((2, 3))[:, :2], "evenly spaced"),
        (numpy.ones((2, 2), order="F"), "evenly spaced"),
        (numpy.ones(3), r"plan's entries, \(4,\)"),
        (numpy.ones(12), "plan's entries"),
        (numpy.ones((3, 4)), "entries come first"),
        (numpy.ones(()), "plan's entries"),
        (numpy.ones((4, 0)), "0 components"),
        (numpy.array([None] * 4), "cannot be exchanged"),
        ([1.0, 2.0, 3.0, 4.0], "not a builtins.float"),
        ([], "nfields is 0"),
    ],
)
def test_arrays_that_cannot_be_exchanged(alone, u, cause):
    before = numpy.array(u)
    with pytest.raises(gsnccl.Error, match=cause) as caught:
        alone.plan_ids([1, 1, 2, 2]).apply(u, "add")
    assert caught.value.status == Status.ARGUMENT
    assert_array_equal(u, before)


def test_ids_in_any_form(alone, arrays):
    for ids in range(1, 4), numpy.array([3, 0, 2, 0, 1], ">u2")[::2], arrays.put(numpy.arange(3)):
        assert alone.plan_ids(ids).shape == (3,)
    plan = alone.plan_ids(numpy.array([[0, 0, 5], [6, 7, 8]], order="F"), zero_is_id=True)
    assert_array_equal(plan.multiplicity(), [[2, 2, 1], [1, 1, 1]])
    assert "(2, 3)" in str(refusal(plan.apply, numpy.ones((3, 2)), "add"))


@pytest.mark.parametrize(
    "kind, good, bad, cause",
    [
        ("ids", ([1],), ([1.5],), "type float64"),
        ("ids", ([1],), (7,), "type int"),
        ("ids", ([1],), ([[1], [2, 3]],), "not an array"),
        ("ids", ([1],), (numpy.array([1 << 63], "u8"),), "cannot hold"),
        ("ghosts", ([1], [0]), ([1], [1 << 32]), "cannot hold"),
        ("ghosts", ([1], [0]), ([1, 2], [0]), "differ in length"),
        ("lists", (2,), (2, [0]), "must map ranks"),
        ("lists", (2,), (2.5,), "count"),
        ("box", (gsnccl.Box([9]),), (gsnccl.Box([9], below=(1, 1)),), "2 values"),
        ("box", (gsnccl.Box([9]),), (gsnccl.Box([9], grid=3, lengths=[[9]]),), "3 blocks"),
        ("box", (gsnccl.Box([9]),), (gsnccl.Box([9] * 4),), "dimensions"),
    ],
)
def test_a_bad_plan_on_one_rank_is_refused_on_all(comm, kind, good, bad, cause):
    make, at_fault = getattr(comm, "plan_" + kind), comm.rank == comm.ranks - 1
    error = refusal(make, *(bad if at_fault else good))
    assert error.status == Status.ARGUMENT
    assert (cause if at_fault else f"rank {comm.ranks - 1}") in str(error)
    make(*good)


def test_a_rank_without_entries(comm, arrays):
    ids = [] if comm.rank == comm.ranks - 1 else [4, 4]
    plan = comm.plan_ghosts(ids, [0] * len(ids))
    u = arrays.put(numpy.full((len(ids), 3), comm.rank + 1.0))
    plan.apply(u, "copy")
    assert_array_equal(arrays.get(u), numpy.ones((len(ids), 3)))


def test_messages_longer_than_a_socket_holds(comm):
    u = numpy.arange(1.0, 500_001)
    comm.plan_ids(u.astype(int)).apply(u, "add")
    assert_array_equal(u, numpy.arange(1.0, 500_001) * comm.ranks)


def test_a_box_with_corners(comm, arrays):
    lengths = [[r + 1 for r in range(comm.ranks)], None]
    whole = numpy.arange(sum(lengths[0]) * 4.0).reshape(-1, 4)
    box = gsnccl.Box(whole.shape, below=2, above=1, periodic=True, corners=True, lengths=lengths)
    block = box.block(comm.ranks, comm.rank)
    assert block.extent == (comm.rank + 1, 4) and block.position == (comm.rank, 0)
    u, first = numpy.zeros(block.shape), block.offset[0]
    u[block.own] = whole[first : first + block.extent[0]]
    u = arrays.put(u)
    comm.plan_box(box).apply(u, "copy")
    expected = numpy.pad(whole, (2, 1), "wrap")[first : first + block.shape[0]]
    assert_array_equal(arrays.get(u), expected)


def test_a_box_with_ends_and_nodes(alone):
    box = gsnccl.Box([2], below=2, above=1, lower_end="mirror", upper_end="bare", nodal=True)
    u = numpy.array([0, 0, 1, 2, 3])
    alone.plan_box(box).apply(u, "copy")
    assert_array_equal(u, [3, 2, 1, 2, 3])
    assert gsnccl.Box([4, 4], grid=2, rank_order="F").block(4, 1).position == (1, 0)


def test_subsets_and_queries(comm):
    plan = comm.plan_ghosts([0, 1, 100 + comm.rank], [0, 0, comm.rank])
    assert_array_equal(plan.owner(), [0, 0, comm.rank])
    assert_array_equal(plan.multiplicity(), [comm.ranks, comm.ranks, 1])
    assert_array_equal(plan.shared(), [comm.ranks > 1, comm.ranks > 1, False])
    peers = [(0, 0, 2)] if comm.rank else [(r, 2, 0) for r in range(1, comm.ranks)]
    assert [(peer.rank, peer.sent, peer.received) for peer in plan.peers()] == peers
    assert (plan.info().count, comm.info().plans, comm.info().rank) == (3, 1, comm.rank)
    u = numpy.full(2, comm.rank)
    plan.plan_subset([-1, 1]).apply(u, "copy")
    assert_array_equal(u, [comm.rank, 0])


@pytest.mark.parametrize("tag", [None, 2])
def test_assembled_vectors(comm, arrays, tag):
    plan = comm.plan_ids([1, 1, 0, 2 + comm.rank])
    info = plan.assemble()
    assert (info.total, plan.plan_assembled().shape) == (1 + comm.ranks, (2,))
    u, sums = arrays.put(numpy.ones(4)), arrays.put(numpy.zeros(info.owned))
    for call in (
        lambda: plan.gather(u, sums, "add", tag=tag),
        lambda: plan.scatter(sums, u, tag=tag),
    ):
        call()
        if tag:
            plan.nbwait(tag)
    assert_array_equal(arrays.get(u), [2 * comm.ranks, 2 * comm.ranks, 1, 1])
    assert plan.assembled_index()[2] == -1
    assert "one target" in str(refusal(plan.gather, [u, u], sums, "add"))


def test_an_exchange_in_flight(comm):
    plan, u = comm.plan_ghosts([1, 1], [0, 0]), numpy.array([2.0, 3.0])
    assert refusal(plan.nbwait).status == Status.STATE
    alive, result = weakref.ref(u), numpy.array([2.0, 3.0])
    plan.nbsend(u, "copy")
    plan.nbsend(result, "later", 1)
    assert refusal(plan.nbsend, numpy.ones(2), "copy").status == Status.STATE
    assert refusal(plan.close).status == refusal(comm.close).status == Status.BUSY
    del u
    gc.collect()
    assert alive() is not None
    while not plan.test(1):
        pass
    plan.nbwait(1, op="mul")
    plan.nbwait()
    assert alive() is None and result[1] == 6


def test_debugging_aids(comm, arrays):
    plan, u = comm.plan_ghosts([1, 1, 1], [0, 0, 0]), arrays.put(numpy.array([1.0, 1.0, 2.0]))
    assert_array_equal(plan.check_ghosts(u), [2])
    plan.watch()
    plan.apply(u, "copy")
    plan.apply(u, "copy")
    assert_array_equal(plan.watch_report(), [1])


def test_the_profiler(comm):
    plan = comm.plan_ids([1])
    plan.profile_name("größe")
    with gsnccl.profiling():
        assert gsnccl.profile_count() == 1
        plan.apply(numpy.ones(1), "add")
    plan.apply(numpy.ones(1), "add")
    assert (plan.profile().calls, comm.profile().sent_bytes) == (1, 8 * (comm.ranks - 1))
    assert [plan.profile(p).received_bytes for p in range(comm.ranks - 1)] == [8] * (comm.ranks - 1)
    with tempfile.TemporaryDirectory() as folder:
        comm.profile_write(Path(folder))
        (trace,) = Path(folder).iterdir()
        assert "größe" in str(json.loads(trace.read_bytes()))
    comm.profile_reset()
    assert comm.profile().calls == 0


def test_bad_settings(alone):
    assert "'sum', not one of 'add'" in str(
        refusal(alone.plan_ids([1]).apply, numpy.ones(1), "sum")
    )
    assert "transport is 'tcp'" in str(refusal(gsnccl.Comm, transport="tcp"))
    assert "timeout" in str(refusal(gsnccl.Comm, timeout=-1))
    assert "ranks is None" in str(refusal(gsnccl.Comm, None))


def test_ranks_that_disagree(make_comm, world):
    if world.ranks == 1:
        pytest.skip("it needs two ranks")
    with pytest.raises(gsnccl.Error) as caught, make_comm() as comm:
        comm.plan_ids([1]).apply(numpy.ones((1, 1 if comm.rank else 9)), "add")
    assert Status.MISMATCH in world.from_all(caught.value.status)


def test_another_thread_runs_during_a_wait(make_comm, world):
    if world.ranks == 1:
        pytest.skip("it needs two ranks")
    with pytest.raises(gsnccl.Error) as caught, make_comm() as comm:
        plan = comm.plan_ids([1])
        if comm.rank == 0:
            threading.Timer(0.1, comm.abort).start()
            try:
                plan.apply(numpy.ones(1), "add")
            finally:
                world.from_all(None)
        world.from_all(None)
        plan.apply(numpy.ones(1), "add")
        plan.apply(numpy.ones(1), "add")
    assert caught.value.status == Status.ABORTED


def test_host_only_plan(comm):
    plan = comm.plan_ids([1, 1], host_only=True)
    plan.apply(values := numpy.array([1.0, 2.0]), "add")
    assert values.tolist() == [3.0 * comm.ranks] * 2
    assert (plan.info().device_buffer_bytes, plan.info().choice) == (0, "")
