"""Finds the main text of a page.

Documentation generators and plain pages say where theirs is. On other pages trafilatura chooses the paragraphs,
while the words and their structure still come from the page itself.
"""

import copy
import re
from collections import Counter
from itertools import groupby

from lxml import etree

from .flow import Flow, Item
from .tree import Clutter, Element, has_class, select

_GENERATORS = re.compile(
    "sphinx|docutils|docbook|mkdocs|docusaurus|vitepress|vuepress|asciidoc|antora|pandoc|texinfo|rustdoc|javadoc"
    "|doxygen|starlight|gitbook|mintlify|quarto|mediawiki",
    re.IGNORECASE,
)
_DOCUMENTATION = " | ".join(
    [
        "//script[contains(@src, 'documentation_options') or contains(@src, 'doctools')]",
        "/html/body//div[@class='navheader' or @id='mw-content-text' or @class='rst-content']",
    ]
)
# From the most exact to the least.
_REGIONS = (
    "/descendant::div[@id='mw-content-text' or @itemprop='articleBody']",
    "/descendant::div[@role='main'][@class='body']",
    "/descendant::main//article[not(ancestor::article)]",
    "/descendant::*[@role='main']",
    "/descendant::main",
    "/descendant::article[not(ancestor::article)]",
    "/descendant::div[@id='docContent' or @id='main-content' or @id='content']",
    "/descendant::body",
)
_FURNITURE = " | ".join(
    [
        ".//footer",
        "self::body//header[not(.//h1)][not(ancestor::article or ancestor::section)]",
        "self::body/aside",
        *(f"self::body//div[@id='{name}' or {has_class(name)}]" for name in ("footer", "sidebar", "related")),
    ]
)
_NOT_LETTERS = re.compile(r"[\W_]+")
_FEW_LINKS = 10
# Texts are compared by runs of this many letters.
_RUN = 12
_NEXT_TO_NOTHING = 200


def is_documentation(root: Element, generator: str) -> bool:
    return bool(_GENERATORS.search(generator) or select(root, _DOCUMENTATION))


def guessed_items(root: Element, clutter: Clutter) -> list[Item]:
    """The main text of any page."""
    if not select(root, f"(//a[@href])[{_FEW_LINKS}] | //script[@src] | //form"):
        return marked_items(root, clutter)
    for _ in range(2):
        items = _chosen(_without_link_lists(Flow(clutter).of(root)), _extracted(root, clutter))
        if sum(len(item.text) for item in items) > _NEXT_TO_NOTHING or not _reveal(root, clutter):
            break
    return items or marked_items(root, clutter)


def _reveal(root: Element, clutter: Clutter) -> bool:
    """Shows the body of a page that hides all of it until its scripts have run. False if there is no such body."""
    hidden = [box for box in select(root, "//div[count(.//p) >= 5] | //main | //article") if box in clutter]
    paragraphs = len(select(root, "//p"))
    for box in hidden:
        if len(select(box, ".//p")) > 0.6 * paragraphs and select(root, "//script"):
            box.attrib.clear()
            return True
    return False


def marked_items(root: Element, clutter: Clutter) -> list[Item]:
    """What the page itself marks as its main text."""
    region = next((found[0] for path in _REGIONS if len(found := select(root, path)) == 1), root)
    for furniture in select(region, _FURNITURE):
        furniture.set("hidden", "")
    return _without_link_lists(Flow(clutter).of(region))


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text)


def _extracted(root: Element, clutter: Clutter) -> str:
    """The letters of the text that trafilatura takes for the main one."""
    import trafilatura
    from lxml import html

    visible = copy.deepcopy(root)
    for element in [element for element in visible.iter() if element in clutter]:
        tail = element.tail
        element.clear()
        element.tail = tail
    tree = html.document_fromstring(etree.tostring(visible, method="html", encoding="unicode"))
    return _letters(trafilatura.extract(tree, include_comments=False) or "")


