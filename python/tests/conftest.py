"""Every rank runs every test, so start pytest with mpiexec or torchrun, or on its own.

With GSNCCL_TEST_SOCKETS set, ranks under mpiexec connect as those of torch.distributed do.
"""

import os
from types import SimpleNamespace

import numpy
import pytest

import gsnccl
from gsnccl import _comm, _sockets


@pytest.fixture(scope="session")
def world():
    """The ranks, and a way to gather values from them that does not go through gsnccl."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        mpi = pytest.importorskip("mpi4py.MPI").COMM_WORLD
        yield SimpleNamespace(group=mpi, rank=mpi.rank, ranks=mpi.size, from_all=mpi.allgather)
        return
    import torch.distributed as dist

    def from_all(value):
        values = [None] * dist.get_world_size()
        dist.all_gather_object(values, value)
        return values

    dist.init_process_group("gloo")
    yield SimpleNamespace(
        group=dist.group.WORLD, rank=dist.get_rank(), ranks=dist.get_world_size(), from_all=from_all
    )
    dist.destroy_process_group()


@pytest.fixture
def make_comm(world, monkeypatch):
    def make(**config):
        with monkeypatch.context() as patch:
            if os.environ.get("GSNCCL_TEST_SOCKETS"):
                patch.setattr(
                    _comm, "_create", lambda _, c: _sockets.connect(c, world.rank, world.from_all)
                )
            return gsnccl.Comm(world.group, **config)

    return make


@pytest.fixture
def comm(make_comm):
    with make_comm() as made:
        yield made


@pytest.fixture
def alone():
    with gsnccl.Comm() as made:
        yield made


@pytest.fixture
def gpu():
    if gsnccl.device_count() == 0:
        (pytest.fail if os.environ.get("GSNCCL_REQUIRE_GPU") else pytest.skip)("there is no GPU")


@pytest.fixture(params=["numpy", "torch-cpu", "torch-cuda", "cupy-cuda"])
def arrays(request):
    """Copies NumPy's arrays to a framework, with their layout, and back."""
    name, _, device = request.param.partition("-")
    if device == "cuda":
        request.getfixturevalue("gpu")
    module = pytest.importorskip(name)
    if name == "torch":
        return SimpleNamespace(
            put=lambda a: module.from_numpy(a.copy("K")).to(device), get=lambda a: a.cpu().numpy()
        )
    get = module.asnumpy if name == "cupy" else numpy.asarray
    return SimpleNamespace(put=lambda a: module.array(a, order="K"), get=get)
