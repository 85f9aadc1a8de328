"""What code can tell about a claim by itself."""

import re
from collections.abc import Iterable

from citewell import v1 as pb
from citewell._text.figures import find_figures
from citewell._text.grounding import Grounds, evidence_text
from citewell._text.markup import quote_text, table_cells
from citewell._text.negation import is_negated
from citewell._text.terms import count_words, terms

from .evidence import bare
from .formulas import derives

_LONGEST_LABEL_WORDS = 30
_LONGEST_CONNECTIVE_WORDS = 16
# All that a lead-in may say beside the question's own words.
_DISCOURSE = frozenset(
    terms(
        "following follows example examples instance section summary short brief main key points steps options ways "
        "listed shown shows illustrates table code sources say consider several two three four five practices "
        "如下 以下 下面 示例 例如 举例 要点 步骤 主要 包括 总结 简而言之 所示 代码 几点 方面 做法",
        characters=True,
    )
)
_PARTLY_SAME_WORDING = 0.5


def result(
    claim: pb.Claim,
    verdict: pb.Verdict.ValueType,
    method: pb.CheckMethod.ValueType,
    support: float,
    objection: str = "",
) -> pb.ClaimResult:
    supported = verdict == pb.VERDICT_SUPPORTED
    return pb.ClaimResult(
        check=pb.Check(verdict=verdict, method=method, support=support),
        reason=objection,
        quote_indexes=range(len(claim.quotes)) if supported else (),
        inferred=supported and method != pb.CHECK_METHOD_VERBATIM and (claim.inference or bool(claim.formulas)),
    )


def settle(claim: pb.Claim, question: str) -> pb.ClaimResult | None:
    """The result, or None if only the meaning can decide."""
    if claim.code:
        return _check_code(claim)
    if not claim.label and not claim.formulas and (verbatim := _verbatim(claim)):
        return verbatim
    if objection := _objection(claim, question):
        return _unsupported(claim, objection)
    if claim.label:
        too_long = count_words(claim.text) > _LONGEST_LABEL_WORDS
        return _unsupported(claim, "It is too long for a heading.") if too_long else _no_claim(claim)
    if _merely_connects(claim.text, question):
        return _no_claim(claim)
    return None if claim.quotes else _unsupported(claim, "It cites no evidence.")


def _verbatim(claim: pb.Claim) -> pb.ClaimResult | None:
    """Only a whole quote counts: a part of one may have lost its "not" or its "if"."""
    said = bare(claim.text)
    if not said or not any(said in map(bare, _readings(quote)) for quote in claim.quotes):
        return None
    outcome = result(claim, pb.VERDICT_SUPPORTED, pb.CHECK_METHOD_VERBATIM, 1)
    own_source = {quote.source_id for quote in claim.quotes if said in map(bare, _readings(quote))}
    outcome.quote_indexes[:] = [
        index
        for index, quote in enumerate(claim.quotes)
        if said in map(bare, _readings(quote))
        or quote.kind in (pb.BLOCK_KIND_TERM, pb.BLOCK_KIND_TABLE)
        or (quote.source_id not in own_source and _shares_most_words(claim.text, quote))
    ]
    return outcome


def under_quoted_header(claim: pb.Claim) -> bool:
    """True too of what has no header."""
    header = bare(" | ".join(claim.columns))
    return not header or any(header in map(bare, _readings(quote)) for quote in claim.quotes)


def _readings(quote: pb.Quote) -> Iterable[str]:
    if quote.kind == pb.BLOCK_KIND_TABLE:
        return (" | ".join(table_cells(row, quote.markup)) for row in quote.text.splitlines())
    return (quote_text(quote),)


def _shares_most_words(text: str, quote: pb.Quote) -> bool:
    said = set(terms(text))
    return len(said.intersection(terms(quote.text))) >= _PARTLY_SAME_WORDING * len(said)


def _check_code(claim: pb.Claim) -> pb.ClaimResult:
    lines = _code_lines(claim.text)
    for index, quote in enumerate(claim.quotes):
        if lines.strip() and quote.kind == pb.BLOCK_KIND_CODE and lines in _code_lines(quote_text(quote)):
            outcome = result(claim, pb.VERDICT_SUPPORTED, pb.CHECK_METHOD_VERBATIM, 1)
            outcome.quote_indexes[:] = [index]
            return outcome
    return _unsupported(claim, "The code is not in the quotes.")


def _code_lines(code: str) -> str:
    return "\n" + "".join(f"{line.rstrip()}\n" for line in code.splitlines() if line.strip())


def _objection(claim: pb.Claim, question: str) -> str:
    evidence = evidence_text(claim.quotes)
    with_question = Grounds(f"{evidence}\n{question}")
    # A question may hold a false figure, so only a heading may repeat one.
    grounds = with_question if claim.label else Grounds(evidence)
    if links := grounds.missing_links(claim.text):
        return f"The quotes do not give the link {links[0]}."
    figures = find_figures(claim.text)
    if wrong := [formula for formula in claim.formulas if not any(derives(formula, f, grounds) for f in figures)]:
        return f"The formula {wrong[0]} does not lead from the quotes' figures to one in the sentence."
    for figure in grounds.missing_figures(claim.text):
        if not any(derives(formula, figure, grounds) for formula in claim.formulas):
            return f"The quotes do not give the figure {claim.text[figure.start : figure.end]}."
    if names := with_question.missing_names(claim.text, heading=claim.label):
        return f"The quotes do not mention {', '.join(names)}."
    return ""


def _merely_connects(text: str, question: str) -> bool:
    """A short lead-in that says nothing of its own, such as "The main points are:"."""
    if not re.search(r"[:：]\s*$", text) or count_words(text) > _LONGEST_CONNECTIVE_WORDS or is_negated(text):
        return False
    # Pairs of characters straddle word boundaries, so those scripts are compared by single characters.
    said = {term for term in terms(text, characters=True) if term.isascii() or len(term) != 2}
    return bool(said & _DISCOURSE) and said <= _DISCOURSE.union(terms(question + "的是有", characters=True))


def _unsupported(claim: pb.Claim, objection: str) -> pb.ClaimResult:
    return result(claim, pb.VERDICT_UNSUPPORTED, pb.CHECK_METHOD_RULES, 0, objection)


def _no_claim(claim: pb.Claim) -> pb.ClaimResult:
    return result(claim, pb.VERDICT_NO_CLAIM, pb.CHECK_METHOD_RULES, 1)
