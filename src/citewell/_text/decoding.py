"""Bytes to text, for every format that is text."""

import codecs
import re

import chardet

from citewell._text.file_errors import UnreadableFile

# As in browsers, a label means the larger encoding that is really written under it.
_SUPERSETS = {
    "gb2312": "gb18030", "gbk": "gb18030", "iso8859-1": "cp1252", "ascii": "cp1252", "big5": "big5hkscs",
    "shift_jis": "cp932", "euc_kr": "cp949", "iso8859-9": "cp1254",
}  # fmt: skip
# Python also has codecs that are no charsets, such as "zlib".
_CHARSET = re.compile(r"utf-8|gb18030|big5hkscs|cp\d{3,4}|iso8859-\d+|koi8-.|euc_jp|iso2022_jp|mac-\w+|tis-620")
# With the code pages of DOS and the rarer ISO ones among the candidates, "½" and "£" in English text are misread.
_IN_USE = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC | chardet.EncodingEra.LEGACY_ISO
_RARE = ["johab", "mac-iceland", *(f"iso8859-{part}" for part in (3, 4, 10, 13, 14, 15, 16))]
_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x1A), *range(0x1C, 0x20)])
_SAMPLE = 200_000


def decode(data: bytes, *declared: str) -> str:
    """The text, with \\n for line ends. `declared` are the charsets that a header or the file names, best first."""
    found = chardet.detect(
        data, encoding_era=_IN_USE, exclude_encodings=_RARE, prefer_superset=True, max_bytes=len(data) + 1
    )["encoding"]
    # Servers say Latin-1 when they know nothing, so any other label goes first.
    named = sorted(filter(None, map(_codec, declared)), key=lambda name: name == "cp1252")
    # Declarations are often stale, while bytes are almost never valid Unicode by chance.
    encoding = named[0] if named and not (found or "").lower().startswith("utf") else found
    text = data.decode(encoding or "utf-8", "replace")
    sample = text[:_SAMPLE].rstrip("\x00").encode("ascii", "ignore")
    if len(sample) - len(sample.translate(None, _CONTROLS)) > 2 + min(len(text), _SAMPLE) // 25:
        raise UnreadableFile("the file is binary data, not text", reason="FILE_UNSUPPORTED")
    return normalize(text)


def normalize(text: str) -> str:
    """The text as a snapshot may hold it."""
    # Encoding drops lone surrogates.
    text = text.encode("utf-8", "ignore").replace(b"\x00", b"").decode().lstrip("\ufeff")
    return (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).removesuffix("\x1a")


def _codec(label: str) -> str:
    try:
        name = codecs.lookup(label.strip().lower().removeprefix("x-")).name
    except (LookupError, ValueError):
        return ""
    name = _SUPERSETS.get(name, name)
    return name if _CHARSET.fullmatch(name) else ""
