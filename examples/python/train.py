"""Trains a small graph network on a partitioned mesh, and checks its losses against one rank's.

    torchrun --standalone --nproc-per-node 4 train.py

It runs on GPUs if there are any. The network learns to smooth a field on a periodic triangle mesh.
"""

import os
from collections.abc import Callable

import torch
import torch.distributed as dist

import gsnccl

SIDE, WIDTH, STEPS = 24, 16, 40
NODES = SIDE * SIDE


def whole_mesh() -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Each node's six neighbours, its input and its target. A real program would read its part."""
    numbers = torch.arange(NODES).view(SIDE, SIDE)
    shifts = (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1)
    neighbours = torch.stack([numbers.roll(shift, (0, 1)).flatten() for shift in shifts], 1)
    field = torch.randn(NODES, 1, generator=torch.Generator().manual_seed(1))
    return neighbours, field, 3 * field[neighbours].mean(1)[neighbours].mean(1)


def train(comm: gsnccl.Comm, add_up: Callable[[torch.Tensor], object]) -> list[float]:
    """Returns each step's loss. `add_up` sums a tensor over the ranks."""
    neighbours, field, target = whole_mesh()
    owner = torch.arange(NODES) * comm.ranks // NODES
    (own,) = torch.where(owner == comm.rank)
    # This rank holds its own nodes and their neighbours, which are ghosts if others own them.
    ids = torch.cat([own, neighbours[own].flatten()]).unique()
    plan = comm.plan_ghosts(ids, owner[ids])

    device = "cuda" if comm.info().device >= 0 else "cpu"
    around = torch.searchsorted(ids, neighbours[own]).to(device)
    at = torch.searchsorted(ids, own).to(device)
    field, target = field[own].to(device), target[own].to(device)

    def with_neighbours(h: torch.Tensor) -> torch.Tensor:
        held = h.new_zeros(len(ids), h.shape[1]).index_copy(0, at, h)
        held = gsnccl.torch.exchange(plan, held, "copy")
        return torch.cat([h, held[around].mean(1)], 1)

    torch.manual_seed(0)
    sizes = (2, WIDTH), (2 * WIDTH, WIDTH), (WIDTH, 1)
    layers = [torch.nn.Linear(*size).to(device) for size in sizes]
    weights = [weight for layer in layers for weight in layer.parameters()]
    losses = []
    for _ in range(STEPS):
        h = field
        for layer in layers[:-1]:
            h = layer(with_neighbours(h)).tanh()
        loss = (layers[-1](h) - target).square().sum() / NODES
        gradients = torch.autograd.grad(loss, weights)
        with torch.no_grad():
            for tensor in loss, *gradients:
                add_up(tensor)
            for weight, gradient in zip(weights, gradients, strict=True):
                weight -= 0.1 * gradient
        losses.append(loss.item())
    return losses


def main() -> None:
    torch.set_default_dtype(torch.float64)
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    # Gloo, unlike NCCL, lets ranks share a GPU.
    dist.init_process_group("gloo")
    with gsnccl.Comm(dist.group.WORLD) as comm:
        together = train(comm, dist.all_reduce)
    dist.destroy_process_group()
    if comm.rank == 0:
        with gsnccl.Comm() as alone:
            expected = train(alone, lambda tensor: None)
        apart = max(abs(a / b - 1) for a, b in zip(together, expected, strict=True))
        print(
            f"{comm.ranks} ranks: the loss falls from {together[0]:.4f} to {together[-1]:.4f}, "
            f"within {apart:.0e} of one rank's"
        )
        raise SystemExit(not (apart < 1e-9 and together[-1] < together[0] / 2))


if __name__ == "__main__":
    main()
