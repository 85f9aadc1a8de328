"""Analysis with no language model: the best excerpts become the findings."""

from collections import Counter
from statistics import fmean

from citewell import v1 as pb
from citewell._reports.angles import search_cues
from citewell._server.limits import ANSWERED_COVERAGE
from citewell._text.common_words import COMMON_TERMS
from citewell._text.grounding import evidence_text
from citewell._text.language import detect_language
from citewell._text.rivals import replaced_word
from citewell._text.terms import count_words, terms

from ..brief import Brief
from ..findings import make_finding
from .corroboration import corroborate, similarity
from .fit import asks_for_an_amount
from .premise import refutation
from .ranking import FOUND_ANYWHERE, Scored, rank_excerpts

# Less of the question than this in and above an excerpt, and it is about something else.
_ON_TOPIC = 0.58
_ON_TOPIC_AS_BACKGROUND = 0.75
_UNDER_SUBJECT_AS_BACKGROUND = 0.55
_FEWEST_WORDS_AS_BACKGROUND = 8
_FIT_AS_BACKGROUND = 0.5
_ON_TOPIC_BESIDE_THE_BEST = 0.85
_WORTH_OF_THE_BEST = 0.58
_WORTH_FOR_ONE_FACT = 0.7
_WORTH_AS_INTRODUCTION = 0.7
_LEAST_SCORE_AS_BACKGROUND = 0.3
_GOOD_FORM = 0.8
_REPEAT = 0.6
# Each excerpt taken from under a heading makes the next from there worth this much.
_SAME_TOPIC_WORTH = 0.88
_CANDIDATES = 300
_ENOUGH_FOR_A_TASK = 0.7
_RELATED_ONLY = 0.3
_FULL_COVERAGE = 0.8
_MOST_FOR_ONE_FACT = 4


def analyze_locally(brief: Brief) -> pb.AnalyzeResponse:
    ranked = rank_excerpts(brief)
    if refuting := refutation(brief, ranked):
        finding = _finding(refuting, [], brief)
        finding.refutes_premise, finding.relevance = True, 1
        coverage = pb.Coverage(sub_question_id=brief.part.id, score=_FULL_COVERAGE)
        return pb.AnalyzeResponse(findings=[finding], coverage=coverage)
    candidates = [candidate for candidate in ranked if _qualifies(candidate, brief)][:_CANDIDATES]
    if brief.part.angle in FOUND_ANYWHERE:
        # Where advice is asked for and there is enough, mere description is left out.
        apt = [candidate for candidate in candidates if candidate.fit >= _FIT_AS_BACKGROUND]
        candidates = apt if len(apt) >= brief.max_findings else candidates
    picked = _pick(candidates, brief)
    findings = [_finding(choice, candidates, brief) for choice in picked]
    missing = _missing_words(picked or ranked[:3], brief) if not brief.part.background else []
    coverage = _coverage(picked, missing, brief)
    queries = _follow_ups(picked, missing, brief) if not brief.part.background else []
    return pb.AnalyzeResponse(findings=findings, coverage=coverage, leads=[pb.Lead(query=query) for query in queries])


def _qualifies(candidate: Scored, brief: Brief) -> bool:
    if any(map(brief.is_known, candidate.excerpt.units)):
        return False
    if brief.part.background:
        # Outside release notes, "Add a callback" is no news.
        if brief.part.angle == pb.ANGLE_LATEST and not candidate.excerpt.reading.is_history:
            return False
        in_place = candidate.under_subject >= _UNDER_SUBJECT_AS_BACKGROUND
        apt = in_place and candidate.on_topic >= _ON_TOPIC_AS_BACKGROUND and candidate.fit >= _FIT_AS_BACKGROUND
        substantial = count_words(candidate.excerpt.seed.text) >= _FEWEST_WORDS_AS_BACKGROUND
        return apt and substantial and candidate.score >= _LEAST_SCORE_AS_BACKGROUND
    return candidate.on_topic >= _ON_TOPIC


def _pick(candidates: list[Scored], brief: Brief) -> list[Scored]:
    """The best excerpts that neither overlap nor repeat each other, spread over topics."""
    leading = sorted([*(finding.relevance for finding in brief.known), *(c.score for c in candidates[:3])])[-3:]
    least = (
        _WORTH_FOR_ONE_FACT * max(leading or [0])
        if brief.wants_one_fact
        else _WORTH_OF_THE_BEST * fmean(leading or [0])
    )
    if brief.part.background and brief.part.angle == pb.ANGLE_DEFINITION:
        least = _WORTH_AS_INTRODUCTION * max(leading or [0])
    on_topic = _ON_TOPIC_BESIDE_THE_BEST * min((candidate.on_topic for candidate in candidates[:2]), default=0)
    pool = [candidate for candidate in candidates if candidate.score >= least and candidate.on_topic >= on_topic]
    most = min(brief.max_findings, _MOST_FOR_ONE_FACT) if brief.wants_one_fact else brief.max_findings
    picked: list[Scored] = []
    taken: Counter[tuple[str, str]] = Counter()
    while pool and len(picked) < most:
        choice = max(pool, key=lambda c: c.score * _SAME_TOPIC_WORTH ** taken[c.excerpt.reading.section])
        picked.append(choice)
        taken[choice.excerpt.reading.section] += 1
        pool = [candidate for candidate in pool if not _repeats(candidate, choice)]
    if picked and brief.keywords[0].in_small_collection and not brief.wants_one_fact:
        picked += _other_voices(candidates, picked)[: most - len(picked)]
    return picked


