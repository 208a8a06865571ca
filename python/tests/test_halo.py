"""Kernels that NVRTC compiles, and that give and take ghosts."""

from pathlib import Path

import numpy
import pytest

import gsnccl

SOURCE = """
#include <gsnccl_device.cuh>

extern "C" __global__ void in_box(gsnccl_view view, const long long* u, long long* next) {
  const gsnccl::device::Box box(view);
  const int i = blockIdx.x, j = threadIdx.x, row = blockDim.x + 2;
  const int at = (i + 1) * row + j + 1;
  next[at] = box.stencil(i, j, 0, [&](auto take) { return take(u, -1, -1, 0); });
  next[at] += 3 * box.take(u, i + 1, j, 0);
  box.give(i, j, 0, next[at]);
}

extern "C" __global__ void in_ring(gsnccl_view view, const float* u, float* next) {
  const gsnccl::device::Halo halo(view);
  const int i = threadIdx.x;
  next[i] = halo.stencil(i, [&](auto take, int own) { return take(u, own + 1) + 1; });
  halo.give(i, next[i]);
}
"""
STEPS = 7


def compiled(cupy, name):
    options = "-std=c++17", "-default-device", f"-I{gsnccl.include_folder()}"
    return cupy.RawKernel(SOURCE, name, options=options)


def test_the_header_is_in_the_package():
    assert (Path(gsnccl.include_folder()) / "gsnccl_device.cuh").is_file()


def test_a_bad_array_on_one_rank_is_refused_on_all(comm):
    plan = comm.plan_ghosts([comm.rank], [comm.rank])
    for bad in "no array", numpy.zeros(5):
        with pytest.raises(gsnccl.Error):
            plan.halo(bad if comm.rank == 0 else numpy.zeros(1))


def test_cupy_kernel_in_a_box(gpu, comm):
    cupy = pytest.importorskip("cupy")
    rows, columns = 5, 40
    extent, grid = (rows * comm.ranks, columns), (comm.ranks, 1)
    box = gsnccl.Box(extent, below=1, above=1, periodic=True, corners=True, grid=grid)
    whole = numpy.arange(rows * comm.ranks * columns).reshape(-1, columns)
    own = slice(rows * comm.rank, rows * (comm.rank + 1))
    u = cupy.array(numpy.pad(whole[own], 1))
    following = cupy.zeros_like(u)
    kernel = compiled(cupy, "in_box")
    with comm.plan_box(box).halo(u) as halo:
        halo.give(u)
        for _ in range(STEPS):
            kernel((rows,), (columns,), (halo.step(), u, following))
            u, following = following, u
            whole = numpy.roll(whole, (1, 1), (0, 1)) + 3 * numpy.roll(whole, -1, 0)
        halo.take(u)
    assert numpy.array_equal(u.get(), numpy.pad(whole, 1, "wrap")[own.start : own.stop + 2])


def test_cupy_kernel_with_ghosts(gpu, comm):
    cupy = pytest.importorskip("cupy")
    owned, total = 3, 3 * comm.ranks
    ids = numpy.arange(owned * comm.rank, owned * (comm.rank + 1) + 1) % total
    kernel = compiled(cupy, "in_ring")
    with cupy.cuda.Stream(non_blocking=True):
        u = cupy.array(100 * ids, "float32")
        following = cupy.zeros_like(u)
        with comm.plan_ghosts(ids, ids // owned).halo(u) as halo:
            halo.give(u)
            for _ in range(STEPS):
                kernel((1,), (owned,), (halo.step(), u, following))
                u, following = following, u
            halo.take(u)
        assert u.tolist() == list(100 * ((ids + STEPS) % total) + STEPS)
