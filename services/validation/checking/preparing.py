"""Splits a text into claims, and words the query for each."""

import re

from citewell import v1 as pb
from citewell._server import limits
from citewell._text.free_text import free_sentence_spans
from citewell._text.grounding import find_names
from citewell._text.lexicons import pattern
from citewell.errors import InvalidArgument

_HEADING = re.compile(r"^ {0,3}#{1,6} +", re.MULTILINE)


def prepare_claims(request: pb.PrepareClaimsRequest) -> pb.PrepareClaimsResponse:
    reply = pb.PrepareClaimsResponse(claims=request.claims or _split(request.text))
    for claim in reply.claims:
        # A sentence about "it" is searched for with the names before it.
        names = find_names(f"x {claim.preceding_text}") if pattern("checking.refers_back").match(claim.text) else []
        claim.query = " ".join([*names[:4], *claim.text.split()])[: limits.LONGEST_STATEMENT]
    return reply


def _split(text: str) -> list[pb.Claim]:
    spans = free_sentence_spans(text)
    headings = {heading.end() for heading in _HEADING.finditer(text)}
    spans = [(a, b) for a, b in spans if a not in headings or re.search(r"\d", text[a:b])] or spans
    if not spans:
        raise InvalidArgument("The text has no words.", field="text")
    limits.check_size(len(spans), limits.MOST_CLAIMS, "The text has {} sentences", "text")
    limits.check_size(max(b - a for a, b in spans), limits.LONGEST_STATEMENT, "A sentence has {} characters", "text")
    before = ["", *(text[start:end] for start, end in spans)]
    return [pb.Claim(text=text[a:b], start=a, preceding_text=before[n]) for n, (a, b) in enumerate(spans)]
