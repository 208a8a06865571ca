"""The exchange as a JAX primitive, with derivatives."""

import functools
import math
from contextlib import suppress
from typing import Any

import jax
import jax.numpy as jnp
import numpy
from jax._src import core, effects
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from . import _adjoint, _native
from ._plan import Plan, operation

__all__ = ["exchange"]


def exchange(
    plan: Plan, x: jax.Array, op: str, *, transpose: bool = False, symmetric: bool = False
) -> jax.Array:
    """What plan.apply would make of `x`, as a new array.

    "add" and "copy" have derivatives of any order. A derivative is an exchange too, so all ranks
    must compute it. It works under jax.jit, jax.vmap and JAX's loops, with one device per rank.
    """
    x = jnp.asarray(x)
    if x.dtype in (jnp.float16, jnp.bfloat16):
        wide = exchange(plan, x.astype(jnp.float32), op, transpose=transpose, symmetric=symmetric)
        return wide.astype(x.dtype)
    # A bad shape is refused now, since a failure in a callback spoils all later effects.
    _native.entry_axes(x.shape, plan.shape)
    plan._handles.settle = _settle
    return _primitive.bind(x, plan=plan, op=operation(op, transpose, symmetric))


def _settle() -> None:
    """JAX exchanges later, from its own threads. Direct calls must not overtake those."""
    with suppress(jax.errors.JaxRuntimeError):  # the computation's result raises it
        jax.effects_barrier()


class _Exchanges(effects.Effect):  # type: ignore[misc]
    """Ranks must exchange in one order, so XLA may not move, merge or drop an exchange."""


_EFFECT = _Exchanges()
for _kinds in (
    effects.ordered_effects,
    effects.lowerable_effects,
    effects.control_flow_allowed_effects,
    effects.custom_derivatives_allowed_effects,
    effects.remat_allowed_effects,
):
    _kinds.add_type(_Exchanges)


def _eager(x: jax.Array, *, plan: Plan, op: int) -> jax.Array:
    if ("jit", op) not in plan._cache:
        plan._cache["jit", op] = jax.jit(functools.partial(_primitive.bind, plan=plan, op=op))
    with jax.disable_jit(False):
        return plan._cache["jit", op](x)


def _lower(ctx: Any, x: Any, *, plan: Plan, op: int) -> list[Any]:
    """A callback that changes its buffer in place, between two tokens of the effect."""
    (array,) = ctx.avals_in
    on_device = ctx.module_context.platforms[0] != "cpu"

    def run(context: Any, *buffers: Any) -> None:
        stream = context.stream if on_device else 0
        plan._native.apply([buffers[-1].__dlpack__()], plan.shape, op, stream)

    ctx.module_context.add_host_callback(run)
    call = jax.ffi.ffi_lowering(
        f"xla_buffer_python_{'gpu' if on_device else 'cpu'}_callback",
        has_side_effect=True,
        operand_output_aliases={1: 1},
    )
    both = [core.abstract_token, array]
    token, y = call(
        ctx.replace(avals_in=both, avals_out=both),
        ctx.tokens_in.get(_EFFECT),
        x,
        index=numpy.uint64(len(ctx.module_context.host_callbacks) - 1),
    )
    ctx.set_tokens_out(ctx.tokens_in.update_tokens(mlir.TokenSet({_EFFECT: token})))
    return [y]


def _jvp(primals: Any, tangents: Any, *, plan: Plan, op: int) -> tuple[jax.Array, jax.Array]:
    _adjoint.require_linear(op)
    (x,), (dx,) = primals, tangents
    return _primitive.bind(x, plan=plan, op=op), _primitive.bind(dx, plan=plan, op=op)


def _transpose(gradient: Any, x: Any, *, plan: Plan, op: int) -> list[jax.Array]:
    # Another rank's gradient may not be zero, so a zero is exchanged too.
    gradient = ad.instantiate_zeros(gradient)
    add, entries, sign = _adjoint.adjoint(plan, op)
    y = _primitive.bind(gradient, plan=plan, op=add)
    if len(entries) == 0:
        return [y]
    flat = math.prod(plan.shape), -1
    own = sign * gradient.reshape(flat)[entries]
    return [y.reshape(flat).at[entries].add(own, unique_indices=True).reshape(y.shape)]


def _batch(arrays: Any, axes: Any, *, plan: Plan, op: int) -> tuple[jax.Array, int]:
    """A batch travels as more components."""
    x = jnp.moveaxis(arrays[0], axes[0], -1)
    return _primitive.bind(x, plan=plan, op=op), x.ndim - 1


_primitive = Primitive("gsnccl_exchange")
_primitive.def_impl(_eager)
_primitive.def_effectful_abstract_eval(lambda x, **_: (x, {_EFFECT}))
mlir.register_lowering(_primitive, _lower)
ad.primitive_jvps[_primitive] = _jvp
ad.primitive_transposes[_primitive] = _transpose
batching.primitive_batchers[_primitive] = _batch
