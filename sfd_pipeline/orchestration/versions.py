"""The code version of the assets. Dagster marks those that another version made as out of date."""

from sfd_core import __version__
from sfd_core.features import table
from sfd_core.storage import model_file

CODE_VERSION = f"{__version__}-features{table.FORMAT}-model{model_file.FORMAT}"


def judged_by(champion: str | None, limits: str) -> str | None:
    """What a verdict depends on besides its recording: any champion, its limits, and this code."""
    return champion and f"{champion} {limits} {CODE_VERSION}"