def _other_voices(candidates: list[Scored], picked: list[Scored]) -> list[Scored]:
    """Among a few pages, each that is on the topic adds something, even if another says more."""
    heard = {choice.excerpt.reading.source.id for choice in picked}
    others: list[Scored] = []
    for candidate in candidates:
        is_new = candidate.excerpt.reading.source.id not in heard and candidate.excerpt.form >= _GOOD_FORM
        if is_new and not any(_repeats(candidate, choice) for choice in (*picked, *others)):
            others.append(candidate)
            heard.add(candidate.excerpt.reading.source.id)
    return others


def _repeats(candidate: Scored, choice: Scored) -> bool:
    mine, theirs = candidate.excerpt, choice.excerpt
    if set(mine.units).intersection(theirs.units):
        return True
    return any(similarity(mine.seed.text, unit.text) >= _REPEAT for unit in theirs.units)


def _finding(choice: Scored, candidates: list[Scored], brief: Brief) -> pb.Finding:
    agreeing, contradicting = corroborate(choice, candidates, brief.keywords[0])
    return make_finding(
        brief.part,
        [(choice.excerpt.reading, unit) for unit in choice.excerpt.units],
        brief.sources,
        relevance=choice.score,
        agreeing=agreeing,
        contradicting=contradicting,
    )


def _coverage(picked: list[Scored], missing: list[str], brief: Brief) -> pb.Coverage:
    matches = [choice.on_topic for choice in picked] + [_known_match(finding, brief) for finding in brief.known]
    strongest = sorted(matches, reverse=True)[: 1 if brief.wants_one_fact else 3]
    score = 0.0
    if strongest:
        depth = 1 if brief.wants_one_fact else 0.85 + 0.05 * len(strongest)
        # "Reset a password" less one word is another task; "addresses that it refuses" may only be put otherwise.
        is_task = brief.plan.kind in (pb.QUESTION_KIND_IMPLEMENTATION, pb.QUESTION_KIND_BEST_PRACTICE)
        enough = _ENOUGH_FOR_A_TASK if is_task else _ON_TOPIC
        strength = min(1.0, max(0.0, (fmean(strongest) - enough) / (0.97 - enough)))
        score = ANSWERED_COVERAGE + (1 - ANSWERED_COVERAGE) * strength * depth
        score = score if strongest[0] >= enough and not _counts_another_thing(picked, missing, brief) else _RELATED_ONLY
    coverage = pb.Coverage(sub_question_id=brief.part.id, score=round(score, 4))
    if score < _FULL_COVERAGE and brief.readings and missing:
        words = brief.say.listed([brief.say("mark.quoted", text=word) for word in missing[:5]])
        coverage.gaps.append(brief.say("gap.words", words=words))
    return coverage


def _counts_another_thing(picked: list[Scored], missing: list[str], brief: Brief) -> bool:
    """Only where an amount is asked for. Otherwise the word in the asker's place may be the answer."""
    if not (missing and brief.wants_one_fact and asks_for_an_amount(brief.part.question)):
        return False
    best = [choice.excerpt.seed.quote for choice in picked[:1]]
    best += [quote for finding in brief.known[:1] for quote in finding.quotes]
    evidence, lacking = evidence_text(best), " ".join(missing).lower()
    words = (replaced_word(brief.part.question, quote.text, evidence, "") for quote in best)
    return any(word and word.lower() in lacking for word in words)


def _known_match(finding: pb.Finding, brief: Brief) -> float:
    said = set(terms(" ".join(quote.text for quote in finding.quotes), characters=True))
    above = set(terms(" ".join(finding.quotes[0].context), characters=True)) if finding.quotes else set()
    return max(_ON_TOPIC, *(keywords.match([(1.0, said), (0.9, above)]) for keywords in brief.keywords))


def _missing_words(best: list[Scored], brief: Brief) -> list[str]:
    """The asker's telling words that the closest passages lack."""
    readings = [choice.excerpt.reading for choice in best]
    seen = {term for reading in readings for term in reading.terms}
    seen.update(*(reading.address_terms for reading in readings))
    seen.update(terms(" ".join(f"{r.title} {r.topic} {' '.join(r.headings)}" for r in readings), characters=True))
    seen.update(terms(" ".join(quote.text for finding in brief.known for quote in finding.quotes), characters=True))
    keywords = brief.keywords[0]
    missing = set(keywords.weights) - seen - COMMON_TERMS
    return [word for word in keywords.words_for(missing) if not seen.intersection(terms(word, parts=False))]


def _follow_ups(picked: list[Scored], missing: list[str], brief: Brief) -> list[pb.Query]:
    keywords = brief.keywords[0]
    searches = []
    if missing:
        found = keywords.weights.keys() - set(terms(" ".join(missing)))
        rarest = max(sorted(found), key=lambda term: keywords.weights[term], default="")
        searches.append((" ".join(dict.fromkeys([*keywords.words_for({rarest, *keywords.names}), *missing])), "gap"))
    topics = dict.fromkeys(choice.excerpt.reading.topic.partition("(")[0].replace("`", "") for choice in picked)
    new_topics = [topic for topic in topics if set(terms(topic)) - set(keywords.weights) - COMMON_TERMS]
    searches += [(f"{keywords.text} {topic[:80]}", "lead") for topic in new_topics[:2]]
    return [
        pb.Query(
            query=text,
            purpose=brief.say(f"purpose.{purpose}"),
            priority=1 if purpose == "gap" else 3,
            sub_question_id=brief.part.id,
            angle=brief.part.angle,
            language=detect_language(text),
            cues=search_cues(brief.part.angle, detect_language(text)),
        )
        for text, purpose in searches
    ]
