"""[limits] of dataset.toml: fixed levels, which are the user's policy and no part of a model."""

from dataclasses import asdict
from typing import Any, Self

from pydantic.dataclasses import dataclass

from sfd_core.data.machine_keys import A_CHANNEL, NO_OTHER_KEYS, Count, Name, Positive, key
from sfd_core.storage.codec import stored

OVERALL = {"rms": "RMS", "peak": "peak", "velocity_rms": "velocity RMS"}
"""The keys of the overall levels, and their names in a sentence."""


@stored("limit")
@dataclass(frozen=True, config=NO_OTHER_KEYS)
class Limit:
    """A unit above `alarm` does not pass; one above `warning` gets a remark."""

    warning: Positive | None = key(None, "a positive number")
    alarm: Positive | None = key(None, "a positive number")
    channel: Count | Name | None = key(None, A_CHANNEL)
    """Without it, the limit holds on every channel."""

    def __post_init__(self) -> None:
        if self.warning and self.alarm and self.warning > self.alarm:
            raise ValueError("its warning limit lies above its alarm limit")


@stored("limits")
@dataclass(frozen=True, config=NO_OTHER_KEYS)
class Limits:
    """`velocity_rms` is in mm/s, and all others are in the signal's unit."""

    rms: Limit | None = None
    peak: Limit | None = None
    velocity_rms: Limit | None = None
    orders: tuple[tuple[str, Limit], ...] = ()
    """On the RMS of a named order, or of a mesh such as "stage1.mesh"."""

    @classmethod
    def of(cls, table: dict[str, Any]) -> Self:
        """From a table as in dataset.toml, whose values may be `Limit`s already."""
        orders = tuple((name, limit) for name, limit in table.items() if name not in OVERALL)
        return cls(table.get("rms"), table.get("peak"), table.get("velocity_rms"), orders)

    def by_name(self) -> dict[str, Limit]:
        overall = {name: limit for name in OVERALL if (limit := getattr(self, name))}
        return overall | dict(self.orders)

    def table(self) -> dict[str, dict[str, Any]]:
        """The inverse of `of`, in plain values."""
        return {
            name: {k: v for k, v in asdict(limit).items() if v or k != "channel"}
            for name, limit in self.by_name().items()
        }
