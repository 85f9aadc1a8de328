"""The operator's email address or URL, which goes in the User-Agent, and its file in the home."""

import re
from pathlib import Path

from citewell.errors import InvalidArgument

_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+|https?://[\w-]+(\.[\w-]+)+", re.IGNORECASE)


def checked_contact(text: str) -> str:
    """Raises ValueError for one that does not fit in a header."""
    if not re.fullmatch("[ -~]{0,200}", text.strip()):
        raise ValueError("must be an email address or a URL, on one line of at most 200 ASCII characters")
    return text.strip()


def has_address(contact: str) -> bool:
    """Wikimedia takes nothing else for a contact."""
    return bool(_ADDRESS.search(contact))


def contact_file(home: Path) -> Path:
    """An empty file records that the user would give none."""
    return home / "contact"


def kept_contact(home: Path) -> str | None:
    """None if the user has not been asked."""
    path = contact_file(home)
    try:
        return checked_contact(path.read_text(encoding="utf-8-sig", errors="replace"))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InvalidArgument(f"Cannot read {path}: {error.strerror}.", reason="BAD_SETTING") from None
    except ValueError as error:
        raise InvalidArgument(f"The contact in {path} {error}, saved as UTF-8.", reason="BAD_SETTING") from None


def keep_contact(home: Path, contact: str) -> None:
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    contact_file(home).write_text(contact and f"{contact}\n", encoding="utf-8")
