"""The errors that bad input causes. Their messages are written for the user."""


class SfdError(ValueError):
    """Bad input; the message names the cause."""


class RecordingError(SfdError):
    """A recording cannot be read, or its measurement cannot be judged."""


class DatasetError(SfdError):
    """A data set's labels, settings or content do not allow the job."""


class ModelError(SfdError):
    """A model cannot be found or opened."""


class ForeignModelError(ModelError):
    """A sound model that needs another version of sfd."""
