"""Markdown. The snapshot is the text itself, less what is struck through; the parser only tells where the prose is."""

import html
import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

from citewell import v1 as pb
from citewell._text.file_errors import too_deep

from ..documents import Document
from .dates import parse_date, stated_date
from .outline import Kind, LineScanner, Outline, Span, trimmed
from .passages import cut_passages

_DEEPEST = 100
_BLOCKS = MarkdownIt("commonmark", {"maxNesting": _DEEPEST + 2}).enable("table").disable(["inline", "text_join"])
_INLINE = MarkdownIt("commonmark")
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(?=[\w#\"'])(.*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
_FIELD = re.compile(r"^(\w+) *[:=] *(.+)$", re.MULTILINE)
_LINK = re.compile(r"!?\[[^\[\]]{0,500}\](?:\([^()]{0,2000}(?:\([^()]{0,200}\)[^()]{0,200})?\)|\[[^\[\]]{0,200}\])")
_TAG = re.compile(r"</?[A-Za-z][^<>]{0,2000}>|\{[{%][^{}]{0,500}[%}]\}|^\[(?:TOC|toc)\]$")
# What is left of an HTML block between these is prose, at most with inline tags.
_NOT_PROSE = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|pre|h[1-6]|summary)\b.*?(?:</\1>|\Z)"
    r"|</?(?!(?:a|b|i|em|strong|code|kbd|su[bp]|span)\b)[A-Za-z][^<>]*>",
    re.DOTALL,
)
_HTML_HEADING = re.compile(r"<h([1-6])\b[^<>]*>(.{0,2000}?)</h\1>", re.DOTALL)
_COMMENT = re.compile(r"`[^`]{1,200}`|(<!--.*?(?:-->|\Z))", re.DOTALL)
_LABELS = "note|tip|warning|important|caution|danger|hint|注意|提示|警告"
_NOTE_LABEL = re.compile(
    rf"(?:\[!\w+\]|\*\*(?:{_LABELS})(?:[:：]\*\*|\*\*[:：]|\*\*(?=\n)))(?:\s*\n[ >]*|\s*)", re.IGNORECASE
)
_ITEM_LABEL = re.compile(r"\[[ xX]\] +|\[\^[^\]]{1,40}\]: +")
_INDENTED_NOTE = re.compile(r'( *)(?:(!!!|\?\?\?\+?) +\w|=== +")')
_MDX = re.compile(r"import .{1,200} from ['\"]|import ['\"]|export (?:const|default) ")
_EXPLICIT_ID = re.compile(r"\{:? ?#([\w.:-]+)[^{}]{0,100}\}$")
_IN_PARAGRAPH = r"(?:(?!\n\s*\n).)"
_STRUCK = re.compile(
    rf"(?P<code>(?<!`)(?P<ticks>`++){_IN_PARAGRAPH}{{1,500}}?(?P=ticks)|\\~)"
    rf"|(?<!~)~~(?![\s~])(?:(?!~~){_IN_PARAGRAPH})++(?<!\s)~~(?!~)"
    r"|<(?P<tag>del|s|strike)(?: [^<>]*)?>(?:(?!</?(?P=tag)\b).)*+</(?P=tag)>",
    re.DOTALL,
)
# Left alone, the bullet of an item that is all struck would underline the line above it.
_EMPTIED_LINE = re.compile(r"^[ \t>]*+(?:(?:[-*+]|\d+[.)]) +(?:\[[ xX]\] +)?)?\0[\0 ]*+(?:\n|\Z)", re.MULTILINE)


def read_markdown(text: str) -> Document:
    text = _without_struck(text)
    front = _FRONT_MATTER.match(text)
    fields = {key.lower(): value.strip(" \"'") for key, value in _FIELD.findall(front[2])} if front else {}
    outline = _Scanner(text, front[0].rstrip().count("\n") + 1 if front and fields else 0).scan()
    dates = (parse_date(fields.get(key, "")) for key in ("updated", "last_updated", "lastmod", "date"))
    authors = (fields.get("author") or fields.get("authors", "")).strip("[]").split(",")
    return Document(
        title=fields.get("title", "").strip(">|-") or outline.first_heading,
        text=text,
        passages=cut_passages(text, outline),
        markup=pb.MARKUP_MARKDOWN,
        headings=outline.written,
        published=next(filter(None, dates), None) or stated_date(text),
        authors=[name for author in authors if (name := author.strip(" \"'"))],
    )


def _without_struck(text: str) -> str:
    if not re.search("~~|</(?:del|s|strike)>", text):
        return text
    lines, parts, row = text.split("\n"), [], 0
    tokens = _BLOCKS.parse("\n".join(_without_extensions(lines)[0]))
    code = [token.map for token in tokens if token.map and token.type in ("fence", "code_block")]
    for first, stop in [*code, [len(lines), len(lines)]]:
        prose = _STRUCK.sub(lambda found: found["code"] or "\0", "".join(f"{line}\n" for line in lines[row:first]))
        parts += [_EMPTIED_LINE.sub("", prose).replace("\0", ""), *(f"{line}\n" for line in lines[first:stop])]
        row = stop
    return "".join(parts).removesuffix("\n")


