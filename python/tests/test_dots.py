import math

import numpy
import pytest
from numpy.testing import assert_array_equal

import gsnccl


def test_dot_products(comm, arrays):
    n = comm.ranks
    plan = comm.plan_ids([1, 1, 0])
    x, y = arrays.put(numpy.array([2.0, 2, 3])), arrays.put(numpy.array([5.0, 5, 7]))
    wide = arrays.put(numpy.ones((3, 2), numpy.float32))
    one = plan.dot(x, y)
    assert type(one) is type(x) and one.shape == () and float(one) == 10 + 21 * n
    assert_array_equal(arrays.get(plan.dot([x, wide], [x, wide])), [4 + 9 * n, 2 + 2 * n])
    out = arrays.put(numpy.zeros(1))
    assert plan.dot(x, y, out=out) is out and float(out[0]) == float(one)

    assert float(plan.apply_dot(x, y, "add")) == 41 * n
    assert_array_equal(arrays.get(x), [4 * n, 4 * n, 3])
    plan.nbsend(x, "add", 2)
    plan.nbrecv(2)
    assert float(plan.nbwait_dot(y, 2)) == 40 * n * n + 21 * n


def test_a_dot_product_of_a_forests_roots(comm):
    plan = comm.plan_forest(2, [0, 0, 0], [1, 0, 1])
    assert plan.dot(numpy.ones(2), numpy.ones(2)) == 2 * comm.ranks


def test_reductions(comm, arrays):
    plan = comm.plan_ids([0])
    for op, fold in ("add", sum), ("min", min), ("max", max):
        values = arrays.put(numpy.array([comm.rank, -comm.rank], float))
        plan.allreduce(values, op)
        ranks = range(comm.ranks)
        assert_array_equal(arrays.get(values), [fold(ranks), fold(-r for r in ranks)])


def test_any_partition_is_exact(comm, arrays):
    random = numpy.random.default_rng(1)
    values = random.normal(size=999) * 10.0 ** random.integers(-30, 30, 999)
    values = numpy.concatenate([values, -values[abs(values) > 1]])
    own = values[comm.rank :: comm.ranks]
    x, ones = arrays.put(own), arrays.put(numpy.ones_like(own))
    apart = comm.plan_lists(own.size, any_partition=True)
    assert float(apart.dot(x, ones)) == math.fsum(values)
    comm.plan_ids(numpy.ones(own.size, int), any_partition=True).apply(x, "add")
    assert_array_equal(arrays.get(x), math.fsum(values))


def test_signs(comm, arrays):
    plan = comm.plan_ids([1, 1])
    u, v = arrays.put(numpy.array([5.0, 2])), arrays.put(numpy.array([5.0, 2]))
    with pytest.raises(gsnccl.Error, match="set_signs"):
        plan.apply(gsnccl.WithSigns(u), "add")
    plan.set_signs([1, -1])
    plan.nbsend([gsnccl.WithSigns(u), v], "add")
    plan.nbwait()
    assert_array_equal(arrays.get(u), [3 * comm.ranks, -3 * comm.ranks])
    assert_array_equal(arrays.get(v), [7 * comm.ranks, 7 * comm.ranks])
    assert float(plan.dot(v, gsnccl.WithSigns(u))) == 21 * comm.ranks**2


def test_refusals(alone):
    plan, x = alone.plan_ids([1, 1]), numpy.ones(2)
    for words, call in {
        "floating": lambda: plan.dot(x.astype(int), x.astype(int)),
        "one y": lambda: plan.dot([x, x], [x]),
        "no array": lambda: plan.dot([], []),
        "one value for each": lambda: plan.dot(x, x, out=numpy.ones(2)),
        "float64": lambda: plan.allreduce(x.astype("f4")),
        "gaps": lambda: plan.allreduce(numpy.ones(4)[::2]),
        "GSNCCL_MIN": lambda: plan.allreduce(x, "mul"),
        "nbsend": lambda: plan.nbwait_dot(x),
        "1 or -1": lambda: plan.set_signs([1, 0]),
    }.items():
        with pytest.raises(gsnccl.Error, match=words):
            call()


def test_only_a_device_has_handles_to_lend(alone):
    for lend in alone.stream, alone.event:
        if alone.info().device >= 0:
            assert lend() == lend() != 0
        else:
            pytest.raises(gsnccl.Error, lend)
