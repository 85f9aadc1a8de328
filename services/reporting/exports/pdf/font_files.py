"""Finds the machine's fonts, and cuts from one the few characters that a document needs."""

import io
import logging
import os
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont
from pydantic import Field

from citewell._server.settings import EnvironmentSettings

logger = logging.getLogger(__name__)

_USUAL_FOLDERS = (
    "~/.local/share/fonts",
    "~/.fonts",
    "/usr/local/share/fonts",
    "/usr/share/fonts",
    "~/Library/Fonts",
    "/Library/Fonts",
    "/System/Library/Fonts",
    os.environ.get("WINDIR", "C:/Windows") + "/Fonts",
)
_SUFFIXES = (".ttf", ".ttc", ".otf")
_MOST_FACES = 16
_NO_EMBEDDING = 2
_REGIONS = {"ja": "JP", "ko": "KR", "zh-tw": "TC", "zh-hk": "HK", "zh-hant": "TC"}


class FontSettings(EnvironmentSettings):
    font_folder: Path | None = Field(default=None, description="Fonts for PDF files, in place of the machine's own.")


def find_fonts(known_names: Sequence[str], *, with_own: bool) -> list[Path]:
    """Those of the names that are there, in order. `with_own` adds all others in the operator's folder."""
    own = FontSettings.load().font_folder
    found = _font_files((str(own),) if own else _USUAL_FOLDERS)
    known = [found[name] for name in known_names if name in found]
    return list(dict.fromkeys([*known, *found.values()])) if own and with_own else known


@cache
def _font_files(folders: tuple[str, ...]) -> dict[str, Path]:
    paths = (path for folder in reversed(folders) for path in sorted(Path(os.path.expanduser(folder)).rglob("*")))  # noqa: PTH111
    return {path.name.lower(): path for path in paths if path.suffix.lower() in _SUFFIXES}


class Face:
    def __init__(self, font: TTFont) -> None:
        self._font, self._glyphs = font, font.getGlyphSet()
        self._names: dict[int, str] = font.getBestCmap() or {}
        self.name = "".join(c for c in font["name"].getDebugName(6) or "Font" if c.isascii() and c.isalnum())

    def has(self, character: str) -> bool:
        return ord(character) in self._names

    def cut(self, characters: Iterable[str], name: str) -> bytes:
        """A TrueType font of just these. ReportLab cannot embed the PostScript outlines that most CJK fonts have."""
        em = self._font["head"].unitsPerEm
        originals = {".notdef": self._font.getGlyphName(0)} | {f"u{ord(c):X}": self._names[ord(c)] for c in characters}
        outlines = {new: self._outline(old, em) for new, old in originals.items()}
        builder = FontBuilder(em, isTTF=True)
        builder.setupGlyphOrder(list(originals))
        builder.setupCharacterMap({int(new[1:], 16): new for new in originals if new != ".notdef"})
        builder.setupGlyf(outlines)
        builder.setupHorizontalMetrics(
            {new: (round(self._glyphs[old].width), getattr(outlines[new], "xMin", 0)) for new, old in originals.items()}
        )
        ascent, descent = round(0.8 * em), round(-0.2 * em)
        builder.setupHorizontalHeader(ascent=ascent, descent=descent)
        builder.setupNameTable({"familyName": name, "styleName": "Regular", "psName": name})
        builder.setupOS2(sTypoAscender=ascent, sTypoDescender=descent, fsType=0)
        builder.setupPost()
        builder.save(output := io.BytesIO())
        return output.getvalue()

    def _outline(self, glyph_name: str, em: int) -> Any:
        self._glyphs[glyph_name].draw(drawn := DecomposingRecordingPen(self._glyphs))
        pen = TTGlyphPen(None)
        drawn.replay(Cu2QuPen(pen, max_err=em / 1000, reverse_direction="glyf" not in self._font))
        return pen.glyph()


def open_face(path: Path, language: str) -> Face | None:
    region = next((code for tag, code in _REGIONS.items() if language.lower().startswith(tag)), "SC")
    return _open_face(path, region)


@lru_cache(maxsize=_MOST_FACES)
def _open_face(path: Path, region: str) -> Face | None:
    """Of a collection, the face with that region's forms of Chinese characters. None if it cannot be embedded."""
    try:
        first = TTFont(path, fontNumber=0, lazy=True)
        faces = (TTFont(path, fontNumber=n, lazy=True) for n in range(getattr(first.reader, "numFonts", 0)))
        font = next((face for face in faces if (face["name"].getDebugName(1) or "").endswith(f" {region}")), first)
        return None if "OS/2" in font and font["OS/2"].fsType & 0xF == _NO_EMBEDDING else Face(font)
    except Exception as error:
        # fontTools has no one error for a broken file.
        logger.warning("Cannot read the font %s: %s", path, error)
        return None
