"""Finds short answers and the cells of a row, each with the chain of quotes that leads to it."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable

from citewell import v1 as pb
from citewell._server.limits import check_size

from ..brief import Brief
from .guess import Guess, response, short_answer
from .lookup import Row
from .tables import long_table_leads

_MOST_VALUES = 100


async def by_row(brief: Brief, read: Callable[[Row], Awaitable[pb.AnalyzeResponse]]) -> pb.AnalyzeResponse:
    """Reads the wanted values of each subject together, and puts the answers back in their order."""
    wanted = list(brief.request.wanted) or [pb.WantedValue()]
    check_size(len(wanted), _MOST_VALUES, "There are {} wanted values", "wanted")
    places = defaultdict(list)
    for place, each in enumerate(wanted):
        places[each.subject].append(place)
    reply, answers = pb.AnalyzeResponse(), dict[int, pb.ShortAnswer]()
    for own in places.values():
        row = await asyncio.to_thread(Row, brief, [wanted[place] for place in own])
        found = await (asyncio.to_thread(_ambiguous, row) if row.subjects.rivals else read(row))
        answers.update(zip(own, found.answers, strict=True))
        reply.MergeFrom(found)
    del reply.answers[:]
    reply.answers.extend(answers[place] for place in range(len(wanted)))
    reply.findings.extend({link.id: link for answer in reply.answers for link in answer.chain}.values())
    reply.source_ids[:] = dict.fromkeys(reply.source_ids)
    reply.coverage.sub_question_id = brief.part.id
    reply.coverage.score = sum(answer.signals.coverage for answer in reply.answers if answer.text) / len(wanted)
    reply.coverage.gaps.extend(dict.fromkeys(gap for answer in reply.answers for gap in answer.gaps))
    return reply


def _ambiguous(row: Row) -> pb.AnalyzeResponse:
    guess = Guess(signals=pb.AnswerSignals(method=pb.ANSWER_METHOD_WORDS), rivals=row.subjects.rivals)
    answers = [short_answer(lookup, guess, {}) for lookup in row.lookups]
    return response(answers, [clue.source.id for clue in row.clues], long_table_leads(row))
