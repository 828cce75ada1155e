"""Frozen dataclasses as JSON: each is its class's tag, and its fields by name.

So a class may be renamed or moved, and may gain a field that has a default. Any other change needs
a new format, and a migration like `format2.py`.
"""

import json
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np

type Arrays = dict[str, np.ndarray]

_CLASSES: dict[str, type] = {}
_TAGS: dict[type, str] = {}


def stored[Class: type](tag: str) -> Callable[[Class], Class]:
    """Let a dataclass be part of a stored file, under this tag."""

    def register(cls: Class) -> Class:
        _CLASSES[tag], _TAGS[cls] = cls, tag
        return cls

    return register


def encode(value: Any, arrays: Arrays | None = None) -> Any:
    """A tree of plain values. Arrays are moved to `arrays`, and the tree holds their names."""
    if isinstance(value, np.ndarray):
        assert arrays is not None, "this file has no room for arrays"
        arrays[name := str(len(arrays))] = value
        return {"$array": name}
    if isinstance(value, dict):
        return {"$dict": encode(tuple(value.items()), arrays)}
    if isinstance(value, tuple | list):
        return [encode(each, arrays) for each in value]
    if tag := _TAGS.get(type(value)):
        return {tag: {f.name: encode(getattr(value, f.name), arrays) for f in fields(value)}}
    return value.item() if isinstance(value, np.generic) else value


def decode(tree: Any, arrays: Arrays | None = None) -> Any:
    """The inverse of `encode`. Only classes marked as `stored` are ever built."""
    if isinstance(tree, list):
        return tuple(decode(each, arrays) for each in tree)
    if not isinstance(tree, dict):
        return tree
    ((tag, content),) = tree.items()
    if tag == "$array":
        return (arrays or {})[content]
    if tag == "$dict":
        return dict(decode(content, arrays))
    return _CLASSES[tag](**{name: decode(value, arrays) for name, value in content.items()})


def to_json(value: Any) -> str:
    return json.dumps(encode(value))
