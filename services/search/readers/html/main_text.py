"""Finds the main text of a page."""

from itertools import groupby

from .flow import Flow, Item
from .tree import Clutter, Element, select

_REGIONS = ("//article[not(ancestor::article)]", "//main", "//*[@role='main']", "//body")


def main_items(root: Element, clutter: Clutter) -> list[Item]:
    region = next((found[0] for path in _REGIONS if len(found := select(root, path)) == 1), root)
    return without_link_lists(Flow(clutter).of(region))


def is_link(item: Item) -> bool:
    """Whether an item has next to no words outside its links."""
    if not item.linked or item.role in ("heading", "code"):
        return False
    return item.linked >= 0.85 * len(item.text.replace("`", "").strip(" .,;[]()»«›→←|"))


def without_link_lists(items: list[Item]) -> list[Item]:
    """Leaves out tables of contents and "see also" lists, but not a link that is one item among others."""
    kept: list[Item] = []
    for role, group in groupby(items, key=lambda item: item.role):
        run = list(group)
        if role == "item":
            kept += run if sum(map(is_link, run)) < 0.7 * len(run) else [i for i in run if len(i.text) - i.linked > 60]
        else:
            kept += [item for item in run if role in ("term", "alias") or not is_link(item)]
    return kept
