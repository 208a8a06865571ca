"""Gather-scatter and halo exchange for NumPy, CuPy and PyTorch arrays.

    comm = gsnccl.Comm(MPI.COMM_WORLD)
    plan = comm.plan_ids(ids)
    plan.apply(u, "add")

gsnccl.torch and gsnccl.jax have the exchange as a differentiable operation.
"""

import importlib
from typing import TYPE_CHECKING

from . import _native
from ._arrays import WithSigns
from ._box import Block, Box
from ._comm import Comm, device_count
from ._errors import Error, Status
from ._halo import Halo, include_folder
from ._plan import Plan
from ._profile import profile_count, profile_start, profile_stop, profiling
from ._records import AssembledInfo, CommInfo, PeerInfo, PlanInfo, ProfileTotals

__version__ = ".".join(map(str, _native.version))

__all__ = [
    "AssembledInfo",
    "Block",
    "Box",
    "Comm",
    "CommInfo",
    "Error",
    "Halo",
    "PeerInfo",
    "Plan",
    "PlanInfo",
    "ProfileTotals",
    "Status",
    "WithSigns",
    "device_count",
    "include_folder",
    "profile_count",
    "profile_start",
    "profile_stop",
    "profiling",
]

if TYPE_CHECKING:
    from . import jax as jax
    from . import torch as torch
else:

    def __getattr__(name: str) -> object:
        # Each of these imports its framework, so that waits until it is used.
        if name in ("jax", "torch"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
