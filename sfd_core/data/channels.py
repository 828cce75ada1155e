"""Which channels of a file are the vibration and the tachometer that a model was trained on."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sfd_core.data.decoding import squash
from sfd_core.data.setup import SETUP_FILE, Setup
from sfd_core.data.signal.units import split_unit
from sfd_core.errors import ChannelError, DatasetError
from sfd_core.storage.codec import stored

# Names that acquisition software makes up: they tell a channel's place, not what it measures.
_GENERIC = re.compile(r"(ch|chan|channel|col|column|untitled|voltage|signal|.*ai(?=\d))?\d*")


@stored("channels")
@dataclass(frozen=True)
class ChannelLayout:
    """The training files' channels ("" for an unnamed one), and the places of those in use."""

    names: tuple[str, ...]
    vibration: tuple[int, ...]
    tacho: int | None = None
    chosen: bool = False  # dataset.toml picks the channels, so others may come and go
    strict: bool = True  # a file whose channels have other names is from other sensors

    @classmethod
    def of(cls, setup: Setup, files: Iterable[tuple[str, ...]]) -> ChannelLayout:
        """The usual layout, given each file's channel names."""
        counts = Counter(files)
        usable = [names for names in counts if _resolve(setup, names)]
        if not usable:
            wanted = [*setup.channels, *([setup.tacho.channel] if setup.tacho else [])]
            raise DatasetError(
                f"{SETUP_FILE} asks for the channels {wanted}, beside at least one of vibration, "
                f"but the recordings have {_describe(counts.most_common(1)[0][0])}"
            )
        widths = Counter[int]()
        for names in usable:
            widths[len(names)] += counts[names]
        usual = max(usable, key=lambda n: (widths[len(n)], len(n), bool(_keys(n)), counts[n], n))
        named = {names: n for names, n in counts.items() if _meaningful(names)}
        alike = sum(n for names, n in named.items() if set(_keys(names)) & set(_keys(usual)))
        by_position = any(isinstance(channel, int) for channel in setup.channels)
        strict = not by_position and alike >= max(0.9 * sum(named.values()), counts.total() / 2)
        vibration, tacho = _resolve(setup, usual) or ((), None)
        return cls(usual, vibration, tacho, bool(setup.channels), strict)

    def among_vibration(self, channel: int | str) -> int | None:
        """Which of the vibration channels dataset.toml means by this name or position."""
        with suppress(ValueError):
            return self.vibration.index(_place(channel, self.names))
        return None

    def pick(self, names: Sequence[str]) -> tuple[list[int], int | None]:
        """The places of the vibration channels and the tachometer in a file with these names."""
        ours, theirs = _keys(self.names), _keys(names)
        if ours and all(ours[at] in theirs for at in self.vibration):
            place = {at: theirs.index(key) for at, key in enumerate(ours) if key in theirs}
            return [place[at] for at in self.vibration], None if self.tacho is None else place.get(
                self.tacho
            )
        overlap = set(ours) & set(theirs)
        foreign = self.strict and len(names) > 1 and _meaningful(names) and _meaningful(self.names)
        if not (overlap or foreign):
            if len(names) == len(self.names):
                return list(self.vibration), self.tacho
            if self.tacho is not None and len(names) == len(self.vibration) == len(self.names) - 1:
                return [at - (at > self.tacho) for at in self.vibration], None
            if self.chosen and max(self.vibration) < len(names):
                present = self.tacho is not None and self.tacho < len(names)
                return list(self.vibration), self.tacho if present else None
        raise ChannelError(
            f"wrong channels: it has {_describe(names)}, "
            f"but the training files have {_describe(self.names)}"
        )


def channel_title(names: Sequence[str], at: int) -> str:
    return f"channel {at + 1}" + (f" ({names[at]})" if names[at] else "")


def _resolve(setup: Setup, names: Sequence[str]) -> tuple[tuple[int, ...], int | None] | None:
    """The places that dataset.toml means in a file with these names, if it has them all."""
    try:
        tacho = _place(setup.tacho.channel, names) if setup.tacho else None
        places = [_place(channel, names) for channel in setup.channels] or range(len(names))
    except ValueError:
        return None
    vibration = tuple(at for at in places if at != tacho)
    return (vibration, tacho) if vibration else None


def _place(channel: int | str, names: Sequence[str]) -> int:
    """Raises ValueError if there is no such channel."""
    if isinstance(channel, int):
        return range(1, len(names) + 1).index(channel)
    # A column "acc (g)" is read as the channel "acc", but may be asked for in full.
    return [squash(name) for name in names].index(squash(split_unit(channel)[0]) or channel)


def _keys(names: Sequence[str]) -> list[str]:
    """The names made comparable; none unless they tell all the channels apart."""
    keys = [squash(name) for name in names]
    return keys if all(keys) and len(set(keys)) == len(keys) else []


def _meaningful(names: Sequence[str]) -> bool:
    return not all(_GENERIC.fullmatch(key) for key in _keys(names))


def _describe(names: Sequence[str]) -> str:
    count = f"{len(names)} channel{'s' * (len(names) != 1)}"
    return f"{count} ({', '.join(names[:16])})" if any(names) else count
