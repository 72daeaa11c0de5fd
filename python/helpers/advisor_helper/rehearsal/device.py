"""CPU tensors that were sent to "cuda" say that they are there, and are cast as by autocast."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.utils import _device

from ..autocast import CudaLikeAutocast
from .deferred import is_dense, is_fake
from .fakes import Fakes, is_on_gpu, put_on_gpu
from .patching import around

GPU = torch.device("cuda", 0)
ASKED: dict[Any, Any] = {
    torch.Tensor.device.__get__: GPU,
    torch.Tensor.is_cuda.__get__: True,
    torch.Tensor.is_cpu.__get__: False,
    torch.Tensor.get_device: 0,
}
READ_MEMORY = {"numpy", "tolist", "__array__", "__repr__", "__format__"}


def names_gpu(device: Any) -> bool:
    return type(device) is int or (device is not None and str(device).startswith("cuda"))


class PretendGpu(CudaLikeAutocast):
    def __init__(self, fakes: Fakes) -> None:
        super().__init__()
        self.fakes = fakes
        self.forced_dtype: torch.dtype | None = None

        # PyTorch keeps this mode beneath all others, so it gives its device after we have looked.
        @around(_device.DeviceContext, "__torch_function__")
        def _(
            original: Any, mode: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            named = kwargs or {}
            is_left_to_mode = func in _device._device_constructors() and named.get("device") is None
            if names_gpu(mode.device) and is_left_to_mode:
                return self._make(func, args, named)
            return original(mode, func, types, args, kwargs)

        # Modes belong to a thread, and prefetching threads move batches too.
        around(torch.Tensor, "cuda")(lambda _, tensor, *_a, **_k: self._move(tensor, True))
        around(torch.Tensor, "to")(self._to)
        around(torch.Tensor, "cpu")(lambda _, tensor, *_a, **_k: self._move(tensor, False))
        for name in ("pin_memory", "record_stream"):
            around(torch.Tensor, name)(lambda _, tensor, *_a, **_k: tensor)

    def narrow_dtype(self) -> torch.dtype | None:
        if torch.is_autocast_enabled("cuda"):
            return torch.get_autocast_dtype("cuda")
        return self.forced_dtype

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "")
        if name in ("__get__", "get_device"):
            return ASKED[func] if func in ASKED and is_on_gpu(args[0]) else func(*args)
        if name in READ_MEMORY and args and isinstance(args[0], torch.Tensor) and is_fake(args[0]):
            with torch._C._DisableTorchDispatch():
                self.fakes.want_values([args[0]])
        if kwargs.get("pin_memory"):
            kwargs = {**kwargs, "pin_memory": False}
        if names_gpu(kwargs.get("device")) and name != "_parse_to":
            return self._make(func, args, kwargs)
        if name == "lstm":  # oneDNN's kernel would hide its products
            with torch.backends.mkldnn.flags(enabled=False):
                return super().__torch_function__(func, types, args, kwargs)
        return super().__torch_function__(func, types, args, kwargs)

    def _make(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        self.fakes.makes_on_gpu = True
        try:
            result = func(*args, **{**kwargs, "device": torch.device("cpu")})
        finally:
            self.fakes.makes_on_gpu = False
        with torch._C.DisableTorchFunction():
            return put_on_gpu(result) if isinstance(result, torch.Tensor) else result

    def _move(self, tensor: torch.Tensor, to_gpu: bool) -> torch.Tensor:
        with torch._C.DisableTorchFunction():
            if not is_dense(tensor) or is_on_gpu(tensor) == to_gpu:
                return tensor
            if to_gpu:  # a copy of the weights would only have to be computed with them
                return put_on_gpu(tensor if is_fake(tensor) else tensor.clone())
            copy = tensor.clone()
            vars(copy.untyped_storage()).pop("is_on_gpu", None)
            return copy

    def _to(self, original: Any, tensor: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        device = kwargs.get("device", args[0] if args else None)
        if isinstance(device, torch.Tensor):
            device, args = device.device, (device.device, device.dtype, *args[1:])
        if not names_gpu(device) and str(device) != "cpu":
            return original(tensor, *args, **kwargs)
        rest = args if "device" in kwargs else args[1:]
        kwargs.pop("device", None)
        moved = self._move(tensor, names_gpu(device))
        with torch._C.DisableTorchFunction():  # a mode would be handed this very function
            return original(moved, "cpu", *rest, **kwargs)
