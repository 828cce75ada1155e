"""The errors that bad input causes. Their messages are written for the user."""


class SfdError(ValueError):
    """Bad input; the message names the cause. Every other error of the library derives from it.

    Examples
    --------
    >>> from sfd_core import SfdError, preset
    >>> try:
    ...     preset("best")
    ... except SfdError as error:
    ...     print(error)
    there is no preset 'best': choose auto, psbelm, hmlc
    """


class RecordingError(SfdError):
    """A recording cannot be read, or its measurement cannot be judged."""

    fix = "It is left out until it is mended or recorded again."
    """What `sfd check` advises."""


class MissingFileError(RecordingError):
    fix = "Restore the file, or correct or remove its line in the label sheet."


class ChannelError(RecordingError):
    """A channel is missing, defective or of the wrong kind."""

    fix = (
        f"{RecordingError.fix} `channels` and [tacho] in dataset.toml say which channels are "
        "vibration."
    )


class DatasetError(SfdError):
    """A data set's labels, settings or content do not allow the job."""


class SettingsError(SfdError):
    """A training setting has a value that this version of sfd does not accept."""


class ModelError(SfdError):
    """A model cannot be found or opened."""


class ForeignModelError(ModelError):
    """A sound model that needs another version of sfd."""
