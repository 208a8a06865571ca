import functools

import cases
import numpy
import pytest
from numpy.testing import assert_array_equal

import gsnccl

jax = pytest.importorskip("jax")
check_grads = pytest.importorskip("jax.test_util").check_grads
jax.config.update("jax_enable_x64", True)
exchange, jnp = gsnccl.jax.exchange, jax.numpy


@pytest.fixture(autouse=True, params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    with jax.default_device(jax.devices(request.param)[0]):
        yield


def function_of(case):
    return functools.partial(exchange, case.plan, op=case.op, **case.direction)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_ghost_passes_its_gradient_to_its_owner(alone, dtype):
    plan, x = alone.plan_ghosts([1, 2, 1]), jnp.array([1, 5, 9], dtype)
    gradient = jax.grad(lambda x: (exchange(plan, x, "copy") ** 2).sum())
    assert gradient(x).tolist() == jax.jit(gradient)(x).tolist() == [4, 10, 0]
    assert x.tolist() == [1, 5, 9]


@pytest.mark.parametrize("name", cases.NAMES)
def test_derivatives(comm, name):
    case, x, g = cases.make(comm, name), cases.values(comm, 2), cases.values(comm, 2, seed=1)

    @jax.jit
    def both(x, g):
        y, pull_back = jax.vjp(function_of(case), x)
        return y, *pull_back(g)

    y, gradient = both(case.own(x), case.own(g))
    assert_array_equal(y, case.own(case.matrix @ x))
    assert_array_equal(gradient, case.own(case.matrix.T @ g))


@pytest.mark.parametrize("name", ["ghosts copy", "signed_ids add"])
def test_numerical_checks(comm, world, name):
    case = cases.make(comm, name)
    squared = jax.jit(lambda x: function_of(case)(x) ** 2)
    check_grads(squared, (jnp.asarray(case.own(cases.values(comm))),), 2, ["fwd"])

    # The reverse check takes products over all entries, so each rank needs the whole function.
    def joined(part):
        return jnp.asarray(numpy.concatenate(world.from_all(numpy.asarray(part))))

    def forward(x):
        y, pull_back = jax.vjp(squared, case.own(x))
        return joined(y), pull_back

    on_all_ranks = jax.custom_vjp(lambda x: forward(x)[0])
    on_all_ranks.defvjp(forward, lambda pull_back, g: (joined(*pull_back(case.own(g))),))
    check_grads(on_all_ranks, (jnp.asarray(cases.values(comm)),), 1, ["rev"])


def test_loops_and_batches(comm):
    case, x = cases.make(comm, "lists copy"), cases.values(comm, 3)
    step = jax.checkpoint(function_of(case))

    def loss(x):
        return (jax.lax.scan(lambda u, _: (step(u), None), x, length=2)[0] ** 2).sum()

    twice = case.matrix @ case.matrix
    gradients = jax.jit(jax.vmap(jax.grad(loss), 1, 1))(case.own(x))
    assert_array_equal(gradients, case.own(2 * twice.T @ twice @ x))


def test_exchanges_keep_their_order(comm):
    plan = comm.plan_ids([1])

    @jax.jit
    def step(x):
        # On rank 0 the first exchange is ready last, and its result is not used.
        slow = x if comm.rank else jax.lax.fori_loop(0, 2000, lambda _, u: abs(u), x)
        first, second = exchange(plan, slow, "add"), exchange(plan, 10 * x, "add")
        return first + second if comm.rank else second

    results, direct = [step(jnp.full(1, k, float)) for k in range(5)], numpy.full(1, 1000.0)
    plan.apply(direct, "add")
    assert direct[0] == 1000 * comm.ranks
    assert [y.item() for y in results] == [
        k * comm.ranks * (10 + bool(comm.rank)) for k in range(5)
    ]


def test_refusals(alone):
    plan, x = alone.plan_ids([1, 1]), jnp.array([1.0, 2.0])
    assert exchange(plan, x, "max").tolist() == [2, 2]
    with pytest.raises(gsnccl.Error, match="'max' has no derivative"):
        jax.grad(lambda x: exchange(plan, x, "max").sum())(x)
    with pytest.raises(gsnccl.Error, match="gsnccl.jax.exchange"):
        plan.apply(x, "add")
    with pytest.raises(gsnccl.Error, match="plan's entries"):
        jax.jit(lambda x: exchange(plan, x, "add"))(jnp.ones(3))
