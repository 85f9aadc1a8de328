"""Answering with no language model."""

from citewell import v1 as pb

from ..small_models import SmallModels
from .by_meaning import differs_in_language, guess_by_meaning
from .by_reader import context, guess_by_reader
from .by_table import Tables
from .by_words import guess_by_words
from .case import Case
from .chains import Chains, find_chains
from .comparing import affirm, affirm_both, choose, passages_of_sides
from .guess import Guess, gaps_in, sentences_to_quote, short_answer, source_order
from .leads import find_leads
from .links import Links

_COMPLETE_COVERAGE = 0.95
_SURE_MARGIN = 3.0
_CHAIN_CHARACTERS = 900


def answer_locally(case: Case, models: SmallModels | None) -> pb.FindAnswerResponse:
    links, tables, foreign = Links(case), Tables(case), differs_in_language(case)
    if guess := tables.cell():
        answer = short_answer(case, links, guess, sentences_to_quote(case, guess))
        ranked = sorted(case.clues, key=lambda clue: -clue.search_score)
        return pb.FindAnswerResponse(answer=answer, source_ids=source_order(guess.chain, ranked, answer))
    if foreign and models and models.can_compare_languages:
        guess, ranked = guess_by_meaning(case, models)
        guess.signals.method = pb.ANSWER_METHOD_MEANING
        answer = short_answer(case, links, guess, {guess.chain[0]: list(guess.grounds)})
        return pb.FindAnswerResponse(answer=answer, source_ids=source_order((), ranked, answer))
    # The reranker and the reader know only English.
    reader = models if models and models.can_read and case.question.language == "en" and not foreign else None
    chains = find_chains(case, links, reader)
    guess = tables.instead_of(_guess(case, chains, reader))
    guess.signals.method = guess.signals.method or (pb.ANSWER_METHOD_READER if reader else pb.ANSWER_METHOD_WORDS)
    if reader and guess.chain and guess.signals.method == pb.ANSWER_METHOD_READER:
        _add_relevance(case, guess, reader)
    answer = short_answer(case, links, guess, sentences_to_quote(case, guess))
    answer.gaps.extend(gaps_in(case, guess.chain))
    return pb.FindAnswerResponse(
        answer=answer,
        source_ids=source_order(guess.chain, chains.ranked, answer),
        leads=() if _is_complete(answer) else [*tables.leads(), *find_leads(case, chains)],
    )


def _guess(case: Case, chains: Chains, reader: SmallModels | None) -> Guess:
    question = case.question
    if not chains.best:
        return Guess()
    if question.sides:
        if not (sides := passages_of_sides(case, chains.ranked)):
            return Guess(chain=chains.best)
        return choose(case, sides, reader) if question.options else affirm_both(case, sides, reader)
    if question.type == pb.ANSWER_TYPE_YES_NO:
        return affirm(case, chains.best)
    return guess_by_reader(case, chains.complete, reader) if reader else guess_by_words(case, chains.best)


def _add_relevance(case: Case, guess: Guess, models: SmallModels) -> None:
    whole = models.relevance(case.question.text, context(case, guess.chain, _CHAIN_CHARACTERS)[0])
    each = [clue.relevance for clue in guess.chain if clue.relevance is not None] or [whole]
    signals = guess.signals
    signals.chain_relevance, signals.best_relevance, signals.weakest_relevance = whole, max(each), min(each)


def _is_complete(answer: pb.ShortAnswer) -> bool:
    signals = answer.signals
    if not answer.text or signals.names_missing:
        return False
    if signals.type != pb.ANSWER_TYPE_SPAN:
        return signals.well_formed and signals.connection > 0.5
    sure = signals.reader_margin >= _SURE_MARGIN if signals.HasField("reader_margin") else signals.well_formed
    return sure and signals.quoted_coverage >= _COMPLETE_COVERAGE
