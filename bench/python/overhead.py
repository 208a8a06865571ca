"""Times plan.apply beside the same call from C, with each framework that can run here.

The time is the calling thread's CPU time, in microseconds a call: the median of batches that take
turns. On a GPU a batch only queues its work. It needs a C compiler.
"""

import ctypes
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy

import gsnccl

CALLS, BATCHES = 200, 301
HOST, DEVICE = 1, 2


def load_c() -> Any:
    here = Path(__file__).resolve().parent
    (library,) = Path(gsnccl.__file__).parent.glob("libgsnccl.so.*")
    with tempfile.TemporaryDirectory() as folder:
        built, include = f"{folder}/calls.so", here.parent.parent / "include"
        command = ["cc", "-O2", "-shared", "-fPIC", f"-I{include}", here / "calls.c", library]
        subprocess.run([*map(str, command), "-o", built], check=True)
        return ctypes.CDLL(built).call_from_c


def arrays() -> Iterator[tuple[str, Any, int, int]]:
    """Each with its name, address and kind of memory."""
    on_gpu = gsnccl.device_count() > 0
    u: Any = numpy.zeros(3)
    yield "NumPy", u, u.ctypes.data, HOST
    with suppress(ModuleNotFoundError):
        import torch

        for device in ["cpu", "cuda"] if on_gpu else ["cpu"]:
            u = torch.zeros(3, dtype=torch.float64, device=device)
            yield f"PyTorch, {device}", u, u.data_ptr(), DEVICE if u.is_cuda else HOST
    with suppress(ModuleNotFoundError):
        import cupy

        if on_gpu:
            yield "CuPy", (u := cupy.zeros(3)), u.data.ptr, DEVICE


def time_batch(batch: Callable[[], object], u: Any) -> float:
    u.tolist()  # waits for the device
    start = time.thread_time()
    batch()
    return (time.thread_time() - start) / CALLS * 1e6


def compare(plan: gsnccl.Plan, call_from_c: Any, u: Any, address: int, memory: int) -> list[float]:
    def from_c() -> None:
        if status := call_from_c(ctypes.c_void_p(address), memory, CALLS):
            raise RuntimeError(f"a call from C returned {status}")

    def from_python() -> None:
        for _ in range(CALLS):
            plan.apply(u, "add")

    times = [(time_batch(from_c, u), time_batch(from_python, u)) for _ in range(BATCHES)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main() -> None:
    call_from_c = load_c()
    print(f"{'array':14} {'C':>6} {'Python':>7} {'more':>6}")
    with gsnccl.Comm() as comm:
        plan = comm.plan_ids([1, 2, 1])
        for name, u, address, memory in arrays():
            c, python = compare(plan, call_from_c, u, address, memory)
            print(f"{name:14} {c:6.2f} {python:7.2f} {python - c:6.2f}", flush=True)


if __name__ == "__main__":
    main()
