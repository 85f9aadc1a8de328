"""What a node knows and asks, with no server."""

from hypothesis import given
from hypothesis import strategies as st

from citewell import v1 as pb
from citewell.gateway.api.requests import checked_run_request
from citewell.gateway.research.nodes import new_node
from citewell.gateway.research.source_limit import SourceLimit
from citewell.gateway.research.state import NodeState


def reply(queries, rankings, statistics=None):
    """Each ranking is a string of sources' letters; a source has one passage. Capitals are private."""
    found = pb.SearchResponse(statistics=statistics)
    for query, ranking in zip(queries, rankings, strict=True):
        found.results.add(query=query, hits=[{"passage_id": letter} for letter in ranking])
        for letter in ranking:
            found.passages.add(id=letter, source_id=letter)
            found.sources.add(id=letter, uri=letter, knowledge_base="notes" if letter.isupper() else "")
    return found


def started(first_look, own, *, goal=pb.GOAL_FINDINGS, rejected="", **limits):
    request = checked_run_request(pb.RunRequest(question="Why?", limits=limits, scope={"web": True}))
    plan = pb.Plan(question="Why?", sub_questions=[{"id": "q1"}], queries=[{"query": "one", "sub_question_id": "q1"}])
    node = new_node(request, plan, plan.sub_questions[0], goal=goal)
    node.found.CopyFrom(reply([{"query": "Why?"}], [first_look]))
    state = NodeState(node, pb.CallOptions())
    go_round(state, own, rejected=rejected)
    return state


def go_round(state, *rankings, rejected=""):
    """Searches and grades. Returns the queries that went to the web, and those that did not."""
    requests = state.begin_round()
    for request in requests:
        state.evidence.add(reply([*request.queries, *request.private_queries], rankings))
    admitted = [source for source in state.grade_request().sources if source.id not in rejected]
    state.add_grades(pb.GradeSourcesResponse(admitted=admitted))
    return tuple([query.query for each in requests for query in getattr(each, kind)] for kind in QUERIES)


QUERIES = ("queries", "private_queries")


def analyze(state, *queries, **fields):
    """Returns the children."""
    leads = [{"query": {"query": text}} if isinstance(text, str) else text for text in queries]
    children = state.add_analysis(pb.AnalyzeResponse(leads=leads, **fields))
    state.end_round([pb.AssessResponse()])
    return children


def unread(state):
    request = state.analysis_request()
    return "".join(passage.id for passage in request.passages if passage.id not in request.read_passage_ids)


def finding(source, relevance=0.5, agreeing=""):
    others = [{"source_id": letter} for letter in agreeing]
    return pb.Finding(id=source, quotes=[{"source_id": source}], agreeing=others, relevance=relevance)


def kept(state):
    return "".join(source.id for source in state.result().sources)


def test_a_node_reads_its_own_hits_first_and_no_rejected_source():
    assert unread(started("abd", "cb", rejected="d")) == "cba"


def test_a_passage_that_did_not_fit_is_offered_again_though_no_query_finds_it():
    state = started("", "abc")
    analyze(state, "more", unread_passage_ids=["b", "c"])
    assert state.assess_requests()[0].unread_passages == 2
    go_round(state, "ad")
    assert sorted(unread(state)) == ["b", "c", "d"]


def test_sources_that_findings_rest_on_stay_when_better_ones_come():
    state = started("abc", "abc", max_sources=3)
    analyze(state, "more", "again", "further", findings=[finding("c", agreeing="b")])
    go_round(state, "xyz", "xyz", "xyz")
    assert kept(state) == "cbx"


def test_sources_are_ordered_by_their_findings_and_then_by_search_rank():
    state = started("abcd", "abcd")
    analyze(state, findings=[finding("c", 0.4), finding("d", 0.9)])
    assert kept(state) == "dcab"


def test_a_withdrawn_finding_is_gone():
    state = started("ab", "ab")
    analyze(state, findings=[finding("a"), finding("b")])
    analyze(state, withdrawn_finding_ids=["a"])
    assert [each.id for each in state.result().findings] == ["b"]


