"""What the markup of manuals and articles means by convention."""

import re

from ..writer import tidy
from .tree import Element, select, text_of

_LANGUAGE = re.compile(r"(?:^| )(?:language-|lang-|highlight-(?:source-)?|brush: ?|sourceCode )([\w+#]+)")
_LANGUAGE_NAMES = {"python3": "python", "py": "python", "default": "", "none": "", "text": "", "plaintext": ""}
_FOOTNOTE_MARK = re.compile(r"[\[(]?(?:\d{1,3}|[*†‡↩︎]+|[a-z](?=\])|note \d+)[\])]?")
_PERMALINK_SIGNS = {"", "#", "¶", "§", "🔗", "↩", "↩︎", "↑", "^"}


def is_term(element: Element) -> bool:
    return element.tag == "dt" or (
        element.tag == "p" and element.get("class", "").endswith(("signature", "definition"))
    )


def is_label(element: Element, classes: list[str]) -> bool:
    """Whether it is the number of a footnote, or the legend above a table of definitions."""
    if element.tag == "thead":
        return any(map(is_term, select(element, "../tbody/tr[1]/td/*[1]")))
    return element.tag == "dt" and "label" in classes


def is_mark(link: Element) -> bool:
    """Whether a link within a page is a permalink or the mark of a footnote."""
    text = tidy(text_of(link))
    if text in _PERMALINK_SIGNS:
        return link.find("code") is None
    is_raised = text[0] == "[" or link.find("sup") is not None or "footnote" in link.get("class", "")
    return is_raised and bool(_FOOTNOTE_MARK.fullmatch(text))


def anchor_of(heading: Element) -> str:
    """The heading's own id, or that of the section which it opens."""
    if own := heading.get("id"):
        return own
    for inner in select(heading, ".//*[@id] | .//a[@name]"):
        return inner.get("id") or inner.get("name", "")
    return next((section.get("id", "") for section in select(heading, "ancestor::*[@id][1]")), "")


def language_of(pre: Element) -> str:
    for element in [*pre.findall("code"), pre, *select(pre, "ancestor::*[position() <= 2]")]:
        named = _LANGUAGE.search(element.get("class", ""))
        if name := element.get("data-language") or element.get("data-lang") or (named and named[1]):
            name = re.sub(r"[^\w+#-]", "", name.lower())[:30]
            return _LANGUAGE_NAMES.get(name, name)
    return ""
