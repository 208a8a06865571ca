"""Times a halo of doubles between all ranks, beside indexing and batch_isend_irecv.

    torchrun --standalone --nproc-per-node 2 halo.py

Times are microseconds an exchange on the slowest rank: the median of batches that take turns.
`host` is the time until the calls have returned. The baseline uses NCCL, or Gloo without a GPU.
"""

import os
import statistics
import time
from collections.abc import Callable

import torch
import torch.distributed as dist

import gsnccl

SIZES = 10, 500, 6500
CALLS, BATCHES = 20, 9


def time_batch(exchange: Callable[[], None], u: torch.Tensor) -> list[float]:
    exchange()  # brings the ranks into step
    u[0].item()
    start = time.perf_counter()
    for _ in range(CALLS):
        exchange()
    queued = time.perf_counter()
    u[0].item()
    times = torch.tensor([time.perf_counter() - start, queued - start]) / CALLS * 1e6
    dist.all_reduce(times, dist.ReduceOp.MAX)
    return list(times.tolist())


def compare(comm: gsnccl.Comm, group: object, device: str, size: int) -> list[float]:
    peers = [rank for rank in range(comm.ranks) if rank != comm.rank]
    count = 8 * size * len(peers)
    order = torch.randperm(count, generator=torch.Generator().manual_seed(0))
    send, recv = order[: 2 * size * len(peers)].view(2, len(peers), size).sort().values
    plan = comm.plan_lists(count, *(dict(zip(peers, i, strict=True)) for i in (send, recv)))
    send, recv = send.flatten().to(device), recv.flatten().to(device)
    start = torch.arange(count, dtype=torch.float64, device=device) + comm.rank * count
    ours, theirs = start.clone(), start.clone()

    # The baseline packs and unpacks for all peers at once, and makes its buffers and list once.
    outbox, inbox = start.new_empty(2, len(send))
    messages = [
        dist.P2POp(way, box[p * size : (p + 1) * size], peer, group)
        for p, peer in enumerate(peers)
        for way, box in ((dist.isend, outbox), (dist.irecv, inbox))
    ]

    def by_indexing() -> None:
        torch.index_select(theirs, 0, send, out=outbox)
        for work in dist.batch_isend_irecv(messages):
            work.wait()
        theirs.index_copy_(0, recv, inbox)

    times = [
        time_batch(lambda: plan.apply(ours, "copy"), ours) + time_batch(by_indexing, theirs)
        for _ in range(BATCHES)
    ]
    if not torch.equal(ours, theirs) or torch.equal(ours, start):
        raise RuntimeError("the two exchanges do not give the same halo")
    return [statistics.median(column) for column in zip(*times, strict=True)]


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    dist.init_process_group("gloo")
    group = dist.new_group(backend="nccl" if device == "cuda" else "gloo")
    with gsnccl.Comm(dist.group.WORLD) as comm:
        if comm.rank == 0:
            print("ranks values   gsnccl     host indexing     host speed-up")
        for size in SIZES:
            times = compare(comm, group, device, size)
            if comm.rank == 0:
                columns = "".join(f"{value:9.1f}" for value in (*times, times[2] / times[0]))
                print(f"{comm.ranks:5} {size:6}{columns}", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
