"""Whether another round is worth its cost."""

from citewell import v1 as pb
from citewell._server.limits import resolve_limits


def decide(request: pb.AssessRequest, confidence: pb.Confidence) -> pb.Decision:
    limits = resolve_limits(request.depth, request.limits)
    reached = confidence.score >= limits.confidence_target
    thin = request.gate.applies and not request.gate.passed
    relation = "has reached" if reached else "is below"
    standing = f"Confidence {confidence.score:.2f} {relation} the target of {limits.confidence_target:.2f}"
    # A likely answer may still lack its last hop, and a hop may bring only the name for the next.
    hops = request.HasField("answer")
    hurried = (
        request.depth == pb.DEPTH_QUICK or limits.confidence_target < resolve_limits(request.depth).confidence_target
    )
    if request.round >= limits.max_rounds:
        end = pb.DECISION_REASON_ROUND_LIMIT, "this round was the last allowed"
    # An empty first round may only have been badly worded, so it earns one more.
    elif request.round > 1 and not request.new_findings and not hops:
        end = pb.DECISION_REASON_NOTHING_NEW, "this round brought nothing new"
    elif not request.untried_queries and (hops or not request.unread_passages):
        end = pb.DECISION_REASON_NO_QUERIES_LEFT, "no query is left to try"
    elif not reached:
        return _continue(pb.DECISION_REASON_BELOW_TARGET, f"{standing}.")
    elif thin:
        return _continue(pb.DECISION_REASON_GATE_NOT_PASSED, f"{standing}, but there are too few good sources.")
    elif hops or not hurried:
        return _continue(pb.DECISION_REASON_LEADS_LEFT, f"{standing}, but there is more to search for or read.")
    if reached and not thin:
        return pb.Decision(
            action=pb.ACTION_FINISH, reason=pb.DECISION_REASON_TARGET_REACHED, explanation=f"{standing}."
        )
    return pb.Decision(action=pb.ACTION_FINISH, reason=end[0], explanation=f"{standing}; {end[1]}.")


def _continue(reason: pb.DecisionReason.ValueType, explanation: str) -> pb.Decision:
    return pb.Decision(action=pb.ACTION_CONTINUE, reason=reason, explanation=explanation)
