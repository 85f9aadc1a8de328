"""Drafts a section with a language model, which sees findings only and cites them by number."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from citewell import v1 as pb
from citewell._server.llm import ModelSession, ModelUnavailable, ReplyCutOff, as_data, estimate_tokens, load_prompt
from citewell._text.language import language_name, primary

from .evidence import Evidence
from .extractive import draft_extractively
from .parser import DraftParser

# Each batch costs one call to the judge. Only the opening is worth hurrying.
_SENTENCES_PER_BATCH = 6
_TOKENS_PER_WORD = 3.5
_WORDS_FOR_A_SENTENCE = 30
_BUILDING_ON = "The last evidence is stated in other sections, which this one builds on. Use it only as a premise."
_MANNER = {
    pb.REPORT_FORMAT_TECHNICAL: "The reader is a practitioner. Show code where it helps.",
    pb.REPORT_FORMAT_ACADEMIC: "The reader is a scholar. Write formal running prose, without lists.",
}


async def draft_with_model(
    model: ModelSession, layout: pb.ReportLayout, brief: pb.SectionBrief, written: Sequence[pb.Draft]
) -> AsyncGenerator[pb.DraftSectionResponse]:
    is_opening = brief.role == pb.SECTION_ROLE_ANSWER
    system = "\n".join(load_prompt(__package__, name) for name in (["write"] if is_opening else ["write", "section"]))
    task = _task(layout, brief, written)
    reply_tokens = 300 + round(_TOKENS_PER_WORD * _words(brief))
    room = model.room(system, reply_tokens) - estimate_tokens(task)
    evidence = Evidence([*brief.findings, *brief.given_findings], room, with_code=not is_opening)
    parser = DraftParser(evidence, brief.heading, written, batch=_SENTENCES_PER_BATCH, hurry=is_opening and not written)
    sent = list(written)
    try:
        async with aclosing(model.stream(system, f"{evidence.prompt()}\n{task}", max_tokens=reply_tokens)) as pieces:
            async for piece in pieces:
                for batch in parser.feed(piece):
                    sent += batch
                    yield pb.DraftSectionResponse(drafts=batch)
    except ReplyCutOff:
        message = f"The model ran out of tokens in “{brief.heading}”; the section ends at its last whole sentence."
        warning = pb.Warning(reason="SECTION_CUT_SHORT", message=message, subject=brief.id)
        yield pb.DraftSectionResponse(drafts=parser.finish(cut_off=True), warnings=[warning])
    except ModelUnavailable as failure:
        whole = parser.finish(cut_off=True)
        drafts = [*whole, *draft_extractively(layout, brief, [*sent, *whole])]
        yield pb.DraftSectionResponse(drafts=drafts, warnings=[failure.warning("writing")])
    else:
        yield pb.DraftSectionResponse(drafts=parser.finish(cut_off=False))


def _words(brief: pb.SectionBrief) -> int:
    return max(brief.target_words, _WORDS_FOR_A_SENTENCE)


def _task(layout: pb.ReportLayout, brief: pb.SectionBrief, written: Sequence[pb.Draft]) -> str:
    lines = [f"<question>{as_data(layout.question)}</question>"]
    if brief.role == pb.SECTION_ROLE_ANSWER:
        lines.append(
            "Write the report's opening. Answer the question directly in the first sentence. If it is a broad one, "
            "go on to the few themes that run through the evidence and what matters most, and leave the details to "
            "the sections that follow. Use no subheadings, tables or code."
        )
    else:
        lines.append(f"<section>{as_data(brief.heading)}: {as_data(brief.purpose)}</section>")
        body = [other for other in layout.sections if other.role == pb.SECTION_ROLE_BODY and other.id != brief.id]
        if body:
            lines.append(f"<other_sections>{as_data('; '.join(other.heading for other in body))}</other_sections>")
        if brief.given_findings:
            lines.append(_BUILDING_ON)
        lines.append(_MANNER.get(layout.report_format, _MANNER[pb.REPORT_FORMAT_TECHNICAL]))
    if written:
        lines += ["<written>", as_data(" ".join(draft.text for draft in written)), "</written>"]
        lines.append("That much of the section is already written. Give only what is still missing after it.")
    in_characters = primary(layout.language) in ("zh", "ja")
    size = f"{2 * _words(brief)} characters of prose" if in_characters else f"{_words(brief)} words"
    lines.append(f"Write in {language_name(layout.language)}, up to about {size} in all.")
    return "\n".join(lines)
