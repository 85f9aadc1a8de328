"""Whether another round is worth its cost."""

from citewell import v1 as pb


def decide(request: pb.AssessRequest, confidence: pb.Confidence, limits: pb.Limits) -> pb.Decision:
    reached = confidence.score >= limits.confidence_target
    thin = request.gate.applies and not request.gate.passed
    relation = "has reached" if reached else "is below"
    standing = f"Confidence {confidence.score:.2f} {relation} the target of {limits.confidence_target:.2f}"
    if reached and not thin:
        return _finish(pb.DECISION_REASON_TARGET_REACHED, f"{standing}.")
    if request.round >= limits.max_rounds:
        return _finish(pb.DECISION_REASON_ROUND_LIMIT, f"{standing}; this round was the last allowed.")
    # An empty first round may only have been badly worded, so it earns one more.
    if request.round > 1 and not request.new_findings:
        return _finish(pb.DECISION_REASON_NOTHING_NEW, f"{standing}; this round brought nothing new.")
    if not request.untried_queries:
        return _finish(pb.DECISION_REASON_NO_QUERIES_LEFT, f"{standing}; no query is left to try.")
    if reached:
        return _continue(pb.DECISION_REASON_GATE_NOT_PASSED, f"{standing}, but there are too few good sources.")
    return _continue(pb.DECISION_REASON_BELOW_TARGET, f"{standing}.")


def _finish(reason: pb.DecisionReason.ValueType, explanation: str) -> pb.Decision:
    return pb.Decision(action=pb.ACTION_FINISH, reason=reason, explanation=explanation)


def _continue(reason: pb.DecisionReason.ValueType, explanation: str) -> pb.Decision:
    return pb.Decision(action=pb.ACTION_CONTINUE, reason=reason, explanation=explanation)
