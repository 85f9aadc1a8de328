"""Pages of a list that is ordered by a unique key. A token holds the last key, so changes skip and repeat nothing."""

import base64
import zlib
from collections.abc import Callable
from typing import TypeVar

from citewell.errors import InvalidArgument

T = TypeVar("T")

_DEFAULT_SIZE, _LARGEST_SIZE = 100, 1000


class Paging:
    def __init__(self, listing: str, page_size: int, page_token: str) -> None:
        """`listing` names the list and its filters; a token from another is refused."""
        if page_size < 0:
            raise InvalidArgument("page_size cannot be negative.", field="page_size")
        self._size = min(page_size or _DEFAULT_SIZE, _LARGEST_SIZE)
        self._prefix = f"{zlib.crc32(listing.encode()):08x}"
        self.after = self._key_in(page_token) if page_token else ""
        # One more than fits tells whether there is a next page.
        self.limit = self._size + 1

    def _key_in(self, token: str) -> str:
        try:
            text = base64.urlsafe_b64decode(token).decode()
        except ValueError:
            text = ""
        if not text.startswith(self._prefix) or not text.isprintable():
            raise InvalidArgument("The page token is not from this list.", field="page_token")
        return text.removeprefix(self._prefix)

    def cut(self, items: list[T], key: Callable[[T], str]) -> tuple[list[T], str]:
        """The page, and the token of the next."""
        if len(items) <= self._size:
            return items, ""
        page = items[: self._size]
        return page, base64.urlsafe_b64encode((self._prefix + key(page[-1])).encode()).decode()
