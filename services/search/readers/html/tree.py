"""Parses a page, and knows which of its elements are never part of the text."""

import re
from functools import cache

from lxml import etree

from citewell._text.decoding import decode
from citewell._text.file_errors import empty, too_deep

Element = etree._Element

DEEPEST = 1000
_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^<>]{0,300}?(?:charset|encoding) ?= ?["']?([\w-]+)""", re.IGNORECASE)
# Browsers read on after these; libxml2 does not.
_EARLY_END = re.compile(rb"</(?:body|html) ?>", re.IGNORECASE)

_NO_TEXT = {
    "head", "title", "script", "style", "noscript", "template", "svg", "canvas", "iframe", "object", "embed", "video",
    "audio", "map", "button", "select", "textarea", "input", "dialog", "nav", "rt", "rp", "annotation",
    "annotation-xml", "del", "s", "strike",
}  # fmt: skip
_ROLES = {"navigation", "search", "banner", "contentinfo", "dialog", "alertdialog", "menu", "menubar", "tablist",
          "tooltip", "doc-noteref", "doc-toc"}  # fmt: skip
# Hidden, or struck through, by the common style sheets.
_HIDING_CLASSES = {
    "hidden", "d-none", "is-hidden", "sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text", "invisible",
    "line-through", "text-decoration-line-through",
}  # fmt: skip
_CLASSES = {
    *_HIDING_CLASSES,
    # Permalinks, footnote marks, line numbers and edit links.
    "headerlink", "hash-link", "anchorjs-link", "header-anchor", "permalink", "id_link", "footnote-reference",
    "footnote-ref", "footnote-backref", "fn-bracket", "backrefs", "mw-cite-backlink", "mw-editsection", "viewcode-link",
    "linenos", "lineno", "line-numbers-rows", "gutter", "lnt", "noprint", "copybutton",
    # The navigation of Sphinx, DocBook, MkDocs, Docusaurus and MediaWiki.
    "sphinxsidebar", "toctree-wrapper", "indextable", "genindex-jumpbox", "modindex-jumpbox", "navheader", "navfooter",
    "toc", "table-of-contents", "breadcrumb", "breadcrumbs", "md-source-file", "theme-doc-toc-mobile",
    "theme-doc-footer", "theme-doc-version-badge", "tabbed-labels", "navbox", "hatnote", "catlinks", "ambox",
    "printfooter", "reflist", "seealso",
    # What a site puts around every article.
    "share-buttons", "social-share", "sharedaddy", "newsletter-signup", "cookie-banner", "cookie-notice", "skip-link",
    "read-more-link", "more-link", "theme-edit-this-page", "site-footer", "site-copyright",
}  # fmt: skip
_MAY_HIDE = {"class", "id", "role", "style", "hidden", "aria-hidden"}
_HIDING_STYLE = re.compile(
    r"display:none|visibility:(?:hidden|collapse)|(?:^|;)opacity:0(?:\.0+)?(?:;|!|$)"
    r"|(?:^|;)(?:left|top|text-indent):-\d{4}|(?:^|;)(?:max-)?height:0(?:px)?;.{0,200}overflow:hidden"
    r"|text-decoration(?:-line)?:[^;]{0,50}line-through"
)
_NO_SIZE = re.compile(r"font-size:0(?:px|em|pt|rem|%)?(?:;|!|$)")
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl):(?:block|flex|inline|grid|table)|\bd-(?:sm|md|lg|xl)-(?!none)")
_AT_RULE = re.compile(r"@[^{};]{0,200}\{(?:[^{}]*+\{[^{}]*+\})*+[^{}]*+\}")


def source_of(data: bytes, charset: str) -> str:
    declared = _CHARSET.search(data[:8192])
    return decode(data, charset, declared[1].decode() if declared else "")


def parse(source: str) -> Element:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root: Element | None = etree.fromstring(_EARLY_END.sub(b"", source.encode()), parser)
    if root is None:
        raise empty()
    if any("depth" in entry.message for entry in parser.error_log.filter_from_fatals()):
        raise too_deep(DEEPEST)
    return root


def select(element: Element, path: str) -> list[Element]:
    """A path that starts with `/descendant::` is several times as fast as the same with `//`."""
    found = _compiled(path)(element)
    return [node for node in found if isinstance(node, Element)] if isinstance(found, list) else []


@cache
def _compiled(path: str) -> etree.XPath:
    return etree.XPath(path, regexp=False)


def text_of(element: Element) -> str:
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def has_class(name: str) -> str:
    """An XPath test."""
    return f"contains(concat(' ', @class, ' '), ' {name} ')"


class Clutter:
    """Tells what is hidden from a reader of one page, is struck through, or is only there to find one's way."""

    def __init__(self, root: Element) -> None:
        rules = [rule for style in root.iter("style") for rule in _hiding_rules(style)]
        self._selectors = {selector for selector, _ in rules}
        self._striking = {selector for selector, declarations in rules if "line-through" in declarations}
        self._shown_classes: set[str] = set()

    def __contains__(self, element: Element) -> bool:
        if element.tag in _NO_TEXT:
            return True
        for name, value in element.items():
            # Most attributes are classes that were met before.
            if name == "class" and value in self._shown_classes:
                continue
            if name in _MAY_HIDE and self._hides(element, str(name), str(value)):
                return True
        return False

    def show(self, element: Element) -> None:
        classes = element.get("class", "").split()
        shown = [word for word in classes if word not in _HIDING_CLASSES and f".{word}" not in self._selectors]
        element.set("class", " ".join(shown))
        self._selectors.discard(f"#{element.get('id')}")
        for name in ("style", "hidden", "aria-hidden"):
            element.attrib.pop(name, "")

    def is_struck(self, element: Element) -> bool:
        classes = element.get("class", "")
        is_by_rule = not self._striking.isdisjoint(f".{word}" for word in classes.split())
        return is_by_rule or "line-through" in classes + element.get("style", "")

    def _hides(self, element: Element, name: str, value: str) -> bool:
        if name == "class":
            found = any(word in _CLASSES or f".{word}" in self._selectors for word in value.split())
            if found and not _SHOWN_WHEN_WIDE.search(value):
                return element.tag not in ("body", "html")
            self._shown_classes.add(value)
            return False
        if name == "id":
            return f"#{value}" in self._selectors
        if name == "role":
            return value in _ROLES
        if name == "style" and element.tag not in ("body", "html"):
            style = "".join(value.lower().split())
            # Layouts set a size of 0 on a box and another size on its children.
            is_tiny = _NO_SIZE.search(style) and (not len(element) or (element.text or "").strip())
            return bool(is_tiny or _HIDING_STYLE.search(style))
        if name == "hidden":
            return value != "until-found" and element.get("role") != "tabpanel"
        return name == "aria-hidden" and value == "true" and len(text_of(element)) < 2000


def _hiding_rules(style: Element) -> list[tuple[str, str]]:
    """The plain `.class` and `#id` selectors that a style element always hides, with their declarations."""
    if style.get("media", "all") not in ("all", "screen") or select(style, "ancestor::noscript"):
        return []
    selectors = []
    for rule in _AT_RULE.sub("", (style.text or "")[:200_000]).split("}"):
        names, _, declarations = rule.partition("{")
        if _HIDING_STYLE.search("".join(declarations.lower().split())):
            plain = (name.strip() for name in names.split(",") if re.fullmatch(r"[.#][\w-]+", name.strip()))
            selectors += [(name, declarations) for name in plain]
    return selectors
