"""National Instruments' TDMS. The channels of one group are a recording."""

import logging
import struct
from datetime import UTC
from pathlib import Path
from typing import Any, BinaryIO

from nptdms import TdmsChannel, TdmsFile
from nptdms.log import log_manager
from nptdms.scaling import get_scaling

from sfd_core.data.readers.assembly import assemble
from sfd_core.data.readers.column import Column, as_datetime
from sfd_core.data.readers.contents import Contents, check_size, shortfall
from sfd_core.data.readers.stated import axis_unit, named_rates
from sfd_core.data.readers.variables import choose, named
from sfd_core.data.setup import Setup
from sfd_core.errors import RecordingError

_LEAD_IN = 28
_MAX_SCALES = 100
_BIG_ENDIAN = 1 << 6

log_manager.set_level(logging.ERROR)  # what npTDMS only warns of is raised here


def read(path: Path, setup: Setup) -> Contents:
    # Given a path, npTDMS would trust an index file that may be older than the data.
    with path.open("rb") as stream:
        _check_whole(stream)
        file = TdmsFile.open(stream)
        if file.file_status.channel_statuses:
            raise RecordingError("the file is truncated or damaged: its last segment is incomplete")
        channels = _signal(file, setup, path)
        check_size(len(channels), max(map(len, channels)))
        above = [file[channels[0].group_name].properties, file.properties]
        rates: set[float] = set()
        named: dict[str, float] = {}
        for channel in channels:
            _check_scaling(channel, [channel.properties, *above])
            stated = named_rates(channel.properties.items(), axis_unit(channel.properties.items()))
            if (rate := stated.pop("wf_increment", 1)) != 1:  # LabVIEW's default, without timing
                rates.add(rate)
            named |= stated
        if len(rates) > 1 and max(rates) > 1.01 * min(rates):
            raise RecordingError("its channels differ in sample rate")
        named = named or named_rates(entry for owner in above for entry in owner.items())
        columns = (
            Column.headed(channel[:], channel.name, str(channel.properties.get("unit_string", "")))
            for channel in channels
        )
        contents = assemble(columns, setup, rates, named)
    stamps = (channels[0].properties.get("wf_start_time"), file.properties.get("datetime"))
    time = next(filter(None, map(as_datetime, stamps)), contents.time)
    return contents._replace(time=time and time.replace(tzinfo=UTC))


def _check_scaling(channel: TdmsChannel, owners: list[dict[str, Any]]) -> None:
    """npTDMS returns raw counts where it does not know a scale."""
    for properties in owners:
        kinds = [str(value) for key, value in properties.items() if key.endswith("]_Scale_Type")]
        if properties.get("NI_Scaling_Status") == "scaled" or get_scaling(properties, {}, {}):
            return
        if kinds and properties.get("NI_Number_Of_Scales") != 0:
            raise RecordingError(
                f"channel {channel.name} holds raw counts with a scale that cannot be applied "
                f"({', '.join(kinds)}); save it with scaled values"
            )


def _signal(file: TdmsFile, setup: Setup, path: Path) -> list[TdmsChannel]:
    """A group's channels, or those that `variable` lists as "group/channel"."""
    for group in file.groups():
        for owner in (file, group, *group.channels()):
            if owner.properties.get("NI_Number_Of_Scales", 0) > _MAX_SCALES:
                raise ValueError("a channel's scaling is damaged")  # npTDMS would loop for hours
    channels = {
        f"{group.name}/{channel.name}": channel
        for group in file.groups()
        for channel in group.channels()
        if len(channel) > 1 and channel.dtype.kind in "iufcM"
    }
    sizes = {name: len(channel) for name, channel in channels.items()}
    groups = dict[str, int]()
    for channel in channels.values():
        groups[channel.group_name] = max(groups.get(channel.group_name, 0), len(channel))
    if setup.variable and all(
        named(channels, n, path) and not named(groups, n, path) for n in setup.variable
    ):
        return [channels[name] for name in choose(sizes, setup, path, "channel")]
    chosen = choose(groups, setup, path, "group")
    members = {name: c for name, c in channels.items() if c.group_name in chosen}
    if len({len(channel) for channel in members.values()}) > 1:
        choose({name: sizes[name] for name in members}, Setup(), path, "unequally long channel")
    return list(members.values())


def _check_whole(stream: BinaryIO) -> None:
    """npTDMS silently drops a segment that is cut within its header."""
    size, end = stream.seek(0, 2), 0
    while end < size:
        stream.seek(end)
        lead_in = stream.read(_LEAD_IN).ljust(_LEAD_IN, b"\0")
        if not b"TDSm".startswith(lead_in[:4].rstrip(b"\0") or b"?"):
            raise ValueError(f"no segment starts at byte {end:,}")
        order = ">" if lead_in[4] & _BIG_ENDIAN else "<"
        end += _LEAD_IN + struct.unpack_from(f"{order}Q", lead_in, 12)[0]
    if end >= 2**64:
        raise RecordingError("the file is truncated: its last segment was never finished")
    if missing := shortfall(size, end, "bytes"):
        raise RecordingError(missing)
    stream.seek(0)
