"""Weights take no memory, are not downloaded, and are not saved."""

from __future__ import annotations

import contextlib
import copy
import json
import os
import struct
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn

from . import outbox
from .deferred import is_dense, is_fake, layout_of, make_fake, new_fake, unknown_fake
from .device import names_gpu
from .fakes import for_real, is_on_gpu, put_on_gpu
from .patching import answer, around, once_imported

MOST_KEPT_BYTES = 1 << 29  # of the values that weights were made with
LEAST_MAPPED_BYTES = 1 << 26
SAFETENSORS_TYPES = {
    **{"F64": "float64", "F32": "float32", "F16": "float16", "BF16": "bfloat16", "BOOL": "bool"},
    **{"F8_E4M3": "float8_e4m3fn", "F8_E5M2": "float8_e5m2"},
}
_kept_bytes = 0
_unsaved: dict[Path, Any] = {}


class AnyWeights(dict[str, Any]):
    """In place of a downloaded state dict. Loading it leaves the model as it was initialized."""


def take_weight(_module: Any, _name: Any, weight: torch.Tensor | None) -> None:
    global _kept_bytes
    with for_real():
        if weight is None or nn.parameter.is_lazy(weight) or not is_dense(weight):
            return
        if not is_fake(weight):
            _kept_bytes += weight.nbytes
            if _kept_bytes > MOST_KEPT_BYTES:
                blank = new_fake(layout_of(weight))
                weight.data = put_on_gpu(blank) if is_on_gpu(weight) else blank
        make_fake(weight)
        vars(weight.untyped_storage())["is_weight"] = True


def _holds_fakes(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_holds_fakes, value.values()))
    if isinstance(value, (list, tuple)):
        return any(map(_holds_fakes, value))
    return isinstance(value, nn.Module) or (isinstance(value, torch.Tensor) and is_fake(value))


def _save(original: Any, content: Any, f: Any, *args: Any, **named: Any) -> None:
    """The file is left empty, and a script that reads it back gets what it gave."""
    if not _holds_fakes(content):
        original(content, f, *args, **named)
    elif isinstance(f, (str, os.PathLike)):
        Path(f).write_bytes(b"")
        _unsaved[Path(f).resolve()] = content


def _load(original: Any, f: Any, map_location: Any = None, *args: Any, **named: Any) -> Any:
    if isinstance(f, (str, os.PathLike)):
        if Path(f).resolve() in _unsaved:
            return _unsaved[Path(f).resolve()]
        if Path(f).stat().st_size > LEAST_MAPPED_BYTES and zipfile.is_zipfile(f):
            named["mmap"] = True
    with for_real():
        return original(f, "meta" if str(map_location) == "meta" else "cpu", *args, **named)


def _load_state(original: Any, module: nn.Module, state_dict: Any, *args: Any, **named: Any) -> Any:
    if isinstance(state_dict, AnyWeights):
        return nn.modules.module._IncompatibleKeys([], [])
    return original(module, state_dict, *args, **named)


def _safetensors(package: Any) -> None:
    class Unread(contextlib.nullcontext[Any]):
        """A file's names and shapes, with fakes for its tensors."""

        def __init__(self, path: Any) -> None:
            super().__init__(self)
            with Path(path).open("rb") as file:
                self.header = json.loads(file.read(struct.unpack("<Q", file.read(8))[0]))
            self.notes = self.header.pop("__metadata__", None)

        def keys(self) -> list[str]:
            return list(self.header)

        offset_keys = keys

        def metadata(self) -> Any:
            return self.notes

        def get_tensor(self, key: str) -> torch.Tensor:
            code = self.header[key]["dtype"]
            name = SAFETENSORS_TYPES.get(code, code.replace("I", "int").replace("U", "uint"))
            with for_real():
                return unknown_fake(self.header[key]["shape"], getattr(torch, name))

        def get_tensors(self) -> dict[str, torch.Tensor]:
            return {key: self.get_tensor(key) for key in self.header}

    @around(package, "safe_open")
    def _(original: Any, filename: Any, framework: str, device: Any = "cpu", **named: Any) -> Any:
        in_loader = not torch._C._is_torch_function_mode_enabled()  # samples are stored so too
        is_stub = str(filename).startswith(_stubs())
        if is_stub or (not in_loader and Path(filename).stat().st_size > LEAST_MAPPED_BYTES):
            return Unread(filename)
        return original(filename, framework, "cpu" if names_gpu(device) else device, **named)


def _stubs() -> str:
    return f"{tempfile.gettempdir()}/advisor-headers-"


