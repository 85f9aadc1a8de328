"""A source's address as a report prints it."""

import re
from urllib.parse import unquote

_ESCAPED_LETTERS = re.compile("(?:%[89A-F][0-9A-F])+")


def shown_address(uri: str) -> str:
    """Reports are passed on, so a local file is named without its folders. Escaped letters are spelled out."""
    if is_local(uri):
        path, mark, fragment = uri[len("file:") :].partition("#")
        return re.split(r"[/\\]", unquote(path).rstrip("/\\"))[-1] + mark + unquote(fragment)
    return _ESCAPED_LETTERS.sub(lambda run: letters if (letters := unquote(run[0])).isalpha() else run[0], uri)


def is_local(uri: str) -> bool:
    return uri.lower().startswith("file:")
