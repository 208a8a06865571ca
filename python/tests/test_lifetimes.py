import gc
import pickle
import subprocess
import sys
import threading
import warnings

import numpy
import pytest

import gsnccl


def test_closed_handles_raise(make_comm):
    with make_comm() as comm:
        with comm.plan_ids([1]) as first:
            second = comm.plan_ids([1])
        assert comm.info().plans == 1
    for call in first.info, second.multiplicity, second.profile, comm.abort, comm.info:
        with pytest.raises(gsnccl.Error, match="is closed") as caught:
            call()
    assert pickle.loads(pickle.dumps(caught.value)).status == gsnccl.Status.STATE
    second.close()
    comm.close()


def test_dropped_plans_are_freed(comm):
    for _ in range(5):
        comm.plan_ids([1])
    kept = comm.plan_ids([1])
    assert kept.comm.info().plans == 1


def test_ranks_drop_communicators_in_any_order(make_comm, world):
    plans = [make_comm().plan_ids([1]) for _ in range(2)]
    del plans[world.rank % 2]
    gc.collect()
    world.from_all(None)
    plans.clear()
    gc.collect()
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        with make_comm() as comm:
            u = numpy.ones(1)
            comm.plan_ids([1]).apply(u, "add")
    assert u[0] == world.ranks
    assert sum("not closed" in str(w.message) for w in heard) == (2 if world.ranks > 1 else 0)


def test_an_exception_on_one_rank_releases_the_others(make_comm, world):
    with pytest.raises(gsnccl.Error if world.rank else KeyError), make_comm() as comm:
        plan = comm.plan_ids([1])
        plan.nbsend(numpy.ones(1), "add")
        world.from_all(None)
        if world.rank == 0:
            raise KeyError
        plan.apply(numpy.ones(1), "add")


def test_threads_take_turns(alone):
    fields = [numpy.arange(2000.0) + k for k in range(4)]

    def work(u):
        for _ in range(50):
            alone.plan_ids(numpy.arange(2000) // 2 + 1).apply(u, "max")

    threads = [threading.Thread(target=work, args=(u,)) for u in fields]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert all((u == (numpy.arange(2000) | 1) + k).all() for k, u in enumerate(fields))


EXITS = {
    "imports nothing else": "assert not {'torch', 'jax', 'cupy', 'mpi4py'} & set(sys.modules)",
    "in flight": "plan.nbsend(numpy.ones(2), 'add')",
    "in a cycle": "cycle = [plan, plan.comm]; cycle.append(cycle); del plan",
    "in a daemon thread": """
def work():
    while True: plan.apply(numpy.ones(2), 'add')
threading.Thread(target=work, daemon=True).start(); time.sleep(0.05)""",
}


@pytest.mark.parametrize("name", EXITS)
def test_exit_is_quiet(world, name):
    if world.ranks > 1:
        pytest.skip("it starts a process of its own")
    start = "import gsnccl, numpy, sys, threading, time\nplan = gsnccl.Comm().plan_ids([1, 1])\n"
    ended = subprocess.run([sys.executable, "-c", start + EXITS[name]], capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")
