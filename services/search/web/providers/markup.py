"""Plain text from the HTML, JATS and MathML in titles, snippets and abstracts. No figure changes on the way."""

import html
import re
from dataclasses import dataclass, field

from citewell._text.footnotes import is_footnote_mark

_NAME = r"[a-zA-Z][\w:.-]*+"
# Attributes must have values, so that "a <b and c> d" stays text.
_TAG = re.compile(rf"""<(/?)({_NAME})(?:\s++{_NAME}\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))*+\s*+(/?)>""")
_COMMENT = re.compile(r"<!--[^<>]*-->")
# Some publishers escape these once too often.
_ESCAPED_SCRIPT = re.compile(r"&(?:amp;)?lt;(/?su[bp])&(?:amp;)?gt;", re.IGNORECASE)
# JATS leaves it to the page to raise a citation's number.
_CITATION = re.compile(r"(?<=[\w.%])<(?:jats:)?xref\b[^<>]*+>([\d,–-]++)</(?:jats:)?xref>")
_BLOCKS = {"p", "title", "sec", "div", "li", "list-item", "dt", "dd", "tr", "h1", "h2", "h3", "h4", "h5", "h6"}
_SPACED = {"br", "break", "td", "th", "mtd", "mspace"}
_SIGNS = {"sup": "^", "sub": "_", "inf": "_"}
# How a MathML element joins its children.
_LAYOUTS = {"msup": "^", "msub": "_", "msubsup": "_^", "munderover": "_^", "mfrac": "/"}
_NESTING = {*_SIGNS, *_LAYOUTS, "math", "mrow", "mi", "mn", "mo", "mtext", "mstyle", "mfenced", "mover", "munder",
            "msqrt", "mroot", "mmultiscripts", "semantics", "annotation", "annotation-xml", "alternatives", "tex-math",
            "style"}  # fmt: skip
_DEEPEST = 50
_ONE_TERM = re.compile(r"[-−–+]?(?:\d+(?:\.\d+)?|[^\W\d]+)?[-−–+]?|\([^()]*\)")
# Raised by custom, not as a power: 1st, 2nd, Teflon®.
_NO_POWER = re.compile(r"st|nd|rd|th|[^\w+−–-]*")
_PARAGRAPH = "\x00"


@dataclass
class _Element:
    name: str
    children: list["_Element | str"] = field(default_factory=list)


def paragraphs_of(markup: str) -> list[str]:
    paragraphs = (" ".join(part.split()) for part in _text(_parse(markup)).split(_PARAGRAPH))
    return [paragraph for paragraph in paragraphs if paragraph]


def without_tags(markup: str) -> str:
    return " ".join(paragraphs_of(markup))


def _parse(markup: str) -> _Element:
    """Only the elements whose extent matters become nodes. Tags need not be balanced."""
    markup = _ESCAPED_SCRIPT.sub(r"<\1>", _COMMENT.sub("", markup.replace(_PARAGRAPH, "")))
    markup = _CITATION.sub(r"<sup>\1</sup>", markup)
    opened, position = [_Element("")], 0

    def add(text: str) -> None:
        # In MathML, space between elements is only indentation.
        if text and not (text.isspace() and any(element.name == "math" for element in opened)):
            opened[-1].children.append(html.unescape(text))

    for tag in _TAG.finditer(markup):
        add(markup[position : tag.start()])
        position, name = tag.end(), tag[2].rpartition(":")[2].lower()
        if name in _BLOCKS or name in _SPACED:
            opened[-1].children.append(_PARAGRAPH if name in _BLOCKS else " ")
        elif tag[1] and name in (names := [element.name for element in opened]):
            del opened[len(names) - 1 - names[::-1].index(name) :]
        elif not tag[1] and name in _NESTING and len(opened) < _DEEPEST:
            opened[-1].children.append(element := _Element(name))
            opened += [] if tag[3] else [element]
    add(markup[position:])
    return opened[0]


def _text(element: _Element) -> str:
    name, children = element.name, element.children
    if name in ("annotation", "annotation-xml", "style"):
        return ""
    nodes = [child for child in children if isinstance(child, _Element)]
    if name == "alternatives" and nodes:
        return _text(next((node for node in nodes if node.name == "math"), nodes[0]))
    if name in _LAYOUTS and len(nodes) == len(_LAYOUTS[name]) + 1:
        return _laid_out(_LAYOUTS[name], [_text(node).strip() for node in nodes])
    if name in ("mroot", "mmultiscripts"):
        return f"{name[1:]}({', '.join(map(_text, nodes))})"
    text = _joined(children)
    return f"√({text})" if name == "msqrt" else f"({text})" if name == "mfenced" else text


def _laid_out(signs: str, parts: list[str]) -> str:
    text = _grouped(parts[0]) if signs == "/" else parts[0]
    for sign, part in zip(signs, parts[1:], strict=True):
        text += _script(sign, part, before=text[-1:], after="") if sign != "/" else f"/{_grouped(part)}"
    return text


def _joined(children: list[_Element | str]) -> str:
    texts = [child if isinstance(child, str) else _text(child) for child in children]
    parts: list[str] = []
    for child, text, following in zip(children, texts, [*texts[1:], ""], strict=False):
        name = child.name if isinstance(child, _Element) else ""
        before = parts[-1][-1] if parts else ""
        if name == "sup" and is_footnote_mark("".join(parts[-2:]), text.strip(), following):
            text = " " * (text[-1].isspace() or (before.isascii() and following[:1].isalnum()))
        elif name in _SIGNS and text.strip():
            # Indented XML parts a script from its base. One that stands before a word, as in ¹³C, has none.
            if not following[:1].isalpha():
                while parts and not (kept := parts[-1].rstrip()):
                    parts.pop()
                if parts:
                    parts[-1] = kept
                before = parts[-1][-1] if parts else ""
            is_alone = not before.strip(_PARAGRAPH).strip()
            script = text.strip() if is_alone else _script(_SIGNS[name], text.strip(), before, following[:1])
            text = script + " " * text[-1].isspace()
        elif name in _LAYOUTS and text:
            text = " " * (before.isdigit() and text[0].isdigit()) + text + " " * following[:1].isdigit()
        parts += [text] if text else []
    return "".join(parts)


def _script(sign: str, text: str, before: str, after: str) -> str:
    """CO₂ is written CO2, as people search for it. Where digits would run together, a sign parts them."""
    if text[-1:].isdigit() and after.isdigit():
        return f"{sign}({text})"
    is_plain = _NO_POWER.fullmatch(text) if sign == "^" else not before.isdigit()
    return text if is_plain else sign + _grouped(text)


def _grouped(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"
