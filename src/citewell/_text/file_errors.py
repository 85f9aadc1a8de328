"""Why a file cannot be read."""

from citewell._server.file_formats import MAX_FILE_BYTES
from citewell.errors import InvalidArgument


class UnreadableFile(InvalidArgument):
    """A file or page that gives no text. From the pool, the message is the name, a colon and the cause."""

    reason = "FILE_UNREADABLE"

    @property
    def may_pass(self) -> bool:
        """Whether the fault may be the machine's, and not the file's."""
        return self.reason in ("PARSER_TIMEOUT", "PARSER_CRASHED")


def damaged(cause: str) -> UnreadableFile:
    return UnreadableFile(f"the file is damaged: {cause}", reason="FILE_DAMAGED")


def encrypted() -> UnreadableFile:
    return UnreadableFile("the file is encrypted; save a copy without the password", reason="FILE_ENCRYPTED")


def too_large(cause: str = f"it is over the limit of {MAX_FILE_BYTES // 2**20} MB") -> UnreadableFile:
    return UnreadableFile(f"the file is too large: {cause}", reason="FILE_TOO_LARGE")


def too_deep(limit: int) -> UnreadableFile:
    return UnreadableFile(f"the file is nested more than {limit} levels deep", reason="FILE_TOO_DEEP")


def empty() -> UnreadableFile:
    return UnreadableFile("the file holds no text", reason="FILE_EMPTY")
