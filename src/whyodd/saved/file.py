"""A model as one safetensors file: a JSON document, and the arrays in it. Reading runs no code."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from whyodd.engine.model import Model
from whyodd.errors import FileError
from whyodd.files import atomic_path
from whyodd.saved import format, migration

Arrays = dict[str, np.ndarray]


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    arrays: Arrays = {}

    def set_aside(array: np.ndarray) -> dict[str, str]:
        arrays[name := str(len(arrays))] = np.array(array, order="C")
        return {"$array": name}

    text = json.dumps(format.write(model), default=set_aside, separators=(",", ":"))
    metadata = {"whyodd": str(format.VERSION), "sha256": _digest(text, arrays)}
    # A header may not pass 100 MB, so the document is stored as an array of bytes.
    arrays["description"] = np.frombuffer(text.encode(), np.uint8)
    with atomic_path(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(arrays, metadata))


def load_model(path: str | os.PathLike[str]) -> Model:
    version, text, arrays = _read(Path(path))

    def put_back(part: dict[str, Any]) -> Any:
        return arrays[part["$array"]] if part.keys() == {"$array"} else part

    try:
        document = json.loads(text, object_hook=put_back)
        if version == 1:
            document = migration.from_format_1(document, arrays)
        return format.read(document, Model)
    except format.UnknownPart as error:
        raise _newer(path, f"a part, {error}, that this whyodd does not know") from error
    except (IndexError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path) from error


def _read(path: Path) -> tuple[int, str, Arrays]:
    if not path.is_file():
        raise FileError(f"There is no model file {path}. Check the path, or make one with fit.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            version = int(metadata["whyodd"])
            names = file.keys() if version <= format.VERSION else []
            arrays = {name: file.get_tensor(name) for name in names}
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error}. Check its permissions.") from error
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path) from error
    if version > format.VERSION:
        raise _newer(path, f"model format {version}, and this whyodd reads up to {format.VERSION}")
    text = metadata.get("description", "")  # where formats 1 and 2 kept it
    if "description" in arrays:
        text = arrays.pop("description").tobytes().decode(errors="replace")
    if metadata.get("sha256") != _digest(text, arrays):
        raise _damaged(path)
    return version, text, arrays


def _newer(path: str | os.PathLike[str], what: str) -> FileError:
    return FileError(f"{path} has {what}. Upgrade to a newer whyodd.")


def _damaged(path: str | os.PathLike[str]) -> FileError:
    return FileError(f"{path} is damaged, or is not a whyodd model. Copy it again, or fit anew.")


def _digest(text: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
