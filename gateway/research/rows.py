"""What tables and schemas share: finding rows, a node for each row, and the values that come of it."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from citewell import v1 as pb
from citewell._reports.output_schema import SUBJECT
from citewell._reports.table import LONGEST_NAME, MOST_ROWS, place_id
from citewell._server.privacy import is_private
from citewell.errors import one_line

from ..runtime.budget import reason_to_stop
from ..runtime.context import RunContext
from ..runtime.store.entries import Entry
from ..runtime.workflows import workflow
from . import events
from .evidence import cited, without_fingerprints
from .investigate import investigate
from .nodes import lookup_plan, new_node
from .publish import publish
from .rounds import record_round

NODES_AT_ONCE = 8
_MOST_PASSES = 12
_PASSAGES_FOR_AN_ANGLE, _PASSAGES_FOR_A_ROW, _PASSAGES_FOR_A_FIELD = 100, 12, 4
_NAMES_IN_A_QUERY = 8


@workflow
async def investigate_within_budget(context: RunContext, node: pb.Node) -> pb.NodeResult:
    """The result has no round if the budget was spent before the node's turn came."""

    async def check() -> pb.Assessments:
        return pb.Assessments(warnings=filter(None, [reason_to_stop()]))

    if (await context.step(f"{node.question.id}/budget", pb.STAGE_CONFIDENCE, check)).warnings:
        return pb.NodeResult()
    return await investigate(context, node)


@workflow
async def find_rows(context: RunContext, node: pb.Node) -> pb.FoundRows:
    """Pass after pass, until one brings no new row. Each reads only what the others have not."""
    found = pb.FoundRows(completeness=pb.COMPLETENESS_CUT_SHORT)
    rows: dict[str, pb.Finding] = {}
    sources: dict[str, pb.Source] = {}
    read: Sequence[str] = ()
    while len(found.passes) < _MOST_PASSES and len(rows) <= MOST_ROWS:
        own = _next_pass(node, len(found.passes) + 1, list(rows.values()), sources, read)
        result = await context.child(investigate_within_budget if rows else investigate, own.question.id, own)
        by_model = result.method == pb.METHOD_LANGUAGE_MODEL
        has_read = set(result.read_passage_ids).difference(read) or result.unread_passages
        # With the model gone or the budget spent, a pass shows nothing of whether there are more.
        if not result.rounds or (rows and has_read and not by_model):
            break
        count, read = len(rows), list(result.read_passage_ids)
        for finding in result.findings:
            rows.setdefault(finding.subject.casefold() if by_model else finding.quotes[0].source_id, finding)
        sources |= {source.id: source for source in result.sources}
        result.ClearField("read_passage_ids")
        found.passes.append(result)
        if not (count or by_model):
            found.completeness = pb.COMPLETENESS_MATCHING_DOCUMENTS
            break
        if len(rows) == count:
            found.completeness = pb.COMPLETENESS_NO_MORE_FOUND
            break
    found.rows.extend(list(rows.values())[:MOST_ROWS])
    return found


def _next_pass(
    first: pb.Node, number: int, rows: Sequence[pb.Finding], sources: dict[str, pb.Source], read: Iterable[str]
) -> pb.Node:
    node = pb.Node(given_findings=rows, given_sources=(sources[id_] for id_ in cited(rows)), read_passage_ids=read)
    node.MergeFrom(first)
    node.question.id, node.goal, node.max_children = f"{first.question.id}-pass{number}", pb.GOAL_ROWS, 0
    node.max_shared_sources, node.in_run_rounds = 0, False
    # Names together find the lists and indexes that hold them, and one row's own words the rows that are put alike.
    names = " ".join(row.subject for row in rows[-_NAMES_IN_A_QUERY:])
    for text in (names, rows[-1].claim) if rows else ():
        private = any(map(is_private, node.given_sources))
        node.leads.add(query=pb.Query(query=one_line(text, 2 * LONGEST_NAME)), private=private)
    for lead in node.leads:
        lead.query.max_passages = min(2, number) * _PASSAGES_FOR_AN_ANGLE
    return node


@dataclass(frozen=True)
class Subject:
    """What a row's values belong to: a thing by its name, one document, or the sources as a whole."""

    name: str = ""
    # What named it, if the caller did not.
    findings: Sequence[pb.Finding] = ()
    source_id: str = ""
    # The chance that it is the right name.
    score: float = 1

    def fill(self, question: str) -> str:
        return question.replace(SUBJECT, self.name)