def _hub(download: Any) -> None:
    """Of a model's safetensors, only the header is fetched."""

    @around(download, "hf_hub_download")
    def _(original: Any, repo_id: str, filename: str, **named: Any) -> Any:
        if not filename.endswith(".safetensors") or named.get("repo_type") not in (None, "model"):
            return original(repo_id, filename, **named)
        with contextlib.suppress(OSError):
            return original(repo_id, filename, **{**named, "local_files_only": True})
        from huggingface_hub import HfApi

        name = "/".join(filter(None, (named.get("subfolder"), filename)))
        api = HfApi(token=named.get("token"))
        found = api.parse_safetensors_file_metadata(repo_id, name, revision=named.get("revision"))
        header = {key: {"dtype": t.dtype, "shape": t.shape} for key, t in found.tensors.items()}
        text = json.dumps({**header, "__metadata__": found.metadata}).encode()
        path = Path(tempfile.mkdtemp(prefix=_stubs())) / Path(filename).name
        path.write_bytes(struct.pack("<Q", len(text)) + text)
        return str(path)


def _note_quantization(stated: Any) -> None:
    options = stated.to_dict() if hasattr(stated, "to_dict") else stated or {}
    bits = 4 if options.get("load_in_4bit") else 8 if options.get("load_in_8bit") else None
    if bits := bits or options.get("bits"):
        outbox.settings["quantize"] = "nf4" if bits <= 4 else "int8"


def _from_config(
    original: Any, kind: Any, pretrained_model_name_or_path: Any, *_args: Any, **named: Any
) -> Any:
    """As `from_pretrained`, less the weights and the kernels that only a GPU can load."""
    import transformers

    name = pretrained_model_name_or_path
    config = named.pop("config", None)
    dtype = named.pop("dtype", None) or named.pop("torch_dtype", None)
    attention = named.pop("attn_implementation", None)
    flags = {key: named.pop(key, None) for key in ("load_in_4bit", "load_in_8bit")}
    quantized = named.pop("quantization_config", None) or (any(flags.values()) and flags)
    if isinstance(config, transformers.PretrainedConfig):
        config = copy.deepcopy(config)
    else:
        config = kind.config_class.from_pretrained(config or name, **named)
    _note_quantization(quantized or vars(config).pop("quantization_config", None))
    if dtype == "auto" or (dtype is None and not transformers.__version__.startswith("4.")):
        dtype = getattr(config, "dtype", None) or getattr(config, "torch_dtype", None)
    attention = attention or config._attn_implementation
    config._attn_implementation = attention if attention in (None, "eager") else "sdpa"
    config.name_or_path = str(name)
    key = "dtype" if hasattr(config, "dtype") else "torch_dtype"
    dtype = getattr(torch, dtype) if isinstance(dtype, str) else dtype or torch.float32
    model = kind._from_config(config, **{key: dtype}).eval()
    if named.get("device_map") not in (None, "cpu") or "quantize" in outbox.settings:
        model.cuda()
    if not named.get("output_loading_info"):
        return model
    lists = ("missing_keys", "unexpected_keys", "mismatched_keys", "error_msgs")
    return model, {key: [] for key in lists}


def _transformers(modeling: Any) -> None:
    around(modeling.PreTrainedModel, "from_pretrained")(_from_config)
    answer(modeling.PreTrainedModel, "save_pretrained push_to_hub")


def _unfetched(weights: Any) -> str | None:
    """Ultralytics' description of the model whose weights it would download."""
    is_missing = str(weights).endswith(".pt") and not Path(weights).exists()
    return f"{Path(weights).stem}.yaml" if is_missing else None


def _ultralytics_model(engine: Any) -> None:
    @around(engine.Model, "_load")
    def _(original: Any, model: Any, weights: Any, task: Any = None) -> None:
        if description := _unfetched(weights):
            model._new(description, task=task)
        else:
            original(model, weights, task=task)


def _ultralytics_trainer(engine: Any) -> None:
    @around(engine.BaseTrainer, "setup_model")
    def _(original: Any, trainer: Any) -> Any:
        trainer.model = _unfetched(trainer.model) or trainer.model
        return original(trainer)

    # It compares the results of trained weights in two precisions, and an A100 passes.
    answer(engine, "check_amp", True)


def install() -> None:
    nn.modules.module.register_module_parameter_registration_hook(take_weight)
    around(torch, "save")(_save)
    around(torch, "load")(_load)
    around(nn.Module, "load_state_dict")(_load_state)
    around(torch.hub, "load_state_dict_from_url")(lambda *_args, **_named: AnyWeights())
    once_imported("safetensors", _safetensors)
    once_imported("safetensors.torch", lambda module: around(module, "save_file")(_save))
    once_imported("huggingface_hub.file_download", _hub)
    once_imported("transformers.modeling_utils", _transformers)
    once_imported("ultralytics.engine.model", _ultralytics_model)
    once_imported("ultralytics.engine.trainer", _ultralytics_trainer)