class _Scanner(LineScanner):
    def __init__(self, text: str, first_row: int) -> None:
        super().__init__(text)
        self._common, self._note_rows = _without_extensions([""] * first_row + self._lines[first_row:])

    def scan(self) -> Outline:
        tokens = _BLOCKS.parse("\n".join(self._common))
        items, in_alert = 0, False
        for index, token in enumerate(tokens):
            if token.level > _DEEPEST:
                raise too_deep(_DEEPEST)
            first, stop = token.map or (0, 0)
            match token.type:
                case "list_item_open" | "list_item_close":
                    items += token.nesting
                case "blockquote_open" | "blockquote_close":
                    in_alert = token.nesting > 0 and bool(_NOTE_LABEL.match(self._lines[first].lstrip("> ")))
                case "heading_open":
                    self._heading(int(token.tag[1]), tokens[index + 1].content)
                case "paragraph_open":
                    kind = pb.BLOCK_KIND_LIST_ITEM if items else pb.BLOCK_KIND_PARAGRAPH
                    is_note = in_alert or first in self._note_rows
                    self._paragraph(pb.BLOCK_KIND_NOTE if is_note else kind, tokens[index + 1].content, first, stop)
                case "fence" | "code_block":
                    self._code(token, first, stop)
                case "table_open":
                    self._outline.add(
                        pb.BLOCK_KIND_TABLE, *self._span(first, stop), header=self._span(first, first + 1)
                    )
                case "html_block":
                    self._html(*self._span(first, stop))
        return self._outline

    def _heading(self, level: int, source: str) -> None:
        explicit = _EXPLICIT_ID.search(source[-300:])
        inline = _INLINE.parseInline(source.removesuffix(explicit[0] if explicit else "")[:2000])[0].children or []
        name = "".join(t.content if t.type in ("text", "code_inline") else " " * ("break" in t.type) for t in inline)
        slug = re.sub(r"[^\w -]", "", name.strip().lower()).replace(" ", "-")
        self._outline.heading(level, name, explicit[1] if explicit else slug)

    def _paragraph(self, kind: Kind, content: str, first: int, stop: int) -> None:
        if _MDX.match(content):
            return
        line_start, end = self._span(first, stop)
        start = self._starts[first] + max(self._lines[first].rfind(content.partition("\n")[0].strip()), 0)
        if label := _NOTE_LABEL.match(self._text, start, end):
            kind, start = pb.BLOCK_KIND_NOTE, label.end()
        elif label := _ITEM_LABEL.match(self._text, start, end):
            start = label.end()
        comments = [found.span() for found in _COMMENT.finditer(self._text, start, end) if found[1]]
        self._prose(kind, start, end, comments, min(line_start, start))

    def _prose(self, kind: Kind, start: int, end: int, gaps: Sequence[Span], outer_start: int | None = None) -> None:
        for gap_start, gap_end in [*gaps, (end, end)]:
            first, last = trimmed(self._text, start, gap_start)
            if _has_own_words(self._text[first:last]):
                self._outline.add(kind, first, last, outer=(first if outer_start is None else outer_start, last))
            start, outer_start = gap_end, None

    def _code(self, token: Token, first: int, stop: int) -> None:
        outer = self._span(first, stop)
        if token.type == "fence":
            first += 1
            stop = min(stop, first + len(token.content.removesuffix("\n").split("\n")))
        language = re.match(r"[{. ]*([\w+#-]*)", token.info.lower())
        if token.content.strip() and language and language[1] not in ("toctree", "eval-rst"):
            start, end = self._starts[first], self._span(first, stop)[1]
            self._outline.add(
                pb.BLOCK_KIND_CODE, start, end, outer=(min(start, outer[0]), outer[1]), language=language[1]
            )

    def _html(self, start: int, end: int) -> None:
        for gap in _NOT_PROSE.finditer(self._text, start, end):
            self._prose(pb.BLOCK_KIND_PARAGRAPH, start, gap.start(), [])
            start = gap.end()
            if heading := _HTML_HEADING.match(gap[0]):
                self._outline.heading(int(heading[1]), html.unescape(_TAG.sub("", heading[2])))
            elif code := re.fullmatch(r"<pre[^<>]*>(?:<code[^<>]*>)?(.+?)(?:</code>)?</pre>", gap[0], re.DOTALL):
                span = trimmed(self._text, gap.start() + code.start(1), gap.start() + code.end(1))
                self._outline.add(pb.BLOCK_KIND_CODE, *span)
        self._prose(pb.BLOCK_KIND_PARAGRAPH, start, end, [])


def _has_own_words(source: str) -> bool:
    """False for badges, images and the lines of a table of contents."""
    source = re.sub(r"<a\b[^<>]*>[^<>]*</a>", "", source)
    return any(c.isalnum() for c in _TAG.sub("", _LINK.sub("", _LINK.sub("", source))))


def _without_extensions(lines: list[str]) -> tuple[list[str], set[int]]:
    """The same rows as CommonMark, without the admonitions of MkDocs and Docusaurus, and the rows that were in one."""
    common, note_rows = [], set()
    indents: list[tuple[int, bool]] = []
    fence, in_colons = "", False
    for row, line in enumerate(lines):
        bare = line.lstrip()
        while indents and bare and len(line.expandtabs(4)) - len(bare) < indents[-1][0]:
            indents.pop()
        if fence:
            fence = "" if bare.startswith(fence) and not bare.strip("`~ ") else fence
        elif opening := re.match(r"(`{3,})[^`]*$|(~{3,})", bare):
            fence = opening[1] or opening[2]
        elif note := _INDENTED_NOTE.match(line):
            indents.append((len(note[1]) + 4, bool(note[2])))
            line = ""
        elif re.fullmatch(r":{3,} ?(?:\{?\w[^:]*)?", bare.rstrip()):
            in_colons, line = bool(bare.strip(": ")), ""
        if in_colons or (indents and indents[-1][1]):
            note_rows.add(row)
        common.append(re.sub(rf"^(?: {{4}}|\t){{0,{len(indents)}}}", "", line) if indents else line)
    return common, note_rows
