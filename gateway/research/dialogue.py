"""Where a steered run stands. Each reply begins a new workflow, which learns that from the run's exchanges."""

from copy import deepcopy
from datetime import UTC, datetime, timedelta

from citewell import v1 as pb
from citewell._reports.layers import leaves
from citewell._reports.outline import LONGEST_PURPOSE, parse_outline, render_outline

from ..runtime.context import RunContext

MOST_REVISIONS = 3


class Dialogue:
    def __init__(self, context: RunContext) -> None:
        run = context.run
        self._steering, self._exchanges, self._context = run.request.steering, run.exchanges, context
        self._reviews = [exchange for exchange in run.exchanges if exchange.pause.HasField("review")]
        self.replies = len(run.exchanges)

    async def clarify(self) -> pb.Pause | None:
        """The questions to wait on, if there are any."""
        if not self._steering.clarify or self._exchanges:
            return None
        context, asked = self._context, self._context.run.request
        request = pb.ClarifyQuestionRequest(options=context.options, question=asked.question, language=asked.language)
        reply = await context.ask("clarify", pb.STAGE_INTENT, context.services.intent.ClarifyQuestion, request)
        if not reply.questions:
            return None
        return self._timed(pb.Pause(clarification=pb.Clarification(questions=reply.questions)))

    @property
    def accepted(self) -> pb.Plan | None:
        if not (self._reviews and self._reviews[-1].feedback.accepted):
            return None
        plan = deepcopy(self._reviews[-1].pause.review.plan)
        # The report keeps every heading that was accepted. One fact is an answer, and needs no section.
        plan.fixed_outline |= len(plan.outline) > 1
        return plan

    @property
    def will_review(self) -> bool:
        return self._steering.review_outline and not self.accepted and len(self._reviews) < MOST_REVISIONS

    def with_replies(self, request: pb.PlanResearchRequest) -> pb.PlanResearchRequest:
        request.for_review = self._steering.review_outline
        for exchange in self._exchanges:
            questions, answers = exchange.pause.clarification.questions, exchange.feedback.answers.texts
            request.clarifications.extend(
                pb.Turn(question=question, answer=answer) for question, answer in zip(questions, answers, strict=False)
            )
        if self._reviews:
            last = self._reviews[-1]
            request.previous.CopyFrom(last.pause.review.plan)
            request.remarks = last.feedback.revise_comment
            del request.outline[:]
            if last.feedback.revise_outline:
                request.outline.extend(parse_outline(last.feedback.revise_outline))
        return request

    def review(self, plan: pb.Plan) -> pb.Pause:
        review = pb.OutlineReview(plan=plan, revisions_left=MOST_REVISIONS - len(self._reviews))
        questions = {part.id: part.question for part in plan.sub_questions}
        # A heading alone does not tell the reviewer what would be researched.
        for section in leaves(review.plan.outline):
            asked = " ".join(" ".join(questions[id_] for id_ in section.sub_question_ids).split())
            if not (section.purpose or _only_repeats(asked, section.heading)):
                section.purpose = asked[:LONGEST_PURPOSE]
        review.outline = render_outline(review.plan.outline, plan.language)
        return self._timed(pb.Pause(review=review))

    def _timed(self, pause: pb.Pause) -> pb.Pause:
        longest_s = self._context.services.settings.reply_timeout_s
        seconds = min(self._steering.reply_timeout.seconds or longest_s, longest_s)
        pause.number = self.replies + 1
        pause.expire_time.FromDatetime(datetime.now(UTC) + timedelta(seconds=seconds))
        return pause


def _only_repeats(question: str, heading: str) -> bool:
    """As a question does that was made of a heading and, in brackets, the report's subject."""
    return question == heading or question.startswith((f"{heading} (", f"{heading}（"))
