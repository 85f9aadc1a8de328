"""The numbers that a fit may weigh, read from an answer's signals."""

from citewell import v1 as pb

_OPTIONAL = (
    "chain_relevance",
    "best_relevance",
    "weakest_relevance",
    "reader_margin",
    "reader_probability",
    "similarity",
)


def factors_of(signals: pb.AnswerSignals) -> dict[str, float]:
    """Without those that the method did not measure."""
    return {
        "coverage": signals.coverage,
        "quoted_coverage": signals.quoted_coverage,
        "names_missing": min(signals.names_missing, 2),
        "names_titled": signals.names_titled,
        "names_untitled": min(signals.names * (1 - signals.names_titled), 3),
        "connection": signals.connection,
        "search_lead": signals.search_lead,
        "links": signals.links,
        "well_formed": signals.well_formed,
        "closed_question": signals.type in (pb.ANSWER_TYPE_CHOICE, pb.ANSWER_TYPE_YES_NO),
        **{name: getattr(signals, name) for name in _OPTIONAL if signals.HasField(name)},  # type: ignore[arg-type]
    }
