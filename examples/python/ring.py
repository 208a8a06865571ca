import numpy
from mpi4py import MPI

import gsnccl

with gsnccl.Comm(MPI.COMM_WORLD) as comm:
    plan = comm.plan_ids([1 + comm.rank, 1 + (comm.rank + 1) % comm.ranks])
    plan.apply(u := numpy.array([1.0, 10.0]), "add")  # or an array of CuPy or PyTorch
    print(f"rank {comm.rank}: {u}")
