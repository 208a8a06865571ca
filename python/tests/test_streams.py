"""Only the framework's current stream orders an exchange with the work around it."""

import pytest

ENTRIES = 200_000


def rounds(plan, u):
    """Each turns x into (x + 1) * 2 * ranks."""
    for turn in range(6):
        u += 1
        if turn % 2:
            plan.apply(u, "add")
        else:
            plan.nbsend(u, "add")
            plan.nbwait()


def expected(ranks):
    return sum((2 * ranks) ** power for power in range(1, 7))


def pairs(comm):
    return comm.plan_ids([1 + i // 2 for i in range(ENTRIES)])


def test_torch_stream(gpu, comm):
    torch = pytest.importorskip("torch")
    plan = pairs(comm)
    with torch.cuda.stream(torch.cuda.Stream()):
        u = torch.zeros(ENTRIES, dtype=torch.float64, device="cuda")
        torch.cuda._sleep(50_000_000)
        rounds(plan, u)
        assert u.unique().tolist() == [expected(comm.ranks)]


def test_a_tensor_outlives_its_exchange_on_another_stream(gpu, comm):
    torch = pytest.importorskip("torch")
    plan, side = pairs(comm), torch.cuda.Stream()
    u = torch.ones(ENTRIES, device="cuda")
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        torch.cuda._sleep(50_000_000)
        plan.apply(u, "add")
    del u
    next_user = torch.ones(ENTRIES, device="cuda")
    torch.cuda.synchronize()
    assert next_user.unique().tolist() == [1]


def test_cupy_stream(gpu, comm):
    cupy = pytest.importorskip("cupy")
    plan = pairs(comm)
    sleep = cupy.RawKernel(
        'extern "C" __global__ void idle() { for (int i = 0; i < 30; ++i) __nanosleep(1000000); }',
        "idle",
    )
    with cupy.cuda.Stream(non_blocking=True):
        u = cupy.zeros(ENTRIES)
        u += 0  # so that no kernel is compiled after the sleep has begun
        sleep((1,), (1,), ())
        rounds(plan, u)
        assert set(u.tolist()) == {expected(comm.ranks)}
