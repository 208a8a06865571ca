"""Hands the arrays of NumPy, CuPy and PyTorch to the library, and finds their stream.

No framework is imported here but NumPy: whoever has an array has imported its framework.
"""

import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy
from numpy.typing import NDArray

from ._errors import Error

Arrays: TypeAlias = Any
"""An array of NumPy, CuPy or PyTorch, or a list or tuple of them."""


class Framework:
    """NumPy, and what the others have in common with it."""

    has_streams = False

    def export(self, array: Any) -> object:
        """A DLPack capsule of the array's own memory. This form of it is never read-only."""
        return array.__dlpack__()

    def stream(self, array: Any, device: int) -> int:
        """The current cudaStream_t on that device, on which the array is about to be used."""
        return 0

    def mark_written(self, array: Any) -> None:
        """Tells the framework that an exchange changes the array."""

    def to_numpy(self, array: Any) -> Any:
        return array

    def doubles(self, like: Any, shape: tuple[int, ...]) -> Any:
        """A new array of float64, in the memory of `like`."""
        return numpy.empty(shape)


class CuPy(Framework):
    has_streams = True

    def __init__(self, cupy: Any) -> None:
        self._empty = cupy.empty
        self._current_stream = cupy.cuda.get_current_stream

    def export(self, array: Any) -> object:
        return array.__dlpack__(stream=-1)

    def stream(self, array: Any, device: int) -> int:
        return int(self._current_stream(device).ptr)

    def to_numpy(self, array: Any) -> Any:
        return array.get()

    def doubles(self, like: Any, shape: tuple[int, ...]) -> Any:
        with like.device:
            return self._empty(shape, numpy.float64)


class Torch(Framework):
    """Tensor.__dlpack__ and torch.cuda.current_stream each take longer than a small exchange."""

    has_streams = True

    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._to_dlpack = torch.utils.dlpack.to_dlpack
        self._increment_version = torch._C._increment_version
        self._forward_ad = torch.autograd.forward_ad
        self._streams: dict[tuple[int, int], Any] = {}

    def export(self, array: Any) -> object:
        if (array.requires_grad and self._torch.is_grad_enabled()) or (
            self._forward_ad._current_level >= 0
            and self._forward_ad.unpack_dual(array).tangent is not None
        ):
            raise BufferError(
                "it has a derivative, which autograd would get wrong; use gsnccl.torch.exchange"
            )
        if array.is_neg() or array.is_conj():
            raise BufferError("it is a negated or conjugated view")
        return self._to_dlpack(array)

    def stream(self, array: Any, device: int) -> int:
        on_device = array.is_cuda
        if not (on_device or self._torch.cuda.is_initialized()):
            return 0
        stream: int = self._torch._C._cuda_getCurrentRawStream(device)
        if on_device:
            if (device, stream) not in self._streams:
                self._streams[device, stream] = self._torch.cuda.current_stream(device)
            # Its memory is then not used again before the exchange is over.
            array.record_stream(self._streams[device, stream])
        return stream

    def mark_written(self, array: Any) -> None:
        # Autograd then notices if it had saved the old values.
        self._increment_version((array,))

    def to_numpy(self, array: Any) -> Any:
        return array.numpy(force=True)

    def doubles(self, like: Any, shape: tuple[int, ...]) -> Any:
        return self._torch.empty(shape, dtype=self._torch.float64, device=like.device)


class WithSigns:
    """Stands for an array whose entries are multiplied by the plan's signs as they are read, and
    again as they are written. See Plan.set_signs."""

    def __init__(self, array: Any) -> None:
        if isinstance(array, WithSigns):
            raise Error("the array has its signs already")
        self.array = array
        self._framework = framework_of(array)


class Signed(Framework):
    has_streams = True

    def export(self, array: WithSigns) -> object:
        return (array._framework.export(array.array),)

    def stream(self, array: WithSigns, device: int) -> int:
        return array._framework.stream(array.array, device)

    def mark_written(self, array: WithSigns) -> None:
        array._framework.mark_written(array.array)

    def doubles(self, like: WithSigns, shape: tuple[int, ...]) -> Any:
        return like._framework.doubles(like.array, shape)


_frameworks: dict[type, Framework] = {numpy.ndarray: Framework(), WithSigns: Signed()}


def find_framework(kind: type) -> Framework | None:
    if kind not in _frameworks:
        torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
        if issubclass(kind, numpy.ndarray):
            _frameworks[kind] = Framework()
        elif torch and issubclass(kind, torch.Tensor):
            _frameworks[kind] = Torch(torch)
        elif cupy and issubclass(kind, cupy.ndarray):
            _frameworks[kind] = CuPy(cupy)
    return _frameworks.get(kind)


def framework_of(array: Any) -> Framework:
    framework = find_framework(type(array))
    if framework is None:
        kind = f"{type(array).__module__}.{type(array).__qualname__}"
        raise Error(
            f"an exchange in place takes arrays of NumPy, CuPy or PyTorch, not a {kind}; "
            "for JAX, use gsnccl.jax.exchange"
        )
    return framework


def listed(arrays: Arrays) -> Sequence[Any]:
    several = type(arrays) not in _frameworks and isinstance(arrays, (list, tuple))
    return arrays if several else (arrays,)


def export(arrays: Sequence[Any], device: int, written: int = 0) -> tuple[list[object], int]:
    """The arrays' capsules and their stream. The exchange changes those from `written` on."""
    capsules: list[object] = []
    stream = None
    for array in arrays:
        framework = _frameworks.get(type(array)) or framework_of(array)
        try:
            capsule = framework.export(array)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            raise Error(f"array {len(capsules)} cannot be exchanged in place: {error}") from None
        if framework.has_streams:
            if len(capsules) >= written:
                framework.mark_written(array)
            if device >= 0:
                previous, stream = stream, framework.stream(array, device)
                if previous is not None and previous != stream:
                    raise Error("the arrays' frameworks have different current streams")
        capsules.append(capsule)
    return capsules, stream or 0


def current_stream(arrays: Sequence[Any], device: int) -> int:
    """The stream for a later call about arrays that have been exported."""
    streams = [_frameworks[type(a)].stream(a, device) for a in arrays if device >= 0]
    return max(streams, default=0)


def mark_written(arrays: Sequence[Any]) -> None:
    for array in arrays:
        _frameworks[type(array)].mark_written(array)


def integers(values: Any, dtype: type[numpy.integer[Any]], name: str) -> NDArray[Any]:
    """Ids, ranks or indices as the library reads them. Nothing is rounded or wrapped."""
    framework = find_framework(type(values))
    try:
        array = numpy.asarray(framework.to_numpy(values) if framework else values)
    except (TypeError, ValueError) as error:
        raise Error(f"{name} is not an array of integers: {error}") from None
    if array.ndim == 0 or (array.size > 0 and array.dtype.kind not in "iu"):
        given = array.dtype if array.ndim else type(values).__name__
        raise Error(f"{name} must be an array of integers of up to 64 bits, but has type {given}")
    if array.size > 0 and not numpy.can_cast(array.dtype, dtype):
        limits = numpy.iinfo(dtype)
        for extreme in int(array.min()), int(array.max()):
            if not limits.min <= extreme <= limits.max:
                raise Error(f"{name} has the value {extreme}, which {limits.dtype} cannot hold")
    return numpy.require(array, dtype, ["C", "A"])
