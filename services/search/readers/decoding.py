"""Bytes to text, for every format that is text."""

import codecs
import re

from .errors import UnreadableFile

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"), (codecs.BOM_UTF32_BE, "utf-32"), (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"),
)  # fmt: skip
# As in browsers, a label means the larger encoding that is really written under it.
_SUPERSETS = {
    "gb2312": "gb18030", "gbk": "gb18030", "iso8859-1": "cp1252", "ascii": "cp1252", "big5": "big5hkscs",
    "shift_jis": "cp932", "euc_kr": "cp949", "iso8859-9": "cp1254",
}  # fmt: skip
_LEGACY = re.compile(r"gb18030|big5hkscs|cp\d{3,4}|iso8859-\d+|koi8-.|euc_jp|iso2022_jp|mac-roman|tis-620")
_GUESSES = ["gb18030", "big5", "cp932", "euc_jp", "cp949", "cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp1252"]
_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x1A), *range(0x1C, 0x20)])
_SAMPLE = 200_000


def decode(data: bytes, *declared: str) -> str:
    """The text, with \\n for line ends. `declared` are the charsets that a header or the file names, best first."""
    text = _decode(data, declared)
    sample = text[:_SAMPLE].rstrip("\x00").encode("ascii", "ignore")
    if len(sample) - len(sample.translate(None, _CONTROLS)) > 2 + min(len(text), _SAMPLE) // 25:
        raise UnreadableFile("the file is binary data, not text", reason="FILE_UNSUPPORTED")
    return normalize(text)


def normalize(text: str) -> str:
    """The text as a snapshot may hold it."""
    # Encoding drops lone surrogates.
    text = text.encode("utf-8", "ignore").replace(b"\x00", b"").decode().lstrip("\ufeff")
    return (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).removesuffix("\x1a")


def _decode(data: bytes, declared: tuple[str, ...]) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    if encoding := _unmarked_utf16(data):
        return data.decode(encoding, "replace")
    # Other encodings are almost never valid UTF-8 by chance, while declarations are often stale.
    text = data.decode("utf-8", "replace")
    faults = text.count("\ufffd") and text.count("\ufffd") - data.count("\ufffd".encode())
    if not faults or faults * 5 <= len(text) - len(text.encode("ascii", "ignore")):
        return text
    for encoding in filter(None, map(_legacy_codec, declared)):
        # Servers say Latin-1 when they know nothing, so that label has to be borne out.
        if encoding != "cp1252":
            text = data.decode(encoding, "replace")
            if text.count("\ufffd") * 20 <= faults:
                return text
    return data.decode(_guess(data), "replace")


def _unmarked_utf16(data: bytes) -> str:
    even, odd = data[0:4000:2].count(0), data[1:4000:2].count(0)
    if max(even, odd) > max(min(len(data), 4000) // 40, 4 * min(even, odd), 1):
        return "utf-16-le" if odd > even else "utf-16-be"
    return ""


def _legacy_codec(label: str) -> str:
    try:
        name = codecs.lookup(label.strip().lower().removeprefix("x-")).name
    except (LookupError, ValueError):
        return ""
    name = _SUPERSETS.get(name, name)
    return name if _LEGACY.fullmatch(name) else ""


def _guess(data: bytes) -> str:
    sample = b" ".join(re.findall(rb"[\x80-\xff](?:[\x40-\x7e]?[\x80-\xff])*+[\x30-\x7e]?", data)[:5000])
    high = len(re.findall(rb"[\x80-\xff]", sample))
    # Western text has its accents singly among plain letters; other scripts have whole words of high bytes.
    if sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample))) * 4 < high and not _is_common_chinese(sample, 1):
        return "cp1252"
    if _is_common_chinese(sample, 0.9):
        return "gb18030"
    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=_GUESSES, preemptive_behaviour=False).best()
    return _legacy_codec(best.encoding) or best.encoding if best else "cp1252"


def _is_common_chinese(sample: bytes, share: float) -> bool:
    """Whether GBK makes everyday characters and punctuation of it, with the spread that real text has."""
    characters = [c.encode("gb18030") for c in sample.decode("gb18030", "replace") if not c.isascii()]
    common = [c for c in characters if len(c) == 2 and c[1] > 0xA0 and (0xB0 <= c[0] <= 0xD7 or c[0] in b"\xa1\xa3")]
    # Korean syllables fill only the first part of the same range.
    korean = len(common) > 30 and sum(c[0] > 0xC8 for c in common) * 20 < len(common)
    return bool(common) and len(common) >= share * len(characters) and not korean
