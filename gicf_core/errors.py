"""Failures that carry a message for the user instead of a traceback."""


class GicfError(Exception):
    """A failure whose message says all there is to say."""

    exit_status = 1


class InputError(GicfError, ValueError):
    """The user's input or settings are at fault; the message says what to change."""

    exit_status = 2


class CollapsedModelError(GicfError):
    """Training gave a model that does not tell sentences apart."""


class NoRatingsError(InputError):
    """The reviews can be scored, but have too few ratings to train on."""
