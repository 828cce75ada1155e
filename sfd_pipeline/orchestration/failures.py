"""Failures that a user can mend, shown by their message."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from sfd_pipeline.errors import user_message


@contextmanager
def plain_failures() -> Iterator[None]:
    """Without this, Dagster heads the failure with its own words and buries the cause."""
    try:
        yield
    except Exception as error:
        if message := user_message(error):
            raise dg.Failure(message) from error
        raise
