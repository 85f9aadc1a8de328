"""Revises part of a finished section: with a language model, or else by quoting more or leaving out."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from functools import partial

from citewell import v1 as pb
from citewell._reports.evidence import place
from citewell._server.budgets import reached_in
from citewell._server.limits import MOST_CLAIMS, check_size
from citewell._server.llm import ModelSession, as_data, estimate_tokens, load_prompt, with_fallback
from citewell._text.language import language_name, primary
from citewell._text.phrases import Phrases
from citewell._text.terms import count_words
from citewell.errors import FailedPrecondition, InvalidArgument

from ..selection import in_reading_order, within_words
from .evidence import Evidence, caveats
from .parser import DraftParser
from .quoting import label_of, quoted
from .shortening import LABELS, shortened, topic_of, words_in

_Reviser = Callable[[pb.ReviseDraftsRequest], Awaitable[pb.ReviseDraftsResponse]]

_FEWEST_ADDED_WORDS, _MOST_ADDED_WORDS = 120, 400
_QUOTED_WORDS_PER_WRITTEN = 3
_SURELY_RELEVANT = 0.5
_TOKENS_PER_WORD = 3.5
_OPENINGS = {pb.LAYOUT_INLINE: " ", pb.LAYOUT_LIST_ITEM: "\n- ", pb.LAYOUT_SUBHEADING: "\n\n### "}
_TASKS = {
    pb.REFINE_ACTION_EXPAND: "Rewrite the passage at greater length. Keep all that it says, and work in the further "
    "evidence that bears on it: reasons, conditions, examples.",
    pb.REFINE_ACTION_POLISH: "Rewrite the passage so that it reads clearly and flows. Keep all that it says, and add "
    "nothing.",
    pb.REFINE_ACTION_SHORTEN: "Rewrite the passage more briefly. Keep what matters most to the question.",
    pb.REFINE_ACTION_SUPPLEMENTARY_SEARCH: "The passage stays as it is. Write what follows it: only what the further "
    "evidence adds to it, or says against it.",
}


async def revise(model: ModelSession | None, request: pb.ReviseDraftsRequest) -> pb.ReviseDraftsResponse:
    _check(request)
    reviser: _Reviser = _locally
    done = await with_fallback("revising", model, lambda m: partial(_with_model, m), reviser, lambda r: r(request))
    if request.action == pb.REFINE_ACTION_POLISH and done.method == pb.METHOD_LOCAL and not reached_in(done.warnings):
        why = done.warnings[0].message if done.warnings else "None is set."
        raise FailedPrecondition(f"Polishing needs a language model. {why}", reason="MODEL_REQUIRED")
    del done.value.drafts[MOST_CLAIMS:], done.value.additions[MOST_CLAIMS:]
    return done.stamp(done.value)


def _check(request: pb.ReviseDraftsRequest) -> None:
    if request.action not in _TASKS:
        raise InvalidArgument("The action must be EXPAND, POLISH, SHORTEN or SUPPLEMENTARY_SEARCH.", field="action")
    if not request.selection:
        raise InvalidArgument("The selection is empty.", field="selection")
    check_size(len(request.selection), MOST_CLAIMS, "The selection has {} sentences", "selection")
    if not all(finding.quotes for finding in request.findings):
        raise InvalidArgument("A finding has no quote.", field="findings")


def _added_words(request: pb.ReviseDraftsRequest) -> int:
    return min(max(words_in(request.selection), _FEWEST_ADDED_WORDS), _MOST_ADDED_WORDS)


async def _locally(request: pb.ReviseDraftsRequest) -> pb.ReviseDraftsResponse:
    if request.action == pb.REFINE_ACTION_SHORTEN:
        return pb.ReviseDraftsResponse(drafts=shortened(request.selection, f"{request.question} {request.instruction}"))
    expanding = request.action == pb.REFINE_ACTION_EXPAND
    sure = [finding for finding in request.findings if not expanding or finding.relevance >= _SURELY_RELEVANT]
    chosen = in_reading_order(within_words(sure, _added_words(request)))
    lapsed = caveats(request.sources, Phrases(request.language))
    drafts = quoted(chosen, request.question, caveats=lapsed)
    if not drafts or chosen[0].quotes[0].source_id in lapsed:
        return pb.ReviseDraftsResponse(additions=drafts)
    body = drafts[1:] if drafts[0].layout == pb.LAYOUT_RUN_IN_HEADING else drafts
    # More from under the same heading needs no label, and anything else must not seem to be that.
    above = next((topic_of(draft) for draft in reversed(request.selection) if draft.quotes), ())
    if above == topic_of(body[0]) or not (label := label_of(chosen[0])).text:
        return pb.ReviseDraftsResponse(additions=body)
    body[0].layout = pb.LAYOUT_INLINE if body[0].layout == pb.LAYOUT_PARAGRAPH else body[0].layout
    return pb.ReviseDraftsResponse(additions=[label, *body])


async def _with_model(model: ModelSession, request: pb.ReviseDraftsRequest) -> pb.ReviseDraftsResponse:
    adding = request.action == pb.REFINE_ACTION_SUPPLEMENTARY_SEARCH
    own, passage = _numbered(request.selection)
    words = _target_words(request)
    system, task = load_prompt(__package__, "revise"), _task(request, passage, words, len(own))
    reply_tokens = 300 + round(_TOKENS_PER_WORD * words)
    further = within_words(request.findings, _QUOTED_WORDS_PER_WRITTEN * _added_words(request))
    room = model.room(system, reply_tokens) - estimate_tokens(task)
    evidence = Evidence([*own, *further], room, sources=request.sources)
    # The passage's marks are right only if none of its own evidence was left out.
    if any(list(map(place, evidence.quotes([n]))) != list(map(place, f.quotes)) for n, f in enumerate(own, 1)):
        raise InvalidArgument("The selection is too long for the model; select less.", field="selection")
    parser = DraftParser(evidence, request.heading, request.selection if adding else (), language=request.language)
    drafts: list[pb.Draft] = []
    async with aclosing(model.stream(system, f"{evidence.prompt()}\n{task}", max_tokens=reply_tokens)) as pieces:
        async for piece in pieces:
            drafts += (draft for batch in parser.feed(piece) for draft in batch)
    drafts += parser.finish(cut_off=False)
    if adding:
        return pb.ReviseDraftsResponse(additions=drafts)
    if request.action == pb.REFINE_ACTION_SHORTEN and not 0 < words_in(drafts) < words_in(request.selection):
        return await _locally(request)
    return pb.ReviseDraftsResponse(drafts=drafts)


def _numbered(selection: Sequence[pb.Draft]) -> tuple[list[pb.Finding], str]:
    """The selection's evidence, and the selection as its writer would have marked it."""
    findings: list[pb.Finding] = []
    parts = []
    for draft in selection:
        finding, mark = pb.Finding(quotes={place(quote): quote for quote in draft.quotes}.values()), ""
        if draft.layout not in LABELS and any(quote.kind != pb.BLOCK_KIND_TERM for quote in draft.quotes):
            findings += [] if finding in findings else [finding]
            kind = "code " if draft.layout == pb.LAYOUT_CODE else "infer " if draft.inference else ""
            formulas = f"; = {'; '.join(draft.formulas)}" if draft.formulas else ""
            mark = f"[{kind}{findings.index(finding) + 1}{formulas}]"
        text = "" if draft.layout == pb.LAYOUT_CODE else as_data(draft.text)
        text += ":" if draft.layout == pb.LAYOUT_RUN_IN_HEADING else ""
        parts.append(_OPENINGS.get(draft.layout, "\n\n") + f"{text} {mark}".strip())
    return findings, "".join(parts).strip()


def _target_words(request: pb.ReviseDraftsRequest) -> int:
    words = sum(count_words(draft.text) for draft in request.selection if draft.layout != pb.LAYOUT_CODE)
    return {
        pb.REFINE_ACTION_EXPAND: words + _added_words(request),
        pb.REFINE_ACTION_SHORTEN: max(words // 2, 5),
        pb.REFINE_ACTION_SUPPLEMENTARY_SEARCH: _added_words(request),
    }.get(request.action, round(1.1 * words) + 5)


def _task(request: pb.ReviseDraftsRequest, passage: str, words: int, own: int) -> str:
    data = {
        "question": request.question,
        "section": request.heading,
        "before": request.preceding_text,
        "after": request.following_text,
        "wish": request.instruction,
    }
    lines = [f"<{tag}>{as_data(text)}</{tag}>" for tag, text in data.items() if text]
    lines += ["<passage>", passage, "</passage>", _TASKS[request.action]]
    if request.findings:
        lines.append(f"The further evidence starts at number {own + 1}.")
    size = f"{2 * words} characters of prose" if primary(request.language) in ("zh", "ja") else f"{words} words"
    lines.append(f"Write in {language_name(request.language or 'en')}, up to about {size}.")
    return "\n".join(lines)