@dataclass
class Research:
    """Runs nodes a few at once, begun in the order in which they are added, and keeps what they cite."""

    context: RunContext
    request: pb.RunRequest
    plan: pb.Plan
    values: pb.Values = field(default_factory=pb.Values)
    sources: dict[str, pb.Source] = field(default_factory=dict)
    quotes: dict[str, pb.Quote] = field(default_factory=dict)
    rated: list[pb.RatedFinding] = field(default_factory=list)
    _rounds: int = 0
    _slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(NODES_AT_ONCE))

    def node(self, id_: str, subject: Subject, fields: Sequence[pb.Field], goal: pb.Goal.ValueType) -> pb.Node:
        """All its values share one search and one reading."""
        wanted = pb.Node(wanted=[each.wanted for each in fields]).wanted
        for each in wanted:
            each.subject, each.question = subject.name, subject.fill(each.question)
        questions = [subject.fill(each.question) for each in fields]
        whole = " ".join([subject.name, *(each.name or each.question for each in wanted)]).strip()
        question = pb.SubQuestion(id=id_, question=questions[0] if len(fields) == 1 else whole)
        node = new_node(self.request, lookup_plan(self.plan, [question.question]), question, goal=goal, leads=())
        node.wanted.extend(wanted)
        node.given_findings.extend(subject.findings)
        node.given_sources.extend(self.sources[id_] for id_ in cited(subject.findings))
        node.private, node.generated_question = any(map(is_private, node.given_sources)), True
        within = [subject.source_id] if subject.source_id else []
        node.leads.add(query=pb.Query(query=question.question, source_ids=within, names=filter(None, [subject.name])))
        is_a_row = not self.request.HasField("output_schema")
        node.leads[0].query.max_passages = _PASSAGES_FOR_A_ROW * is_a_row
        # On the web, each query is paid for.
        if len(fields) > 1 and (within or not (is_a_row and self.request.scope.web)):
            for text in questions:
                node.leads.add(query=pb.Query(query=text, source_ids=within, max_passages=_PASSAGES_FOR_A_FIELD))
        if subject.findings and not within:
            found_in = cited(subject.findings)
            node.leads.add(
                query=pb.Query(query=question.question, source_ids=found_in, max_passages=_PASSAGES_FOR_A_ROW)
            )
        return node

    def begin(self, node: pb.Node) -> "asyncio.Task[pb.NodeResult]":
        async def in_turn() -> pb.NodeResult:
            async with self._slots:
                return await self.context.child(investigate_within_budget, node.question.id, node)

        return self.context.in_background(in_turn())

    def begin_finding(self, node: pb.Node) -> "asyncio.Task[pb.FoundRows]":
        async def in_turn() -> pb.FoundRows:
            async with self._slots:
                return await self.context.child(find_rows, node.question.id, node)

        return self.context.in_background(in_turn())

    def record(self, result: pb.NodeResult) -> None:
        """Each node is one of the run's rounds. They must be recorded in a fixed order."""
        for record in result.rounds:
            record.number = self._rounds = self._rounds + 1
            record_round(self.context, record)

    def keep(self, result: pb.NodeResult) -> None:
        self.sources |= {source.id: source for source in without_fingerprints(result.sources)}
        for assessed in result.answer_assessments or [result.assessment]:
            self.rated += assessed.findings if assessed.answered or not result.answers else ()

    def cite(self, quotes: Iterable[pb.Quote]) -> list[str]:
        placed = {place_id(quote): quote for quote in quotes}
        self.quotes |= placed
        return list(placed)

    def is_cited(self, finding: pb.Finding) -> bool:
        return all(place_id(quote) in self.quotes for quote in finding.quotes)

    def cell(self, result: pb.NodeResult, index: int) -> pb.Cell:
        if index >= len(result.answers):
            return pb.Cell(state=pb.CELL_STATE_NOT_STATED if result.rounds else pb.CELL_STATE_NOT_RESEARCHED)
        answer, assessed = result.answers[index], result.answer_assessments[index]
        if not (answer.not_applicable or (answer.text and assessed.answered and not answer.false_premise)):
            return pb.Cell(state=pb.CELL_STATE_AMBIGUOUS if answer.ambiguous else pb.CELL_STATE_NOT_STATED)
        cell = pb.Cell(citation_ids=self.cite(quote for link in answer.chain for quote in link.quotes))
        if answer.not_applicable:
            cell.state = pb.CELL_STATE_NOT_APPLICABLE
        elif not answer.HasField("value"):
            cell.state, cell.confidence.reason = pb.CELL_STATE_NOT_CONVERTIBLE, answer.gaps[0]
        else:
            against = self.cite(quote for link in answer.chain for quote in link.contradicting)
            cell.MergeFrom(pb.Cell(text=answer.text, value=answer.value, confidence=assessed.confidence))
            cell.contradicting_citation_ids.extend(against)
            cell.state = pb.CELL_STATE_DISPUTED if against else pb.CELL_STATE_FILLED
        return cell

    async def report(self, cells: Iterable[pb.Confidence]) -> pb.Report:
        """The run's report, whose confidence is that of these cells."""
        context, services = self.context, self.context.services
        context.emit(Entry([events.progress(pb.STAGE_REPORTING)]))
        self.values.quotes.extend(self.quotes.values())
        needed = {quote.source_id for quote in self.values.quotes}
        needed.update(list(self.sources)[: self.request.limits.max_sources])
        weighing = pb.AssessRequest(options=context.options, plan=self.plan, values=list(cells) or [pb.Confidence()])
        assessed = await context.ask("assess", pb.STAGE_CONFIDENCE, services.confidence.Assess, weighing)
        assessed.findings.extend(self.rated)
        # Things that were found answer a question for a list, whatever their cells hold.
        assessed.answered |= any(row.citation_ids and not row.source_id for row in self.values.table.rows)
        research = pb.ArrangeReportRequest(
            options=context.options,
            plan=self.plan,
            sources=(source for id_, source in self.sources.items() if id_ in needed),
            assessment=assessed,
            run_warnings=await context.warnings(),
        )
        request = pb.ComposeReportRequest(research=research, values=self.values)
        return publish(
            context, await context.ask("compose", pb.STAGE_REPORTING, services.reporting.ComposeReport, request)
        )


async def plan_fields(
    context: RunContext, name: str, request: pb.RunRequest, question: str, table: pb.TableRequest | None = None
) -> pb.PlanFieldsResponse:
    """For the table if there is one, or else for the request's schema."""
    planning = pb.PlanFieldsRequest(options=context.options, question=question, language=request.language, table=table)
    if table is None:
        planning.output_schema.CopyFrom(request.output_schema)
    else:
        del planning.table.rows[NODES_AT_ONCE:]
    return await context.ask(name, pb.STAGE_INTENT, context.services.intent.PlanFields, planning)
