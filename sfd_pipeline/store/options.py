"""A training's options: a preset, and those of its settings that the user has changed."""

from typing import Any

from sfd_core.settings import Settings, preset

DEFAULT_OPTIONS: dict[str, Any] = {"preset": "auto", "seed": 0}


def settings_from(options: dict[str, Any]) -> Settings:
    fields: dict[str, Any] = {
        key: tuple(v) if isinstance(v, list) else v for key, v in options.items()
    }
    return preset(fields.pop("preset", "auto"), **fields)


def options_of(settings: Settings) -> dict[str, Any]:
    """The options of `sfd run` that lead to these settings, as nearly as they can."""
    options = {"preset": settings.name, "seed": settings.seed}
    if settings.split.test != preset(settings.name).split.test:
        options["test_size"] = settings.split.test
    if settings.false_reject_budget:
        options["false_reject_budget"] = settings.false_reject_budget
    return options


def follow(champion: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The champion's options with the `given` changes. Another preset keeps only the seed."""
    same_preset = given.get("preset", champion["preset"]) == champion["preset"]
    return DEFAULT_OPTIONS | (champion if same_preset else {"seed": champion["seed"]}) | given


def describe(options: dict[str, Any]) -> str:
    """Such as `preset auto, seed 0, false-reject budget 0.05`."""
    words = {"test_size": "test size", "false_reject_budget": "false-reject budget"}
    return ", ".join(f"{words.get(name, name)} {value}" for name, value in options.items())
