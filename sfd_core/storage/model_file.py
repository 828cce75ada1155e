"""The model file: a NumPy archive of plain arrays, one of which is a JSON header. No pickle."""

import hashlib
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from sfd_core.errors import ForeignModelError, ModelError, SettingsError
from sfd_core.storage import format1, format2
from sfd_core.storage.codec import Arrays, decode, encode
from sfd_core.storage.files import write_atomically

FORMAT = 3
MAX_BYTES = 2**30
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError)
"""What building or running a model raises when its file holds the wrong things."""


def identify(model: Any) -> str:
    """A digest of the model's content."""
    return _digest(_pack(model))


def write(path: str | Path, model: Any, model_id: str) -> None:
    members = _pack(model, id=model_id)
    with write_atomically(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **members)


def read(path: str | Path) -> tuple[Any, str]:
    """The model in a file of any released format, and its id."""
    try:
        members = _members(path)
        header = json.loads(members["header"].tobytes())
        version = int(header["format"])
        if version > FORMAT:
            raise SettingsError(f"it has format {version}; upgrade sfd to open it")
        tree = format1.model(header["model"], members) if version == 1 else header["model"]
        tree = format2.model(tree, members) if version <= 2 else tree
        return decode(tree, members), str(header.get("id") or _digest(members))  # formats 1 and 2
    except OSError as error:
        raise ModelError(f"{path}: the model cannot be read ({error.strerror})") from None
    except SettingsError as error:
        raise ForeignModelError(f"{path}: this sfd cannot use the model: {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, *MALFORMED):
        raise ModelError(f"{path}: this is no sfd model file, or it is damaged") from None


def _members(path: str | Path) -> Arrays:
    with zipfile.ZipFile(path) as listing:
        if sum(member.file_size for member in listing.infolist()) > MAX_BYTES:
            raise ValueError("it is too large")
    with np.load(path, allow_pickle=False) as archive:
        return dict(archive)


def _pack(model: Any, **entries: str) -> Arrays:
    arrays: Arrays = {}
    header = json.dumps({"format": FORMAT, **entries, "model": encode(model, arrays)})
    return {"header": np.frombuffer(header.encode(), np.uint8), **arrays}


def _digest(members: Arrays) -> str:
    digest = hashlib.sha256()
    for name in sorted(members):
        digest.update(members[name].tobytes())
    return digest.hexdigest()[:16]
