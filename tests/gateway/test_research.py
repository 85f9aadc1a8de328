"""The research state, with no server."""

from hypothesis import given
from hypothesis import strategies as st

from citewell import v1 as pb
from citewell.gateway.api.requests import checked_run_request
from citewell.gateway.researching.ranking import choose, fuse
from citewell.gateway.researching.research import Research

GO_ON = pb.AssessResponse(decision={"action": pb.ACTION_CONTINUE})


def research(**limits):
    state = Research("run", checked_run_request(pb.RunRequest(question="Why?", limits=limits, scope={"web": True})))
    state.plan = pb.Plan(
        sub_questions=[{"id": "q1"}, {"id": "q2"}],
        queries=[{"query": "one", "sub_question_id": "q1"}, {"query": "two", "sub_question_id": "q2"}],
    )
    return state


def search(state, request, *rankings, statistics=None):
    """Each ranking is a string of sources' letters; a source has one passage. Capitals are private."""
    found = pb.SearchResponse(statistics=statistics)
    for query, ranking in zip([*request.queries, *request.private_queries], rankings, strict=True):
        found.results.add(query=query, hits=[{"passage_id": letter} for letter in ranking])
        for letter in ranking:
            found.passages.add(id=letter, source_id=letter)
            found.sources.add(id=letter, knowledge_base="notes" if letter.isupper() else "")
    state.add_search(request, found)


def grade(state, rejected=""):
    kept = state.select([source for source in state.grade_request().sources if source.id not in rejected])
    state.add_grades(pb.GradeSourcesResponse(admitted=kept))
    return "".join(source.id for source in kept)


def analyse(state, **replies):
    """Returns what each sub-question was given to read."""
    requests = state.analysis_requests()
    for request in requests:
        state.add_analysis(request, pb.AnalyzeResponse(**replies.get(request.sub_question.id, {})))
    return {request.sub_question.id: "".join(passage.id for passage in request.passages) for request in requests}


def finding(source, relevance=0.5, agreeing=""):
    others = [{"source_id": letter} for letter in agreeing]
    return pb.Finding(
        id=source, sub_question_id="q1", quotes=[{"source_id": source}], agreeing=others, relevance=relevance
    )


def first_round(question, one, two, **limits):
    state = research(**limits)
    search(state, state.question_search(), question)
    search(state, state.round_search(), one, two)
    return state


def next_round(state):
    state.end_round(GO_ON)
    assert state.begin_next_round()
    return state.round_search()


def test_each_querys_best_source_gets_a_place_before_those_that_many_rank_lower():
    assert set(grade(first_round("abcd", "abcd", "z", max_sources=2))) == {"a", "z"}


def test_a_rejected_source_takes_no_place_and_is_not_read():
    state = first_round("abc", "abc", "abc", max_sources=2)
    assert grade(state, rejected="a") == "bc"
    assert analyse(state) == {"q1": "bc", "q2": "bc"}


def test_sources_that_findings_rest_on_stay_when_better_ones_come():
    state = first_round("abc", "abc", "abc", max_sources=3)
    grade(state)
    analyse(state, q1={"findings": [finding("c", agreeing="b")], "follow_up_queries": [{"query": "more"}]})
    search(state, next_round(state), "xyz")
    assert set(grade(state)) == {"b", "c", "x"}


def test_a_sub_question_reads_its_own_hits_first_and_nothing_twice():
    state = first_round("ab", "cb", "")
    grade(state)
    replies = {"findings": [finding("c")], "follow_up_queries": [{"query": "more"}]}
    assert analyse(state, q1=replies) == {"q1": "cba", "q2": "ab"}
    search(state, next_round(state), "bdc")
    grade(state)
    [request] = state.analysis_requests()
    assert [passage.id for passage in request.passages] == ["d"]
    assert {source.id for source in request.sources} == {"c", "d"}
    assert list(request.known_findings) == [finding("c")] and request.max_findings == 16


