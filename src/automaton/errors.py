"""The exceptions that cross layers."""

import errno


class AutomatonError(Exception):
    """Something that the user must fix: what is wrong, and what mends it."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}\n{self.remedy}"

    @classmethod
    def of(cls, error: "AutomatonError | OSError") -> "AutomatonError":
        """A full disk or a forbidden folder is the user's to mend, and no bug."""
        if isinstance(error, AutomatonError):
            return error
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        return cls(
            f"{error.strerror or error}" + (f": {error.filename}." if error.filename else "."),
            "Free some space, then try again."
            if full
            else "Check that the path exists and that you may read and write it, then try again.",
        )


class Interrupted(KeyboardInterrupt):
    """A signal or `--stop-loop` ended the work."""


class OutOfTime(Exception):
    """The iteration as a whole has used up `limits.iteration_seconds`."""


class CommandFailed(Exception):
    """A command of the loop's did not work on a commit. The caller knows whose fault that is."""
