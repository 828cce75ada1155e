"""One verdict with the recording that it is about, as it is printed and recorded."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal, Self

if TYPE_CHECKING:
    from sfd_core.decision.verdict import Diagnosis
    from sfd_core.diagnoser import Diagnoser

type Origin = Literal["dataset", "diagnose", "serve"]
"""Who asked for a verdict: the asset `diagnoses`, `sfd diagnose` or `sfd serve`."""


@dataclass(frozen=True)
class Entry:
    """A row of the record. Those of format 1 end with `deviation`, and of 2 with `origin`."""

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
    checks: list[dict[str, Any]] = field(default_factory=list)
    limits: dict[str, Any] | None = None
    """The fixed limits that applied, as in dataset.toml; None if that is not on record."""

    @classmethod
    def of(cls, diagnosis: Diagnosis, model: Diagnoser, **about: Any) -> Self:
        """A verdict that was given just now. `about` has the fields that a diagnosis lacks."""
        found = asdict(diagnosis)
        del found["speed_source"], found["reasons"]
        found |= {"faults": "+".join(diagnosis.faults), "measured_rpm": found.pop("rpm")}
        limits = model.limits.table() if model.limits else {}
        return cls(**found, **about, model_id=model.model_id, limits=limits, time=datetime.now(UTC))

    def repeats(self, earlier: Entry | None) -> bool:
        """Whether it says what an earlier one does, under the same limits."""
        names = "verdict", "faults", "levels"
        return (
            earlier is not None
            and all(getattr(self, name) == getattr(earlier, name) for name in names)
            and self.limits == (earlier.limits or {})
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
    """A verdict as one table row, with a column for each probability, level and check."""
    cells: dict[str, Any] = row | {"findings": findings_text(row["findings"])}
    cells |= {f"p({fault})": p for fault, p in cells.pop("probabilities").items()}
    cells |= {f"condition({name})": text for name, text in cells.pop("conditions", {}).items()}
    for each in cells.pop("levels"):
        cells |= {f"{key}({each['channel']})": v for key, v in each.items() if key != "channel"}
    for each in cells.pop("checks"):
        cells |= {f"{key}({each['name']})": each[key] for key in ("value", "limit")}
    return {key: cell for key, cell in cells.items() if key not in ("reasons", "limits")}
