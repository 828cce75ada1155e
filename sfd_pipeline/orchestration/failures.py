"""Failures that a user can mend, shown by their message alone."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from sfd_pipeline.errors import user_message


@contextmanager
def plain_failures() -> Iterator[None]:
    """Without this, Dagster heads the failure with its own words and buries the cause.

    Dagster has no way to record a failure without its stack trace, so Python's traces are turned
    off. They come back with the next fault in the program, or when `traces_restored` ends.
    """
    try:
        yield
    except Exception as error:
        if message := user_message(error):
            sys.tracebacklimit = 0
            raise dg.Failure(message) from None
        sys.tracebacklimit = None
        raise


@contextmanager
def traces_restored() -> Iterator[None]:
    """Encloses a run whose steps use `plain_failures`. Of nested blocks, the outermost restores."""
    outermost = not hasattr(sys, "tracebacklimit")
    vars(sys).setdefault("tracebacklimit", None)
    try:
        yield
    finally:
        if outermost:
            del sys.tracebacklimit
