"""Whether a short answer is given, and its chance of being right."""

from citewell import v1 as pb
from citewell._text.phrases import Phrases

from .factors import factors_of
from .fits import Fits
from .reasons import reason_for_answer, reason_for_withholding
from .score import weighed


def judge_answer(
    request: pb.AssessRequest, by_formula: pb.Confidence, covered: bool, fits: Fits
) -> tuple[pb.Confidence, bool]:
    """The confidence, and whether to answer. A method with no fit keeps the formula's score."""
    answer, say = request.answer, Phrases(request.plan.language)
    guessed = bool(answer.text and request.findings)
    confidence = pb.Confidence()
    confidence.CopyFrom(by_formula)
    if not guessed:
        confidence.score, confidence.reason = 0, say.joined([say("why.nothing"), *answer.gaps[:1]])
    if answer.signals.cell or (fit := fits.get(answer.signals.method)) is None:
        return confidence, covered and guessed
    # The weights were fitted on documents of one tier that agree, and on people's questions with true premises.
    on_the_web = any(not source.knowledge_base for source in request.sources)
    disputed = any(finding.contradicting for finding in request.findings)
    untested = on_the_web or disputed or answer.false_premise or request.generated_question
    # Too few whole sentences, choices and yeses were among them to tell how often those are right.
    confidence.calibrated = not (untested or answer.whole) and answer.signals.type == pb.ANSWER_TYPE_SPAN
    if not guessed:
        return confidence, False
    factors = factors_of(answer.signals)
    answered = fit.answers(factors)
    effects = (fit.right if answered else fit.present).effects(factors)
    confidence.factors.extend(
        pb.Factor(name=name, value=round(factors[name], 4), effect=round(effect, 4)) for name, effect in effects.items()
    )
    if not answered:
        confidence.score, confidence.reason = 0, reason_for_withholding(confidence, say)
        return confidence, False
    chance = fit.right.chance(factors) * min(map(_share_of_voices, request.findings))
    # The local reader compares nothing, so its pick of two options is little better than chance.
    chance = min(chance, 0.5) if answer.signals.type == pb.ANSWER_TYPE_CHOICE else chance
    confidence.score = round(weighed(chance, confidence.evidence_quality) if on_the_web else chance, 4)
    confidence.reason = reason_for_answer(confidence, disputed, say)
    return confidence, True


def _share_of_voices(finding: pb.Finding) -> float:
    voices = max(finding.independent_sources, 1)
    return voices / (voices + len({quote.source_id for quote in finding.contradicting}))
