"""Tells a text's language. Questions are too short for statistical detectors, so scripts and small words decide."""

import re
from collections import Counter

from citewell._text import lexicons

_SCRIPTS = {
    "ja": re.compile("[\u3040-\u30ff]"),
    "ko": re.compile("[\uac00-\ud7af]"),
    "zh": re.compile("[\u3400-\u9fff]"),
    "th": re.compile("[\u0e00-\u0e7f]"),
    "ru": re.compile("[\u0400-\u04ff]"),
    "el": re.compile("[\u0370-\u03ff]"),
    "he": re.compile("[\u0590-\u05ff]"),
    "ar": re.compile("[\u0600-\u06ff]"),
    "hi": re.compile("[\u0900-\u097f]"),
}
_SMALL_WORDS = {tag: frozenset(lexicons.words("language.small", tag)) for tag in lexicons.lexicons()}
NAMES = {
    "en": "English", "zh": "Chinese", "ja": "Japanese", "ko": "Korean", "th": "Thai", "ru": "Russian", "el": "Greek",
    "he": "Hebrew", "ar": "Arabic", "hi": "Hindi", "de": "German", "fr": "French", "es": "Spanish",
    "pt": "Portuguese", "it": "Italian", "nl": "Dutch",
}  # fmt: skip


def detect_language(text: str) -> str:
    """A primary language tag; "en" where nothing tells otherwise."""
    text = re.sub(r"`[^`]*`", " ", text[:2000])
    words = re.findall(r"[a-zà-ÿ]+", text.lower())
    votes = Counter({language: sum(word in small for word in words) for language, small in _SMALL_WORDS.items()})
    letters = {language: len(script.findall(text)) for language, script in _SCRIPTS.items()}
    if letters["ja"] * 5 > letters["zh"]:
        letters["ja"] += letters.pop("zh")
    script, count = max(letters.items(), key=lambda item: item[1])
    # Latin names are common in any language, so only small words speak against another script.
    if count >= 2 and count > 3 * max(votes.values(), default=0) and count * 2 >= len(words):
        return script
    best = max(_SMALL_WORDS, key=lambda language: votes[language])
    return best if votes[best] >= 2 and votes[best] > votes["en"] else "en"


def primary(tag: str) -> str:
    """The language itself, without script or region: "zh" for "zh-Hant-TW"."""
    return tag.partition("-")[0].lower()


def language_name(tag: str) -> str:
    """The language's English name, for a prompt."""
    name = NAMES.get(primary(tag))
    if name is None:
        return f"the language with the BCP 47 tag {tag}"
    return f"{name} ({tag})" if "-" in tag else name
