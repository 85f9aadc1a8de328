"""Text from users, pages and models stays text in Markdown."""

import re

from citewell._text.markup import CODE_SPAN

_SPECIAL = re.compile(r"[\\`*\[\]<|]|~(?=~)|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|#(?=#*$)")
_BLOCK_OPENER = re.compile(r"^(\d{1,9})(?=[.)](?:\s|$))|^(?=[#>+=~-])")


def escape(text: str) -> str:
    """One line that renders as itself. Code in backticks stays code."""
    text = " ".join((text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)).split())
    parts, position = [], 0
    for span in CODE_SPAN.finditer(text):
        # Three backticks at the start of a line could open a fence.
        if len(span[1]) < 3:
            parts += [_SPECIAL.sub(r"\\\g<0>", text[position : span.start()]), span[0]]
            position = span.end()
    parts.append(_SPECIAL.sub(r"\\\g<0>", text[position:]))
    return _BLOCK_OPENER.sub(r"\g<0>\\", "".join(parts), count=1)
