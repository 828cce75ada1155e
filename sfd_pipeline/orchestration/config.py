"""What a training may be told, as Dagster's launchpad shows it."""

from typing import Any

import dagster as dg

from sfd_core.errors import SettingsError
from sfd_core.settings import PRESETS
from sfd_pipeline.store.options import settings_from

AS_CHAMPION = "champion"


def _number(description: str) -> dg.Field:
    """The launchpad hides a field whose default is None, so the default is a word."""
    about = f"{description} `{AS_CHAMPION}` keeps the champion's."
    return dg.Field(dg.Any, default_value=AS_CHAMPION, description=about)


def _optional(kind: Any, description: str) -> dg.Field:
    return dg.Field(dg.Noneable(kind), default_value=None, description=description)


TRAINING_CONFIG = {
    "preset": dg.Field(
        dg.Enum("Preset", [dg.EnumValue(name) for name in (AS_CHAMPION, *PRESETS)]),
        default_value=AS_CHAMPION,
        description=f"One of {', '.join(PRESETS)}; or {AS_CHAMPION}, which keeps the champion's.",
    ),
    "test_size": _number("The share of units held out; 0 for none."),
    "seed": _number("Seeds the split and the models."),
    "false_reject_budget": _number("The share of good units that may be rejected."),
    "families": _optional([str], "The feature families."),
    "n_hidden": _optional(int, "Hidden nodes before pruning."),
    "wavelets": _optional([str], "The wavelets to search, such as db4."),
    "levels": _optional([int], "The decomposition levels to search."),
    "default_options": dg.Field(
        bool, default_value=False, description="Start from the defaults, not from the champion's."
    ),
}


def checked_config(config: dict[str, Any]) -> dict[str, Any]:
    """The options that were given. Dagster calls this at launch, so a bad one starts no run."""
    given = {key: value for key, value in config.items() if value not in (None, AS_CHAMPION)}
    default_options = given.pop("default_options")
    try:
        for name in given.keys() & {"test_size", "seed", "false_reject_budget"}:
            if type(given[name]) not in (int, float):
                raise SettingsError(f"{name} is a number or `{AS_CHAMPION}`, not {given[name]!r}")
        settings_from(given)
    except SettingsError as error:
        raise dg.DagsterInvalidConfigError(f"Invalid options: {error}", [], config) from None
    return {"given": given, "default_options": default_options}
