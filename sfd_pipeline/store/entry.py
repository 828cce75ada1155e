"""One verdict with the recording that it is about, as it is printed and recorded."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal, Self

if TYPE_CHECKING:
    from sfd_core.decision.verdict import Diagnosis

type Origin = Literal["dataset", "diagnose", "serve"]
"""Who asked for a verdict: the asset `diagnoses`, `sfd diagnose` or `sfd serve`."""


@dataclass(frozen=True)
class Entry:
    """A row of the record. Those of format 1 end with `deviation`."""

    file: str
    sha256: str
    unit: str
    rpm: float | None
    """As it was stated, like `sample_rate`."""
    sample_rate: float | None
    model_id: str
    time: datetime
    """When it was judged."""
    verdict: str
    faults: str
    """Joined by +."""
    reason: str
    deviation: float | None
    severity: float | None = None
    findings: list[dict[str, Any]] = field(default_factory=list)
    levels: list[dict[str, Any]] = field(default_factory=list)
    probabilities: dict[str, float] = field(default_factory=dict)
    measured_rpm: float | None = None
    recorded: str = ""
    """When it was recorded, if that is known, in ISO 8601."""
    conditions: dict[str, str] = field(default_factory=dict)
    origin: Origin = "dataset"

    @classmethod
    def of(cls, diagnosis: Diagnosis, **about: Any) -> Self:
        """A verdict that was given just now. `about` has the fields that a diagnosis lacks."""
        found = asdict(diagnosis)
        del found["speed_source"]
        found |= {"faults": "+".join(diagnosis.faults), "measured_rpm": found.pop("rpm")}
        return cls(**found, **about, time=datetime.now(UTC))

    def repeats(self, earlier: Entry | None) -> bool:
        """Whether it gives the verdict, the faults and the levels of an earlier one."""
        return earlier is not None and all(
            getattr(self, name) == getattr(earlier, name)
            for name in ("verdict", "faults", "levels")
        )

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"time": f"{self.time:%Y-%m-%dT%H:%M:%SZ}"}


def findings_text(findings: list[dict[str, Any]]) -> str:
    """Such as `input.outer 14.2 dB, stage1.wear 6.0 dB`."""
    return ", ".join(f"{each['part']} {each['severity']:.1f} dB" for each in findings)


def levels_text(levels: list[dict[str, Any]]) -> str:
    """Such as `acc: RMS 0.52 g, peak 2.1 g, velocity RMS 1.3 mm/s`."""

    def channel(each: dict[str, Any]) -> str:
        unit = each["signal_unit"]
        parts = [f"RMS {each['rms']:.3g} {unit}", f"peak {each['peak']:.3g} {unit}"]
        if each["velocity_rms"] is not None:
            parts.append(f"velocity RMS {each['velocity_rms']:.3g} mm/s")
        return f"{each['channel']}: {', '.join(map(str.strip, parts))}"

    return "; ".join(map(channel, levels))


def flat(row: dict[str, Any]) -> dict[str, Any]:
    """A verdict as the cells of one table row, with a column for each probability and level."""
    cells: dict[str, Any] = row | {"findings": findings_text(row["findings"])}
    cells |= {f"p({fault})": p for fault, p in cells.pop("probabilities").items()}
    cells |= {f"condition({name})": text for name, text in cells.pop("conditions", {}).items()}
    for each in cells.pop("levels"):
        cells |= {f"{key}({each['channel']})": v for key, v in each.items() if key != "channel"}
    return cells
