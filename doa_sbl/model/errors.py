"""The errors that bad input raises."""

from collections.abc import Sequence

from arrays.errors import InputError

__all__ = ["CaptureError", "InputError", "OpenQuestionError"]


class CaptureError(InputError):
    """One capture cannot be used, while others under the same settings may."""


class OpenQuestionError(CaptureError):
    """A capture leaves something open. The field of `Settings` named `setting` settles it, with one of `choices`."""

    def __init__(self, message: str, setting: str = "", choices: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.setting, self.choices = setting, list(choices)
