"""Failures that a user can act on. Each message names the file, the cause and the remedy."""


class BallpassError(Exception):
    exit_status: int


class CheckError(BallpassError):
    """A check ran and failed."""

    exit_status = 1


class InputError(BallpassError):
    """Bad input or usage."""

    exit_status = 2


class ToolError(BallpassError):
    """A tool, board or link failed."""

    exit_status = 3
