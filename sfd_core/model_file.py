"""The model file: a NumPy archive of plain arrays, one of which is a JSON header. No pickle."""

import hashlib
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from sfd_core.data.files import write_atomically
from sfd_core.errors import ForeignModelError, ModelError

FORMAT = 1
MAX_BYTES = 2**30
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, EOFError, MemoryError, RuntimeError)


def pack(model: dict[str, Any]) -> dict[str, np.ndarray]:
    """The archive's members for a tree of plain values and arrays."""
    members: dict[str, np.ndarray] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        members[name := str(len(members))] = value
        return {"$array": name}

    header = json.dumps({"format": FORMAT, "model": model}, default=set_aside)
    return {"header": np.frombuffer(header.encode(), np.uint8), **members}


def identify(members: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name in sorted(members):
        digest.update(members[name].tobytes())
    return digest.hexdigest()[:16]


def write(path: str | Path, members: dict[str, np.ndarray]) -> None:
    with write_atomically(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **members)


def read(path: str | Path) -> tuple[dict[str, Any], str]:
    """The tree that was packed, and the model's id."""
    try:
        with zipfile.ZipFile(path) as listing:
            if sum(member.file_size for member in listing.infolist()) > MAX_BYTES:
                raise ValueError("it is too large")
        with np.load(path, allow_pickle=False) as archive:
            members = dict(archive)
        header = json.loads(
            members["header"].tobytes(),
            object_hook=lambda node: members[node["$array"]] if "$array" in node else node,
        )
        version, model = int(header["format"]), header["model"]
    except OSError as error:
        raise ModelError(f"{path}: the model cannot be read ({error.strerror})") from None
    except (zipfile.BadZipFile, zlib.error, *_MALFORMED):
        raise ModelError(f"{path}: this is no sfd model file, or it is damaged") from None
    if version > FORMAT:
        raise ForeignModelError(f"{path}: the model has format {version}; upgrade sfd to open it")
    return model, identify(members)
