"""Stack Exchange. Each answer is a source of its own, with its own votes and date."""

import html
from urllib.parse import urljoin

from citewell import v1 as pb

from ..http import Reply
from ..settings import WebSettings
from ..store import Rate
from .base import Call, Provider, ProviderError, out_of_quota
from .queries import latin_keywords, longest
from .replies import Json

_QUESTIONS = 5
_ANSWERS_PER_QUESTION = 2
_TERMS_ON_RETRY = 3


class StackExchange(Provider):
    fields = frozenset({pb.DOMAIN_SOFTWARE})
    home = "stackoverflow.com"
    connections = 4

    def __init__(self, name: str, settings: WebSettings) -> None:
        super().__init__(name, settings)
        self.rate = Rate(10, burst=10)
        # A query takes two or three requests, and a day allows 300 without a key.
        self.most_queries = 5 if self.key else 3

    @property
    def identity(self) -> str:
        return f"{self.url} {self.settings.stackexchange_site}"

    async def find(self, request: pb.FindRequest, call: Call) -> list[pb.ProviderHit]:
        words = latin_keywords(request)
        questions = await self._questions(words, call) if words else {}
        if not questions and len(words) > _TERMS_ON_RETRY:
            questions = await self._questions(longest(words, _TERMS_ON_RETRY), call)
        if not questions:
            return []
        path = f"questions/{';'.join(map(str, questions))}/answers"
        answers = await self._get(path, {"filter": "withbody", "sort": "votes", "pagesize": 50}, call)
        answers.sort(key=lambda answer: not answer["is_accepted"])
        best = [[a for a in answers if a["question_id"].number == number] for number in questions]
        return [
            _hit(question, of_question[place])
            for place in range(_ANSWERS_PER_QUESTION)
            for question, of_question in zip(questions.values(), best, strict=True)
            if place < len(of_question)
        ]

    async def _questions(self, words: list[str], call: Call) -> dict[int, Json]:
        search: dict[str, str | int] = {"q": " ".join(words), "sort": "relevance", "answers": 1, "pagesize": _QUESTIONS}
        found = await self._get("search/advanced", search, call)
        return {number: question for question in found if (number := question["question_id"].number)}

    async def _get(self, path: str, params: dict[str, str | int], call: Call) -> list[Json]:
        params = params | {"site": self.settings.stackexchange_site, "order": "desc"}
        reply = Json.of(
            await call.send(f"{self.url}/2.3/{path}", params=params | ({"key": self.key} if self.key else {}))
        )
        if backoff := reply["backoff"].number:
            await call.hold(backoff)
        return list(reply["items"])

    def check(self, reply: Reply) -> None:
        error = "" if reply.ok else Json.in_error(reply)["error_name"].text
        if error == "throttle_violation":
            raise out_of_quota()
        if self.key and error in ("key_required", "access_denied"):
            raise self.bad_key()
        if error in ("internal_error", "temporarily_unavailable"):
            raise ProviderError("it is unavailable for now", transient=True)
        super().check(reply)


def _hit(question: Json, answer: Json) -> pb.ProviderHit:
    body = answer["body"].text
    return pb.ProviderHit(
        uri=urljoin(question["link"].text, f"/a/{answer['answer_id'].number}"),
        title=html.unescape(question["title"].text),
        text=body and f"<html><body><main><article>{body}</article></main></body></html>",
        content_type="text/html",
        extent=pb.EXTENT_FULL,
        publish_time=answer["last_edit_date"].date or answer["creation_date"].date,
        authors=filter(None, [html.unescape(answer["owner"]["display_name"].text)]),
        signals=pb.SourceSignals(
            work_type=pb.WORK_TYPE_ANSWER, votes=answer["score"].number, accepted_answer=bool(answer["is_accepted"])
        ),
    )
