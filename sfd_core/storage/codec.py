"""Frozen dataclasses as JSON, in a form that survives renaming.

An object is stored as its class's tag and the list of its field values. So classes and fields may
be renamed or moved freely. What must stay is the tag and the order of the fields: add a new field
last, with a default.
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
        return {tag: [encode(getattr(value, field.name), arrays) for field in fields(value)]}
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
    values = decode(content, arrays)
    return dict(values) if tag == "$dict" else _CLASSES[tag](*values)


def to_json(value: Any) -> str:
    return json.dumps(encode(value))
