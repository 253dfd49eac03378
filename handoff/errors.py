"""The one error type for expected failures."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handoff.formats.results import Problem


class HandoffError(Exception):
    """A failure with a stable `code`, a `message` that names the cause and a `hint` that names the remedy."""

    def __init__(self, code: str, message: str, hint: str = "") -> None:
        super().__init__(code, message, hint)
        self.code, self.message, self.hint = code, message, hint

    def __str__(self) -> str:
        return self.message


def problem(path: str, error: HandoffError) -> Problem:
    """The same failure, reported beside an answer instead of in its place."""
    return {"path": path, "code": error.code, "message": f"{error.message} {error.hint}".strip()}