def test_leads_go_by_priority_and_none_is_tried_twice():
    state = started("a", "a", queries_per_round=2)
    proposed = [("ONE!", 1), ("why", 1), ("later", 4), ("C++", 2), ("C#", 1), (" c++ ", 3), ("?", 1)]
    analyze(state, *({"query": {"query": text, "priority": priority}} for text, priority in proposed))
    assert state.assess_requests()[0].untried_queries == 3
    assert go_round(state, "", "") == (["C#", "C++"], [])
    assert go_round(state, "") == (["later"], [])


def test_once_a_node_has_met_private_text_all_that_it_proposes_is_private():
    state = started("a", "aP")
    [child] = analyze(state, "secret", children=[{"question": "What of the secret?"}])
    assert go_round(state, "c", rejected="P") == ([], ["secret"])
    analyze(state, "from memory")
    assert go_round(state, "c") == ([], ["from memory"])
    assert go_round(NodeState(child, pb.CallOptions()), "c") == ([], ["What of the secret?"])


def test_a_page_that_only_the_caller_named_is_private_too():
    state = started("a", "a")
    state.grades.admitted[0].providers.append("url")
    analyze(state, "secret")
    assert go_round(state, "") == ([], ["secret"])


def test_a_reader_can_have_only_a_page_fetched_that_the_node_has_found():
    state = started("a", "aP")
    analyze(state, *({"query": {"query": "more"}, "uri": uri} for uri in ("a", "P", "https://elsewhere.example/")))
    [request] = state.begin_round()
    assert (list(request.scope.urls), request.scope.web) == (["a"], False)


def test_children_have_paths_for_ids_and_their_findings_count_for_the_planned_part():
    state = started("a", "a")
    [child] = analyze(state, children=[{"question": "First?"}, {"question": "One too many?"}])
    assert (child.question.id, child.max_children) == ("q1.1", 0)
    state.add_child(pb.NodeResult(findings=[finding("z")], sources=[{"id": "z"}]))
    assert [each.sub_question_id for each in state.result().findings] == ["q1"] and kept(state) == "za"


def test_a_chain_replaces_the_one_before_and_a_complete_one_ends_the_leads():
    state = started("", "ab", goal=pb.GOAL_VALUES)
    analyze(state, "hop", "other", findings=[finding("a")], answers=[{"text": "guess"}])
    analyze(state, findings=[finding("b")], answers=[{"text": "answer"}])
    [record] = state.result().rounds
    assert ([each.id for each in record.findings], record.answer.text, len(state.leads)) == (["b"], "answer", 0)


def test_term_counts_from_samples_of_different_sizes_keep_their_shares():
    state = started("a", "a")
    state.evidence.add(reply([], [], {"passage_count": 10, "passages_with_term": {"why": 5, "both": 9}}))
    state.evidence.add(reply([], [], {"passage_count": 100, "passages_with_term": {"both": 20}}))
    assert state.analysis_request().statistics == pb.TermStatistics(
        passage_count=100, passages_with_term={"why": 50, "both": 20}
    )


def test_nodes_share_the_free_places_and_give_back_what_they_do_not_cite():
    limit = SourceLimit()
    limit.expect(["q1", "q2"])
    assert limit.reserve("q1", "abcd", 4) == set("ab")
    assert limit.reserve("q2", "axyz", 4) == set("axy")
    limit.settle("q1", "a", is_done=True)
    limit.settle("q2", "x")
    assert limit.reserve("q2", "axyzw", 4) == set("axyz")


@given(st.lists(st.tuples(st.integers(0, 3), st.permutations("abcdefghij"), st.integers(0, 10))), st.integers(1, 8))
def test_however_nodes_interleave_they_never_cite_more_than_the_limit(moves, most):
    limit, reading, cited = SourceLimit(), {}, set()
    limit.expect(map(str, range(4)))
    for node, ranked, picks in moves:
        if node in reading:
            cited |= (picked := set(sorted(reading.pop(node))[:picks]))
            limit.settle(str(node), picked)
        else:
            reading[node] = limit.reserve(str(node), ranked, most)
    assert len(cited) <= most
