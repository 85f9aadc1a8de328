"""The words that code looks for in a text: one TOML file a language.

An entry is a string of words with spaces between them, or a list of phrases or regular expressions. A file has only
the entries that its language needs. Texts mix languages, so an entry is read from all files unless one is named.

>>> "the" in words("terms.stop", "en")
True
"""

import re
import tomllib
from functools import cache
from importlib.resources import files


@cache
def lexicons() -> dict[str, dict[str, dict[str, str | list[str]]]]:
    """By language tag, English first."""
    names = sorted(entry.name[:-5] for entry in files(__name__).iterdir() if entry.name.endswith(".toml"))
    return {name: tomllib.loads((files(__name__) / f"{name}.toml").read_text("utf-8")) for name in ("en", *names)}


@cache
def words(key: str, language: str = "") -> tuple[str, ...]:
    """The entry `group.name`. KeyError if no language has it."""
    group, _, name = key.partition(".")
    entries = {tag: file[group][name] for tag, file in lexicons().items() if name in file.get(group, ())}
    if not entries:
        raise KeyError(key)
    chosen = (entry for tag, entry in entries.items() if language in ("", tag))
    return tuple(word for entry in chosen for word in (entry.split() if isinstance(entry, str) else entry))


def table(key: str) -> dict[str, str]:
    """An entry whose items are written `word=value`."""
    return {word: value for word, _, value in (item.partition("=") for item in words(key))}


def either(key: str, language: str = "") -> str:
    """The entry's items as one group of a regular expression, to build a larger one from."""
    return f"(?:{'|'.join(words(key, language)) or '(?!)'})"


@cache
def pattern(key: str) -> re.Pattern[str]:
    """Matches any of the entry's items, in any letter case. Items carry their own word boundaries."""
    return re.compile(either(key), re.IGNORECASE)
