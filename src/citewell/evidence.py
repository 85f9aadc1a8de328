"""When two quotes, or two sources, are the same one."""

from collections.abc import Iterable

from citewell import v1 as pb


def place(quote: pb.Quote) -> tuple[str, int, int]:
    return quote.source_id, quote.start, quote.end


def distinct_quotes(quotes: Iterable[pb.Quote]) -> list[pb.Quote]:
    return list({place(quote): quote for quote in quotes}.values())


def copy_group(source: pb.Source) -> str:
    return source.copy_group or source.id
