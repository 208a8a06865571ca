"""A program whose ranks close nothing, and end at different times. It must end with status 0.

Under torchrun on a GPU, rank 0 reaches its end while its exchanges are still queued.
"""

import gc
import os
import time

import gsnccl

if "TORCHELASTIC_RUN_ID" in os.environ:
    import torch

    torch.distributed.init_process_group("gloo")
    group = torch.distributed.group.WORLD
    u = torch.ones(2, device="cuda" if gsnccl.device_count() else "cpu")
else:
    import numpy
    from mpi4py import MPI

    group, u = MPI.COMM_WORLD, numpy.ones(2)

plans = [gsnccl.Comm(group).plan_ids([1, 2]) for _ in range(3)]
kept = plans.pop()
rank, ranks = kept.comm.rank, kept.comm.ranks
plans[0].nbsend(u + 1, "add")
plans[1].cycle = plans[1]
del plans[rank % 2]
gc.collect()

time.sleep(0.5 if rank else 0)
for _ in range(5):
    kept.apply(u, "add")
assert rank == 0 or u.tolist() == [ranks**5] * 2
