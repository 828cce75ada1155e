"""The small JSON files of the home. Each carries its format's version and is replaced whole."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sfd_core.errors import SfdError
from sfd_core.storage.files import write_atomically

FORMAT = 1


def read_document(path: Path) -> dict[str, Any]:
    """The content of `path`; empty if there is no such file."""
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise SfdError(f"{path} is damaged ({error}). Restore it from a backup.") from error
    if content.pop("format", None) != FORMAT:
        raise SfdError(f"{path} was written by another version of sfd; use that version.")
    return content


def write_document(path: Path, content: Mapping[str, Any]) -> None:
    with write_atomically(path) as draft:
        draft.write_text(json.dumps({"format": FORMAT, **content}, indent=1), encoding="utf-8")
