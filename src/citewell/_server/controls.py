"""The characters that steer a terminal. Imports nothing heavy, because `--help` loads it."""

import re

# Escape sequences start with one of these controls; the rest reorder the text around them.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text without the characters that steer a terminal. Tabs and line feeds stay."""
    return _CONTROLS.sub("", text)


def escape_controls(json_text: str) -> str:
    """The same JSON value, with the controls escaped that JSON allows as they are."""
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", json_text)
