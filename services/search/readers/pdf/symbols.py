"""Symbol fonts give private-use characters, which mean nothing without the font."""

import re
from string import ascii_letters, digits

_PRIVATE = re.compile("[\ue000-\uf8ff\U000f0000-\U0010ffff]")
_FIRST_CODE = 0xF000
_GREEK = "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ"
# By the start of a font's name, what its own codes show.
_MEANINGS = {
    "symbol": {
        **dict(zip(ascii_letters, _GREEK, strict=True)),
        **{same: same for same in digits + "%()+,-./:;<=>[]"},
        **dict(zip("\xa3\xa5\xab\xac\xae\xb0\xb1\xb3\xb4\xb8\xb9\xbb\xd6\xde", "≤∞↔←→°±≥×÷≠≈√⇒", strict=True)),
    },
    "wingdings": dict(zip("\xdf\xe0\xfb\xfc\xfd\xfe", "←→✗✓☒☑", strict=True)),
}
_FONT = re.compile(r"(?:\w+\+)?(symbol|wingdings(?![ -]?\d))", re.IGNORECASE)


def meaning(character: str, font: str) -> str:
    """The ordinary character for one of a well-known symbol font. Any other is returned as it is."""
    code = ord(character[0]) - _FIRST_CODE
    if 0 <= code < 256 and (known := _FONT.match(font)):
        return _MEANINGS[known[1].lower()].get(chr(code), character)
    return character


def without_private(text: str) -> str:
    """One that opens a line or a cell is a bullet. The others become spaces, so that no two numbers join."""
    return _PRIVATE.sub(lambda found: " " if found.start() else "•", text).rstrip()
