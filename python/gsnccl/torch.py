"""The exchange as a PyTorch operator, with a gradient."""

import math
from typing import Any

import torch
from torch._library.effects import EffectType
from torch.autograd import forward_ad

from . import _adjoint
from ._errors import Error, Status
from ._plan import Plan, operation

__all__ = ["exchange"]


def exchange(
    plan: Plan, x: torch.Tensor, op: str, *, transpose: bool = False, symmetric: bool = False
) -> torch.Tensor:
    """What plan.apply would make of `x`, as a new tensor.

    "add" and "copy" have gradients of any order. A gradient is an exchange too, so all ranks must
    compute it. It works under torch.compile and torch.func, and in a CUDA graph after one call
    outside it.
    """
    if x.dtype in (torch.float16, torch.bfloat16):
        return exchange(plan, x.float(), op, transpose=transpose, symmetric=symmetric).to(x.dtype)
    code = operation(op, transpose, symmetric)
    if not torch.compiler.is_compiling() and (
        torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0
    ):
        return _Transformed.apply(x, plan._name, code, False)
    if x.requires_grad and torch.is_grad_enabled():
        _prepare_adjoint(plan._name, code, x.device)
    return _exchange(x, plan._name, code, False)


def _find(name: str) -> Plan:
    plan = Plan._by_name.get(name)
    if plan is None:
        raise Error("the plan of a compiled exchange no longer exists", Status.STATE)
    return plan


def _entries(plan: Plan, op: int, device: torch.device) -> torch.Tensor:
    """Those at which the adjoint differs from an add."""
    if (op, device) not in plan._cache:
        plan._cache[op, device] = torch.from_numpy(_adjoint.adjoint(plan, op).entries).to(device)
    return plan._cache[op, device]


def _prepare_adjoint(name: str, op: int, device: torch.device) -> None:
    """torch.compile calls this while it traces, which keeps it out of any CUDA graph."""
    _entries(_find(name), op, device)


torch.compiler.assume_constant_result(_prepare_adjoint)


def _run(x: torch.Tensor, name: str, op: int, adjoint: bool) -> torch.Tensor:
    plan = _find(name)
    y = x.detach().clone(memory_format=torch.contiguous_format)
    capsules, stream = plan._export((), (y,))
    if not adjoint:
        plan._native.apply(capsules, plan.shape, op, stream)
        return y
    add, entries, sign = _adjoint.adjoint(plan, op)
    plan._native.apply(capsules, plan.shape, add, stream)
    if len(entries):
        at, flat = _entries(plan, op, x.device), (math.prod(plan.shape), -1)
        y.view(flat).index_add_(0, at, x.detach().reshape(flat).index_select(0, at), alpha=sign)
    return y


def _fake(x: torch.Tensor, name: str, op: int, adjoint: bool) -> torch.Tensor:
    return torch.empty_like(x, memory_format=torch.contiguous_format)


def _save(ctx: Any, inputs: tuple[torch.Tensor, str, int, bool], output: torch.Tensor) -> None:
    _, name, ctx.op, ctx.adjoint = inputs
    ctx.plan = _find(name)


def _backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None, None]:
    return _exchange(gradient, ctx.plan._name, ctx.op, not ctx.adjoint), None, None, None


_exchange = torch.library.custom_op("gsnccl::exchange", _run, mutates_args=())
_exchange.register_fake(_fake)
_exchange.register_autograd(_backward, setup_context=_save)
# Ranks must exchange in one order, though each compiles for its own sizes. So the compiler may not
# move, merge, repeat or drop an exchange.
_exchange.register_effect(EffectType.ORDERED)


class _Transformed(torch.autograd.Function):  # type: ignore[misc]
    """For forward derivatives and torch.func, which a custom operator cannot serve."""

    setup_context = staticmethod(_save)

    @staticmethod
    def forward(x: torch.Tensor, name: str, op: int, adjoint: bool) -> torch.Tensor:
        return _exchange(x, name, op, adjoint)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None, None]:
        y = _Transformed.apply(gradient, ctx.plan._name, ctx.op, not ctx.adjoint)
        return y, None, None, None

    @staticmethod
    def jvp(ctx: Any, tangent: torch.Tensor, *_: None) -> torch.Tensor:
        _adjoint.require_linear(ctx.op)
        return _Transformed.apply(tangent, ctx.plan._name, ctx.op, ctx.adjoint)

    @staticmethod
    def vmap(info: Any, axes: Any, x: torch.Tensor, *others: Any) -> tuple[torch.Tensor, int]:
        """A batch travels as more components."""
        return _Transformed.apply(x.movedim(axes[0], -1), *others), x.ndim - 1
