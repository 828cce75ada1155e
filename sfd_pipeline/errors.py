"""Telling the failures that a user can mend from faults in the program."""

import re
import sqlite3

from sfd_core.errors import SfdError

_NOT_IN_LIGHT_INSTALL = ("dagster", "mlflow", "sklearn")


def user_message(error: BaseException | None) -> str | None:
    """A message for `error` if bad input or the surroundings caused it, however it was wrapped."""
    message, chain = None, []
    while error and error not in chain:  # a chain of causes can be a circle
        chain.append(error)
        library = type(error).__module__.partition(".")[0]  # named, so as not to import them
        if isinstance(error, SfdError):
            return str(error)
        if library == "mlflow" and re.search("failed with (timeout )?exception", str(error)):
            return "The MLflow server does not answer. Check MLFLOW_TRACKING_URI and the server."
        if isinstance(error, sqlite3.Error):
            return f"A database of the home cannot be used: {error}. Is its disk full or read-only?"
        if isinstance(error, ModuleNotFoundError) and error.name in _NOT_IN_LIGHT_INSTALL:
            return (
                f"This needs {error.name}, which the light install leaves out. Judge with an "
                "exported model (--model FILE), or install all of sfd."
            )
        if library == "psycopg2":
            return f"PostgreSQL cannot be used: {str(error).strip()}"
        if isinstance(error, OSError):
            place = f"{error.filename}: " if error.filename else ""
            message = place + (error.strerror or str(error))
        elif library == "mlflow":
            message = message or f"MLflow: {error}"
        error = error.__cause__ or error.__context__
    return message
