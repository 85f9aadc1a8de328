"""Frees a source's words of their inline markup. Only backticks around code remain."""

import html
import re
import textwrap

from citewell import v1 as pb
from citewell._text.footnotes import is_footnote_mark
from citewell._text.terms import UNSPACED

CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`)(.{1,300}?)(?<!`)\1(?!`)", re.DOTALL)

_WRAP_WITHOUT_SPACE = re.compile(f"(?<=[{UNSPACED}，。；：、])\n(?=[{UNSPACED}])")
# A terminal's colour code goes whole: its digits are no figure.
_CONTROL = re.compile(
    "\x1b\\[[0-9;]{0,20}m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff\ue000\ue001]"
)
_EMPHASIS = re.compile(r"(?<![A-Za-z0-9*\\])(\*{1,3}|~~)(?=[^\s*])([^*]{1,300}?)(?<=[^\s\\])\1(?![A-Za-z0-9*])")
_UNDERSCORE_EMPHASIS = re.compile(r"(?<![\w\\])_(?=[^\s_])([^_]{1,300})(?<=\S)_(?!\w)")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_MARKDOWN_LINK = re.compile(
    r"!?\[([^\[\]]{0,300})\]\((?:[^()]|\([^()]{0,100}\)){0,600}\)|\[([^\[\]]{1,300})\]\[[^\[\]]{0,100}\]"
)
_MARKDOWN_NOISE = re.compile(
    r"\[\^[\w-]{1,30}\]|<!--.{0,500}?-->|</?(?:a|b|i|u|em|strong|span|sup|sub|kbd|br|img|code|small|mark)\b[^<>]{0,300}>"
)
_RAISED = re.compile(r"<sup>([^<>]{1,30})</sup>")
# Without a sign, 10<sup>6</sup> would read as 106.
_EXPONENT = re.compile(r"(?<=[^\W_]|\))<sup>(?=[-−+(]?\d)")
_SUBSCRIPT = re.compile(r"(?<=\d)<sub>(?=\d)")
_QUOTE_PREFIX = re.compile(r"\n[ \t]{0,8}(?:>[ \t]?){1,4}")
_RST_SPAN = re.compile(r"``(.{1,300}?)``|(?::([\w:+.-]{1,30}):)?`([^`]{1,400})`(_{0,2})")
_RST_PROSE_ROLES = frozenset(
    {"ref", "doc", "term", "dfn", "abbr", "emphasis", "strong", "guilabel", "menuselection", "sub", "sup", "title"}
)
_HELD = re.compile("\ue000(\\d+)\ue001")


def plain_text(text: str, markup: pb.Markup.ValueType = pb.MARKUP_PLAIN) -> str:
    """The words on one line."""
    text = _CONTROL.sub("", text)
    if markup == pb.MARKUP_MARKDOWN:
        text = _QUOTE_PREFIX.sub("\n", text)
    text = " ".join(_WRAP_WITHOUT_SPACE.sub("", text).split())
    if markup not in (pb.MARKUP_MARKDOWN, pb.MARKUP_RST):
        return text
    held: list[str] = []

    def hold(code: str) -> str:
        held.append(code)
        return f"\ue000{len(held) - 1}\ue001"

    if markup == pb.MARKUP_MARKDOWN:
        text = _markdown_prose(CODE_SPAN.sub(lambda span: hold(span[0]), text))
    else:
        text = _rst_prose(_RST_SPAN.sub(lambda span: hold(_rst_span(span)), text))
    return " ".join(_HELD.sub(lambda mark: held[int(mark[1])], text).split())


def _markdown_prose(text: str) -> str:
    text = _SUBSCRIPT.sub("_", _EXPONENT.sub("^", _RAISED.sub(_unless_footnote, text)))
    text = _MARKDOWN_NOISE.sub(lambda noise: " " if noise[0].startswith("<br") else "", text)
    for _ in range(2):  # A link may hold an image.
        text = _MARKDOWN_LINK.sub(lambda link: link[1] or link[2] or "", text)
    text = re.sub(r"<(https?://[^<>\s]{1,600})>", r"\1", text)
    text = _UNDERSCORE_EMPHASIS.sub(r"\1", _EMPHASIS.sub(r"\2", _EMPHASIS.sub(r"\2", text)))
    text = re.sub(r"&#?\w{2,8};", lambda entity: _CONTROL.sub("", html.unescape(entity[0])), text)
    return _ESCAPE.sub(r"\1", text)


def _unless_footnote(found: re.Match[str]) -> str:
    text, start, end = found.string, found.start(), found.end()
    is_mark = is_footnote_mark(text[max(0, start - 4) : start], found[1].strip(), text[end : end + 4])
    return " " if is_mark else found[0]


def _rst_prose(text: str) -> str:
    text = re.sub(r" ?\[(?:#[\w-]{0,30}|\d{1,3}|\*)\]_", "", text)
    text = _ESCAPE.sub(r"\1", _EMPHASIS.sub(r"\2", text).replace("\\ ", ""))
    return text[:-1] if text.endswith("::") else text


def _rst_span(span: re.Match[str]) -> str:
    literal, role, content, link = span.groups()
    if literal:
        return f"`{literal}`"
    role = (role or "").rpartition(":")[2]
    shown = re.sub(r"\s*<[^<>]*>$", "", content).lstrip("!") or content.strip("<>")
    if role in ("pep", "rfc"):
        return f"{role.upper()} {shown}"
    if link or role in _RST_PROSE_ROLES:
        return shown
    name = shown.rpartition(".")[2] if shown.startswith("~") else shown
    return f"`{name}()`" if role in ("func", "meth") and not name.endswith(")") else f"`{name}`"


def quote_text(quote: pb.Quote) -> str:
    """A quote as a report shows it. Code and tables keep their lines."""
    if quote.kind in (pb.BLOCK_KIND_CODE, pb.BLOCK_KIND_TABLE):
        return textwrap.dedent(_CONTROL.sub("", quote.text)).strip("\n").rstrip()
    return plain_text(quote.text, quote.markup)


def table_cells(row: str, markup: pb.Markup.ValueType = pb.MARKUP_PLAIN) -> list[str]:
    """The cells of one "| a | b |" line; none for the rule under a header."""
    if re.fullmatch(r"[\s|:=+-]*", row):
        return []
    masked = CODE_SPAN.sub(lambda span: span[0].replace("\\|", "|").replace("|", "\\|"), row.strip())
    cells = re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", masked))
    return [plain_text(cell.replace("\\|", "|"), markup) for cell in cells]
