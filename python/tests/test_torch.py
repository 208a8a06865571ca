import gc

import cases
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gsnccl

torch = pytest.importorskip("torch")
exchange = gsnccl.torch.exchange


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


def as_numpy(tensor):
    return tensor.numpy(force=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_ghost_passes_its_gradient_to_its_owner(alone, device, dtype):
    x = torch.tensor([1, 5, 9], dtype=dtype, device=device, requires_grad=True)
    loss = exchange(alone.plan_ghosts([1, 2, 1]), x, "copy").square().sum()
    gc.collect()
    alone.plan_ids([1])  # frees the plans that are garbage
    loss.backward()
    assert (x.tolist(), x.grad.tolist()) == ([1, 5, 9], [4, 10, 0])


@pytest.mark.parametrize("name", cases.NAMES)
def test_gradients(comm, world, device, name):
    case = cases.make(comm, name)

    # These two make one function of all ranks' entries, which each rank checks.
    class Share(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, g: Sum.apply(g))

    class Sum(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.new_tensor(sum(world.from_all(as_numpy(x)))))
        backward = staticmethod(lambda ctx, g: Share.apply(g))

    def on_all_ranks(x):
        y = exchange(case.plan, case.own(Share.apply(x)), case.op, **case.direction)
        around = cases.ENTRIES * comm.rank, cases.ENTRIES * (comm.ranks - 1 - comm.rank)
        return Sum.apply(torch.nn.functional.pad(y.reshape(-1), around))

    torch.manual_seed(0)
    x = torch.tensor(cases.values(comm), device=device, requires_grad=True)
    assert_array_equal(as_numpy(torch.autograd.functional.jacobian(on_all_ranks, x)), case.matrix)
    assert torch.autograd.gradcheck(on_all_ranks, x, fast_mode=True)
    assert torch.autograd.gradgradcheck(lambda x: on_all_ranks(x) ** 2, x, fast_mode=True)


def test_forward_derivatives_and_transforms(comm, device):
    case, values = cases.make(comm, "ghosts copy"), cases.values(comm, 3)
    x = torch.tensor(case.own(values), device=device)

    def copy(x):
        return exchange(case.plan, x, "copy")

    assert_array_equal(
        as_numpy(torch.func.jvp(copy, (x,), (x,))[1]), case.own(case.matrix @ values)
    )
    gradients = torch.vmap(torch.func.grad(lambda x: copy(x).square().sum()), 1, 1)(x)
    assert_array_equal(as_numpy(gradients), case.own(2 * case.matrix.T @ case.matrix @ values))
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(x, x)
        assert torch.equal(*torch.autograd.forward_ad.unpack_dual(copy(dual)))
        with pytest.raises(gsnccl.Error, match="has a derivative"):
            case.plan.apply(dual, "copy")


def two_exchanges(plan, x):
    return (exchange(plan, 2 * x, "copy") * exchange(plan, x + 1, "copy")).sum()


def gradient_of_two(case, x):
    matrix = case.matrix
    return case.own(2 * matrix.T @ matrix @ (x + 1) + matrix.T @ matrix @ (2 * x))


def test_a_cuda_graph(gpu, comm):
    case, graph, stream = (
        cases.make(comm, "ghosts copy"),
        torch.cuda.CUDAGraph(),
        torch.cuda.Stream(),
    )
    with torch.cuda.stream(stream):
        x = torch.zeros(cases.ENTRIES, 2, dtype=torch.float64, device="cuda", requires_grad=True)
        torch.autograd.grad(two_exchanges(case.plan, x), x)
    try:
        with torch.cuda.graph(graph, stream=stream):
            (gradient,) = torch.autograd.grad(two_exchanges(case.plan, x), x)
        for seed in range(3):
            values = cases.values(comm, 2, seed=seed)
            x.detach().copy_(torch.from_numpy(case.own(values)))
            graph.replay()
            assert_array_equal(as_numpy(gradient), gradient_of_two(case, values))
    finally:
        graph.reset()


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_compile(make_comm, device, mode):
    if (device, mode) == ("cpu", "reduce-overhead"):
        pytest.skip("that mode is for CUDA graphs")
    from torch._dynamo.utils import counters

    counters.clear()
    compiled = torch.compile(two_exchanges, fullgraph=True, mode=mode)
    # Or it would be busy until the compiler has let go of its graphs.
    with make_comm(graphs_end_first=True) as comm:
        for case in cases.make(comm, "ghosts copy"), cases.make(comm, "lists copy"):
            for seed in range(4):
                values = cases.values(comm, 2, seed=seed)
                x = torch.tensor(case.own(values), device=device, requires_grad=True)
                compiled(case.plan, x).backward()
                assert_allclose(as_numpy(x.grad), gradient_of_two(case, values))
        assert counters["inductor"]["cudagraph_skips"] == 0
        torch.compiler.reset()


def test_compile_keeps_an_exchange_that_only_a_peer_needs(comm):
    plan = comm.plan_ids([1])

    def step(x):
        unused, used = exchange(plan, x, "add"), exchange(plan, 10 * x, "add")
        return used + unused if comm.rank else used

    y = torch.compile(step, fullgraph=True, backend="aot_eager")(torch.ones(1))
    assert y.item() == comm.ranks * (11 if comm.rank else 10)


def test_autograd_is_never_misled(alone, device):
    plan, weight = alone.plan_ids([1, 1]), torch.ones(2, device=device, requires_grad=True)
    with pytest.raises(gsnccl.Error, match="gsnccl.torch.exchange"):
        plan.apply(weight * 2, "add")
    with pytest.raises(gsnccl.Error, match="'max' has no derivative"):
        exchange(plan, weight, "max")
    with torch.no_grad():
        plan.apply(weight, "add")
        assert exchange(plan, weight, "mul").tolist() == [4, 4]

    saved = torch.ones(2, device=device)
    loss = (weight * saved).sum()
    plan.apply(saved, "add")
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_tensors_that_cannot_be_exchanged(alone):
    plan = alone.plan_ids([1, 1])
    for tensor, cause in [
        (torch.ones(1).expand(2), "broadcast"),
        (torch.ones(2, dtype=torch.cfloat).conj().imag, "negated"),
        (torch.ones(2).to_sparse(), "cannot be exchanged"),
        (torch.ones(2, device="meta"), "cannot be exchanged"),
    ]:
        with pytest.raises(gsnccl.Error, match=cause):
            plan.apply(tensor, "add")
