"""What named values beside the samples say: the sample rate, and what the x axis measures."""

import re
from collections.abc import Iterable, Mapping

from sfd_core.data.decoding import parse_rate, squash
from sfd_core.data.recording import same_rate
from sfd_core.data.setup import Setup
from sfd_core.data.signal.units import seconds_in, split_unit
from sfd_core.errors import RecordingError

SPECTRUM = "it holds a spectrum, not a time signal"
SLOWEST, FASTEST = 100, 1e7  # Hz; no vibration is recorded outside these rates

_RATE_IN_WORDS = r".*(abtast(rate|frequenz)|(sampl?(e|ing)?|scan)(rate|freq(uency)?))"
_STEP_IN_WORDS = r".*(timestep|sampl(e|ing)(interval|period))"
_RATE_NAME = re.compile(
    rf"{_RATE_IN_WORDS}|fs|sr|srate|sfreq|fsamp(le)?|odr|sps|samplesper(s|sec|second)"
    r"|.*(data|acq|acquisition|output|record(ing)?|log(ging)?|measur(ing|ement))(rate|frequency)"
)
_STEP_NAME = re.compile(
    rf"{_STEP_IN_WORDS}|dt|dx|delta(t|x|time)|sampl(e|ing)time|(t|time)?interval"
    r"|(wf|x|t|time)?incr(ement)?|(x|t|time|h|horizontal)(step|delta|resolution)"
)
_AXIS_NAME = re.compile(
    r"(wf)?(x|h|horizontal|abscissa)(axis|values)?(quantity)?"
    r"(units?|label|dimension|name)?(string|label)?|domain"
)
_SPECTRAL = re.compile(r"(?i)\W*(k?hz|hertz|cpm|orders?|freq\w*)\b.*")


def rate_of_step(step: float) -> float | None:
    return float(f"{1 / step:.12g}") if 0 < step < float("inf") else None


def plausible(rate: float) -> bool:
    return SLOWEST <= rate <= FASTEST


def in_words(name: str) -> bool:
    """Whether a name spells out that it is the sample rate. `fs` may be a shaft's frequency."""
    return bool(re.match(f"{_RATE_IN_WORDS}|{_STEP_IN_WORDS}", squash(name)))


def named_rates(entries: Iterable[tuple[str, object]], time_unit: str = "") -> dict[str, float]:
    """The rates, by name, among values such as ("fs", 12000) or ("dt (ms)", "0,1")."""
    rates: dict[str, float] = {}
    for heading, value in entries:
        if rate := _rate(heading, value, time_unit):
            # A name may come once for each channel, and then must not hide a second rate.
            rates[heading if rates.get(heading, rate) == rate else f"{heading} ({rate:g})"] = rate
    return rates


def _rate(heading: str, value: object, time_unit: str) -> float | None:
    name, unit = split_unit(heading)
    if squash(name).endswith("hz"):
        name, unit = squash(name)[:-2], "hz"
    name = squash(name)
    if not (_RATE_NAME.fullmatch(name) or _STEP_NAME.fullmatch(name) or name == "rate"):
        return None
    match = re.fullmatch(r"(.*?\d) ?([^\W\d]*(?:/s)?)", str(value).strip().lower()[:40])
    if not match:
        return None
    number, unit = match[1], match[2] or unit.lower()
    if name == "rate" and not unit:  # some data sets keep the shaft speed under that name
        return None
    try:
        if _STEP_NAME.fullmatch(name):
            seconds = seconds_in(unit or time_unit or "s") or 0
            return rate_of_step(float(number.replace(",", ".")) * seconds)
        number = number if isinstance(value, str) else f"{float(number):e}"
        return parse_rate(number + re.sub(r"hz|sa?/s|sps|samples.*", "", unit))
    except ValueError:
        return None


def axis_unit(entries: Iterable[tuple[str, object]]) -> str:
    """The unit of time that values such as ("X units", "ms") give. Refuses an axis in Hz."""
    labels = [str(value) for name, value in entries if _AXIS_NAME.fullmatch(squash(name))]
    if any(map(_SPECTRAL.fullmatch, labels)):
        raise RecordingError(SPECTRUM)
    units = (split_unit(label)[1] or label for label in labels)
    return next(filter(seconds_in, units), "")


def one_rate(rates: set[float], declared: float | None) -> float | None:
    """The rate that all of a file's statements agree on, or that the declared one picks."""
    if not rates or same_rate(min(rates), max(rates)):
        return max(rates, default=None)
    if declared and any(same_rate(rate, declared) for rate in rates):
        return declared
    listed = " and ".join(f"{rate:g}" for rate in sorted(rates)[:5])
    raise RecordingError(
        f"it states several sample rates, {listed} Hz; put the signal's own in dataset.toml, as "
        f"in `sample_rate = {max(rates):g}`"
    )


def inferred_rate(named: Mapping[str, float], setup: Setup) -> float | None:
    """The rate that mere names suggest. It never overrides a declared one."""
    likely = {
        name: rate
        for name, rate in named.items()
        if plausible(rate) and not is_among(name, setup.ignore_columns)
    }
    rate, declared = one_rate(set(likely.values()), setup.sample_rate), setup.sample_rate
    if rate and declared and not same_rate(rate, declared):
        names = ", ".join(f'"{name}"' for name in likely)
        raise RecordingError(
            f"{names} suggests a sample rate of {rate:g} Hz, but {declared:g} Hz is declared; if "
            f"that means something else, put `ignore_columns = [{names}]` in dataset.toml, else "
            "correct the declared rate"
        )
    return rate


def is_among(name: str, wanted: Iterable[object]) -> bool:
    """Whether dataset.toml lists this name, with or without its unit."""
    keys = {squash(split_unit(each)[0]) for each in wanted if isinstance(each, str)}
    return bool(name) and squash(split_unit(name)[0]) in keys