def _chosen(items: list[Item], extracted: str) -> list[Item]:
    """The items that the extracted text holds, with the headings, code and short lines among them."""
    weights = _weights(items, extracted)
    if not any(weights):
        return []
    inside = set(_container(items, weights).iter())
    taken = [index for index, item in enumerate(items) if weights[index] and item.element in inside]
    kept = []
    for index, item in enumerate(items):
        if item.element in inside:
            is_among = taken[0] - 2 <= index <= taken[-1] + 1
            is_structure = item.role in ("heading", "code", "table", "note", "term", "alias", "end of term")
            is_short_line = len(letters := _letters(item.text)) < _RUN and letters in extracted
            if weights[index] or (is_among and (is_structure or is_short_line)):
                kept.append(item)
    return without_empty_sections(kept)


def _weights(items: list[Item], extracted: str) -> list[int]:
    """The length of each item that belongs to the main text, and 0 for the others."""
    runs = {extracted[start : start + _RUN] for start in range(len(extracted))}
    weights = []
    for item in items:
        letters = _letters(item.text)
        samples = [letters[start : start + _RUN] in runs for start in range(0, len(letters) - _RUN + 1, _RUN // 2)]
        weights.append(len(letters) if samples and sum(samples) >= 0.6 * len(samples) else 0)
    # Advertisements cut an article into boxes that look alike, of which trafilatura may take only one.
    looks: Counter[tuple[str, ...]] = Counter()
    for item, weight in zip(items, weights, strict=True):
        looks[_look(item)] += weight
    usual = next((look for look, weight in looks.items() if look and weight > 0.7 * sum(weights)), None)
    return [
        weight or (len(item.text) if _look(item) == usual and len(item.text) - item.linked > 100 else 0)
        for item, weight in zip(items, weights, strict=True)
    ]


def _look(item: Item) -> tuple[str, ...]:
    parent = item.element.getparent()
    if item.element.tag != "p" or parent is None or not parent.get("class"):
        return ()
    return item.element.get("class", ""), parent.get("class", ""), str(len(list(parent.iterancestors())))


def _container(items: list[Item], weights: list[int]) -> Element:
    """The innermost element that holds nearly all of the main text."""
    held: Counter[Element] = Counter()
    for item, weight in zip(items, weights, strict=True):
        if weight:
            held.update(dict.fromkeys([item.element, *item.element.iterancestors()], weight))
    enough = [element for element, weight in held.items() if weight >= 0.85 * sum(weights) and element.tag != "p"]
    return max(enough, key=lambda element: len(list(element.iterancestors())))


def _is_link(item: Item) -> bool:
    """Whether an item has next to no words outside its links."""
    if not item.linked or item.role in ("heading", "code", "term", "alias"):
        return False
    return item.linked >= 0.85 * len(item.text.replace("`", "").strip(" .,;[]()»«›→←|"))


def _leads_in(item: Item) -> bool:
    """A sentence that the list after it completes. A label such as "See also:" is too short for one."""
    return item.role != "heading" and item.text.endswith((":", "：")) and len(item.text) - item.linked > 40


def _without_link_lists(items: list[Item]) -> list[Item]:
    """Leaves out tables of contents and "see also" lists, but not a link that is one item among others."""
    kept: list[Item] = []
    for role, group in groupby(items, key=lambda item: item.role):
        run = list(group)
        if role in ("item", "table") and kept and _leads_in(kept[-1]):
            kept += run
        elif role == "item":
            kept += run if sum(map(_is_link, run)) < 0.7 * len(run) else [i for i in run if len(i.text) - i.linked > 60]
        else:
            kept += [item for item in run if not _is_link(item)]
    return kept


def without_empty_sections(items: list[Item]) -> list[Item]:
    kept: list[Item] = []
    for item in reversed(items):
        is_empty = not kept or (kept[-1].role == "heading" and kept[-1].level <= item.level)
        if item.role != "heading" or not is_empty or item is items[0]:
            kept.append(item)
    return kept[::-1]
