"""Has sections written from given findings, by the gateway's loop and the real reporting and validation."""

import re
from contextlib import asynccontextmanager
from types import SimpleNamespace

from citewell import v1 as pb
from citewell.gateway.research.write import check_drafts, write_sections
from citewell.gateway.runtime.context import CallContext
from citewell.gateway.runtime.services import GatewaySettings
from tests.support.services import service


def finding(*texts, kind=pb.BLOCK_KIND_PARAGRAPH, source="s", part="q1", **fields):
    quotes = [
        pb.Quote(source_id=source, text=text, start=200 * n, end=200 * n + len(text), kind=kind)
        for n, text in enumerate(texts)
    ]
    return pb.Finding(quotes=quotes, sub_question_id=part, **fields)


def research(*findings, sections=({"heading": "Plans"},), question="Which plan?", **plan):
    """Section n is "sn", and its sub-question "qn"."""
    request = pb.ArrangeReportRequest(plan={"question": question, "language": "en", **plan}, findings=findings)
    request.assessment.answered = True
    request.sources.extend(pb.Source(id=id_) for id_ in {quote.source_id for f in findings for quote in f.quotes})
    for number, section in enumerate(sections, 1):
        request.plan.outline.add(id=f"s{number}", sub_question_ids=[f"q{number}"], **section)
        request.plan.sub_questions.add(id=f"q{number}")
    return request


def script(writing, *, false=(), rewrite=""):
    """The judge fails whatever has one of the `false` words. `writing` is a reply, or makes one of the prompt."""

    def reply(request):
        if request.wants("stated"):
            lines = re.findall(r"(?m)^(\d+)\. (.*)", request.user.partition("<sentences>")[2])
            failed = [int(number) for number, line in lines if any(word in line for word in false)]
            passed = [int(number) for number, _ in lines if int(number) not in failed]
            is_reasoned = re.search("from the question:|suggests:", request.user)
            failures = [{"sentence": number, "verdict": "unsupported"} for number in failed]
            return {"follows" if is_reasoned else "stated": passed, "failed": failures}
        if request.wants("sentences"):
            return {"sentences": [{"sentence": 1, "text": rewrite}]}
        return writing(request.user) if callable(writing) else writing

    return reply


class Context(CallContext):
    """Keeps sentences and events in memory."""

    def __init__(self, services):
        super().__init__(services, "")
        self.stored, self.events = {}, {}

    async def retrying(self, attempt, service=""):
        return await attempt()

    async def sentences(self):
        return self.stored

    async def add_sentences(self, section_id, first_position, batch):
        assert first_position == len(self.stored.setdefault(section_id, []))
        self.stored[section_id] += batch

    def emit(self, entry):
        self.events |= dict(entry.events)

    async def write(self, request):
        return {section.brief.id: section for section in await write_sections(self, request)}

    async def check(self, drafts, before=()):
        checked = [pb.CheckedDraft(draft=draft) for draft in drafts]
        return await check_drafts(self, pb.ReportLayout(question="Why?"), "", checked, before=before)


@asynccontextmanager
async def writing_context():
    async with service("validation") as validation, service("reporting") as reporting:
        yield Context(SimpleNamespace(validation=validation, reporting=reporting, settings=GatewaySettings.load()))


def texts(section):
    return [each.draft.text for each in section.sentences if each.draft.text]
