"""Has a language model rewrite drafts that failed their check."""

from pydantic import BaseModel

from citewell import v1 as pb
from citewell._server.llm import ModelSession, as_data, load_prompt, pack
from citewell._text.language import language_name

from .evidence import shown
from .marks import marked_line

_TOKENS_PER_SENTENCE = 150


class Rewritten(BaseModel):
    sentence: int
    text: str


class RepairReply(BaseModel):
    sentences: list[Rewritten]


async def repair(model: ModelSession, request: pb.RepairDraftsRequest) -> list[pb.Draft]:
    """A draft for each rejected one; empty where there is no rewrite."""
    system, reply_tokens = load_prompt(__package__, "repair"), 50 + _TOKENS_PER_SENTENCE * len(request.rejected)
    entries = [
        f"<item>\nSentence {number}: {as_data(item.draft.text)}\nObjection: {as_data(item.objection)}\n"
        f"Quotes: {shown(item.draft.quotes)}\n</item>"
        for number, item in enumerate(request.rejected, 1)
    ]
    fitting = entries[: pack(entries, model.room(system, reply_tokens) - 30)]
    prompt = "\n".join([*fitting, f"Write in {language_name(request.language or 'en')}."])
    reply = await model.ask(system, prompt, into=RepairReply, max_tokens=reply_tokens) if fitting else None
    texts = {item.sentence: marked_line(item.text).text for item in reply.sentences} if reply else {}
    return [
        pb.Draft(text=texts.get(number, ""), layout=old.layout, quotes=old.quotes, inference=old.inference)
        for number, old in enumerate((item.draft for item in request.rejected), 1)
    ]
