"""One HTML file that runs no script and loads nothing."""

from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from itertools import count, groupby

from ..document.markdown import INFERENCE_MARK
from .charts import draw_chart
from .document import (
    Block,
    Chart,
    Code,
    Document,
    Doubt,
    Heading,
    Inference,
    Item,
    Mark,
    Paragraph,
    Quote,
    Reference,
    Span,
    Table,
    Words,
    plain,
)
from .shapes import as_svg

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"


def as_html(document: Document) -> str:
    return "\n".join(_Page(document).lines()) + "\n"


def _link(address: str, inner: str) -> str:
    return f'<a href="{escape(address)}" rel="noreferrer">{inner}</a>' if address else inner


class _Page:
    def __init__(self, document: Document) -> None:
        self._document, self._say, self._cards = document, document.say, count(1)

    def lines(self) -> Iterator[str]:
        document = self._document
        yield f'<!doctype html>\n<html lang="{escape(document.language)}">\n<head>\n<meta charset="utf-8">'
        yield f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
        yield '<meta name="generator" content="Citewell">'
        yield f"<title>{escape(plain(document.title))}</title>"
        yield f"<style>\n{(files(__package__) / 'page.css').read_text('utf-8')}</style>\n</head>\n<body>\n<main>"
        yield f'<h1>{self._spans(document.title)}</h1>\n<p class="byline">{escape(document.byline)}</p>'
        for tag, blocks in groupby(document.blocks, key=_list_tag):
            inner = "\n".join(map(self._block, blocks))
            yield f"<{tag}>\n{inner}\n</{tag}>" if tag else inner
        if document.references:
            yield f'<h2>{self._say("heading.references")}</h2>\n<ol class="references">'
            yield from map(self._reference, document.references)
            yield "</ol>"
        if document.legend:
            yield f'<p class="aside">{escape(document.legend)}</p>'
        yield "</main>\n</body>\n</html>"

    def _block(self, block: Block) -> str:
        match block:
            case Heading():
                return f"<h{block.level + 1}>{self._spans(block.words)}</h{block.level + 1}>"
            case Paragraph():
                return ('<p class="lead-in">' if block.leads_in else "<p>") + f"{self._spans(block.spans)}</p>"
            case Item():
                return (f'<li value="{block.step}">' if block.step else "<li>") + f"{self._spans(block.spans)}</li>"
            case Code():
                return f"<pre><code>{escape(block.text)}</code></pre>"
            case Table():
                head = f"<thead>{self._row(block.rows[0], 'th')}</thead>" if block.has_header else ""
                body = "\n".join(self._row(row, "td") for row in block.rows[block.has_header :])
                return f'<div class="table"><table>{head}<tbody>\n{body}\n</tbody></table></div>'
            case Chart():
                picture = as_svg(draw_chart(block), block.title, self._document.language)
                caption = f"{escape(block.title)} {self._spans(block.marks)}"
                return f"<figure><figcaption>{caption}</figcaption>\n{picture}</figure>"

    def _row(self, cells: list[list[Span]], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{self._spans(cell)}</{tag}>" for cell in cells) + "</tr>"

    def _spans(self, spans: Iterable[Span]) -> str:
        return "".join(map(self._span, spans))

    def _span(self, span: Span) -> str:
        match span:
            case Words():
                text = f"<code>{escape(span.text)}</code>" if span.code else escape(span.text)
                return f"<strong>{text}</strong>" if span.bold else text
            case Mark():
                reference = span.reference
                origin = f'<span class="origin">{escape(reference.title)} ({escape(reference.standing)})</span>'
                return self._with_card(span.text, "".join(map(self._quote, span.quotes)) + origin)
            case Inference():
                grounds = "".join(f'<span class="quote">{escape(text)}</span>' for text in span.grounds)
                legend = f'<span class="origin">{escape(self._document.legend)}</span>'
                return self._with_card(INFERENCE_MARK, grounds + legend)
            case Doubt():
                return f'<em class="doubt">{escape(span.text)}</em>'

    def _with_card(self, label: str, inner: str) -> str:
        """Not a link, so that a tap shows the card instead of leaving it."""
        id_ = f"card_{next(self._cards)}"
        return (
            f'<span class="cite"><span class="mark" tabindex="0" aria-describedby="{id_}">{escape(label)}</span>'
            f'<span class="card" role="note" id="{id_}">{inner}</span></span>'
        )

    def _quote(self, quote: Quote) -> str:
        where = " · ".join(
            filter(None, [escape(quote.page), quote.link and _link(quote.link, self._say("export.open"))])
        )
        kind = "quote laid-out" if quote.laid_out else "quote"
        return f'<span class="{kind}">{self._spans(quote.words)} <span class="where">{where}</span></span>'

    def _reference(self, reference: Reference) -> str:
        quotes = "\n".join(map(self._quote, reference.quotes))
        return (
            f'<li><span class="number">[{reference.number}]</span>{escape(reference.title)}'
            f' <span class="aside">({escape(reference.standing)})</span>'
            f'<span class="address">{_link(reference.link, escape(reference.address))}</span>\n'
            f"<details><summary>{self._say('export.quotes')} ({len(reference.quotes)})</summary>{quotes}</details></li>"
        )


def _list_tag(block: Block) -> str:
    return ("ol" if block.step else "ul") if isinstance(block, Item) else ""