def test_a_passage_that_did_not_fit_is_read_when_a_follow_up_finds_it():
    state = first_round("abc", "abc", "abc")
    grade(state)
    unread = {"unread_passage_ids": ["b", "c"]}
    analyse(state, q1=unread | {"follow_up_queries": [{"query": "more"}]}, q2=unread)
    search(state, next_round(state), "ac")
    grade(state)
    assert analyse(state) == {"q1": "c"}


def test_every_sub_question_is_analysed_in_the_first_round_even_with_nothing_to_read():
    state = first_round("", "", "")
    grade(state)
    assert analyse(state) == {"q1": "", "q2": ""}


def test_follow_ups_go_by_priority_and_none_is_tried_twice():
    state = first_round("a", "a", "a", queries_per_round=2)
    grade(state)
    suggested = [("ONE!", 1), ("why", 1), ("later", 4), ("C++", 2), ("C#", 1), (" c++ ", 1), ("?", 1)]
    analyse(state, q1={"follow_up_queries": [{"query": text, "priority": priority} for text, priority in suggested]})
    assert state.assess_request().untried_queries == 3
    request = next_round(state)
    assert [(query.query, query.sub_question_id) for query in request.queries] == [("C#", "q1"), ("C++", "q1")]
    search(state, request, "", "")
    assert [query.query for query in next_round(state).queries] == ["later"]


def test_a_follow_up_from_an_analysis_that_saw_private_text_is_private():
    state = first_round("a", "aP", "b")
    grade(state)
    replies = {"findings": [finding("P")], "follow_up_queries": [{"query": "secret"}]}
    analyse(state, q1=replies, q2={"follow_up_queries": [{"query": "open"}]})
    request = next_round(state)
    assert ([q.query for q in request.queries], [q.query for q in request.private_queries]) == (["open"], ["secret"])
    search(state, request, "", "c")
    grade(state)
    assert analyse(state, q1={"follow_up_queries": [{"query": "from a known finding"}]}) == {"q1": "c"}
    assert not next_round(state).queries


def test_a_page_that_only_the_caller_named_is_private_too():
    state = first_round("a", "a", "a")
    grade(state)
    request = state.analysis_requests()[0]
    request.sources[0].providers.append("url")
    state.add_analysis(request, pb.AnalyzeResponse(follow_up_queries=[{"query": "secret"}]))
    assert [query.query for query in next_round(state).private_queries] == ["secret"]


def test_research_ends_at_the_round_limit_whatever_the_assessment_says():
    state = first_round("a", "a", "a", max_rounds=1)
    grade(state)
    analyse(state, q1={"follow_up_queries": [{"query": "more"}]})
    state.end_round(GO_ON)
    assert not state.begin_next_round()


def test_sources_are_ordered_by_their_findings_and_then_by_search_rank():
    state = first_round("abcd", "abcd", "abcd")
    grade(state)
    analyse(state, q1={"findings": [finding("c", 0.4), finding("d", 0.9)]})
    assert "".join(source.id for source in state.sources()) == "dcab"


def test_term_counts_from_samples_of_different_sizes_keep_their_shares():
    state = research()
    small = {"passage_count": 10, "passages_with_term": {"why": 5, "both": 9}}
    large = {"passage_count": 100, "passages_with_term": {"both": 20}}
    search(state, state.question_search(), "a", statistics=small)
    search(state, state.round_search(), "a", "a", statistics=large)
    assert state.analysis_requests()[0].statistics == pb.TermStatistics(
        passage_count=100, passages_with_term={"why": 50, "both": 20}
    )


@given(
    st.lists(st.lists(st.sampled_from("abcdefghij"), unique=True), max_size=5),
    st.sets(st.sampled_from("abcdefghij"), max_size=3),
    st.integers(3, 12),
)
def test_places_are_filled_but_never_overfilled(rankings, staying, places):
    order = fuse(rankings)
    staying &= set(order)
    chosen = choose(order, staying, rankings, places)
    assert staying <= set(chosen) and len(chosen) == min(places, len(order))
    assert chosen == [item for item in order if item in chosen]
    best = {ranking[0] for ranking in rankings if ranking}
    assert best <= set(chosen) or len(best | staying) > places
