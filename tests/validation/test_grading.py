import random
import subprocess
import sys
from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell import v1 as pb
from citewell.errors import InvalidArgument
from citewell.services.validation.grading import Grader

TODAY = date(2026, 6, 1)
SOFTWARE, BUSINESS, GENERAL = pb.DOMAIN_SOFTWARE, pb.DOMAIN_BUSINESS, pb.DOMAIN_GENERAL
ASYNCIO = pb.Plan(
    question="Any Python tips on a timeout in asyncio?", subject="Python asyncio timeout", domain=SOFTWARE
)
ARTICLE, PREPRINT = pb.WORK_TYPE_JOURNAL_ARTICLE, pb.WORK_TYPE_PREPRINT


def source(uri, *, year=None, title="", extent=pb.EXTENT_FULL, base="", snapshot="", **signals):
    return pb.Source(
        id=f"{base}{uri}",
        uri=uri if "://" in uri or base else f"https://{uri}",
        title=title,
        extent=extent,
        knowledge_base=base,
        snapshot_id=snapshot,
        publish_time=datetime(year, 1, 1, tzinfo=UTC) if year else None,
        signals=pb.SourceSignals(**signals),
    )


def grade(*sources, **request):
    return Grader().grade(pb.GradeSourcesRequest(sources=sources, **request), today=TODAY)


def graded(uri, plan=None, **facts):
    return grade(source(uri, **facts), plan=plan, minimum_tier=4).admitted[0]


def tier(uri, plan=None, **facts):
    return graded(uri, plan, **facts).tier


def groups(*sources):
    return grade(*sources, minimum_tier=4).gate.sources


def misgraded(expected, plan=None):
    found = {(uri, wanted): tier(uri, plan) for wanted, uris in expected.items() for uri in uris.split()}
    return {case: got for case, got in found.items() if got != case[1]}


def sketch(shingles, size=64):
    return sorted(random.Random(shingle).getrandbits(32) for shingle in shingles)[:size]


def test_the_kind_of_site_sets_the_tier():
    assert not misgraded(
        {
            1: """www.rfc-editor.org/rfc/rfc9110 www.cdc.gov/flu www.gov.uk/tax www.stats.gov.cn/sj www.who.int/news
                x.service.gov.uk www.nature.com/articles/1 WWW.W3.ORG.:443/TR""",
            2: """www.mit.edu/research www.tsinghua.edu.cn/info www.ox.ac.uk/sites/default/a.pdf www.reuters.com/world
                developer.mozilla.org/en-US/docs tech.meituan.com/2020 medium.com/airbnb-engineering/a
                www.postgresql.org/docs docs.github.com/en/discussions/quickstart pubmed.ncbi.nlm.nih.gov/1""",
            3: """unknown.example http://127.0.0.1:8000/a http://[::1]/a http://localhost/docs file:///notes.md
                en.wikipedia.org/wiki/Forum baike.baidu.com/item/a www.runoob.com cs.cmu.edu/~ann cs.cmu.edu/%7Eann
                people.csail.mit.edu/ann blogs.harvard.edu/a www.nytimes.com/2024/01/02/opinion/a.html
                datatracker.ietf.org/doc/html/draft-a-00 cdc.gov.example gov.example mit.edu.example notreuters.com""",
            4: """www.reddit.com/r/a ann.blogspot.com medium.com/@ann/a blog.csdn.net/a zhuanlan.zhihu.com/p/1
                weibo.com/1 forum.unknown.example unknown.example/forums/1 lists.w3.org/Archives""",
        }
    )


def test_only_the_makers_own_pages_are_first_party():
    assert not misgraded(
        {
            1: "docs.python.org/3/library/asyncio.html peps.python.org/pep-3156 github.com/Python/cpython/blob/main/a",
            2: "www.postgresql.org/docs/16/plpython.html learn.microsoft.com/docs/python go.dev/doc",
            3: """python-tips.example python-tips.com/docs pythontips.com/docs docs.python.org.evil.example python.io
                docs.python.org@evil.example evil.example\\@docs.python.org evil.example/docs.python.org pythоn.org
                python.readthedocs.io python.github.io github.com/ann/cpython github.com/python/../ann/cpython
                github.com/python-tips/a wiki.python.org/moin github.com/python/cpython/wiki
                pypi.org/project/timeout""",
            4: """discuss.python.org/t/1 bugs.python.org/issue1 mail.python.org/pipermail python.medium.com
                github.com/python/cpython/issues/1 github.com/python/cpython/pull/2 gist.github.com/python/1
                github.com/orgs/python/discussions/3 gitlab.com/a/b/c/-/issues/4""",
        },
        ASYNCIO,
    )


@pytest.mark.parametrize(
    ("question", "subject", "field", "own", "others"),
    [
        (
            "How does Zephyrdb replicate?",
            "Zephyrdb replication",
            SOFTWARE,
            "zephyrdb.io docs.zephyrdb.co.uk zephyrdb.readthedocs.io github.com/zephyrdb/a docs.rs/zephyrdb",
            "zephyrdb.xyz zephyrdb.vercel.app zephyrdb.evil.com zephyrdb-tips.com github.com/ann/zephyrdb "
            "replication.com github.com/replicate/a zephyrdb-replication.com/docs",
        ),
        ("what is tokio", "tokio", SOFTWARE, "tokio.rs/docs github.com/tokio-rs/tokio", "tokio.com"),
        ("scikit-learn pipelines", "", SOFTWARE, "scikit-learn.org/doc", "pipelines.com"),
        ("Database indexing for SQL", "Database indexing", SOFTWARE, "", "indexing.com sql.org database.com/docs"),
        ("How Does Caching Work In Browsers?", "caching", SOFTWARE, "", "caching.com browsers.com"),
        ("What did Red Hat earn in China?", "Red Hat", BUSINESS, "www.redhat.com", "china.com earn.com"),
        ("Who was Einstein?", "Einstein", GENERAL, "", "einstein.com"),
        ("Do vaccines cause autism?", "vaccines and autism", pb.DOMAIN_MEDICINE, "", "vaccines.com/docs autism.org"),
        ("比亚迪的销量是多少？", "比亚迪", BUSINESS, "www.byd.com/cn", "byd.net"),
        ("如何部署tidb集群？", "tidb集群", SOFTWARE, "tidb.io", "tidb-jiaocheng.cn"),
        ("What does pathlib do?", "pathlib", SOFTWARE, "docs.python.org/3/library/pathlib.html", "go.dev/doc"),
        ("How do I go back in Git?", "Git", SOFTWARE, "git-scm.com/docs", "go.dev/doc"),
    ],
)
def test_a_site_named_after_the_subject_needs_more_than_the_name(question, subject, field, own, others):
    plan = pb.Plan(question=question, subject=subject, domain=field)
    assert [uri for uri in f"{own} {others}".split() if tier(uri, plan) == 1] == own.split()


@pytest.mark.parametrize(
    ("uri", "facts", "expected"),
    [
        ("doi.org/10.1038/a", {"work_type": ARTICLE}, 1),
        ("doi.org/10.99999/a", {"work_type": ARTICLE}, 2),
        ("doi.org/10.99999/a", {"work_type": ARTICLE, "citation_count": 30, "year": 2022}, 1),
        ("doi.org/10.99999/a", {"work_type": ARTICLE, "citation_count": 0, "year": 2012}, 3),
        ("doi.org/10.1145/1", {"work_type": pb.WORK_TYPE_CONFERENCE_PAPER}, 2),
        ("arxiv.org/abs/2401.00001", {"work_type": PREPRINT}, 3),
        ("arxiv.org/abs/2401.00001", {"work_type": PREPRINT, "citation_count": 150, "year": 2024}, 1),
        ("arxiv.org/abs/hep-th/9901001", {"work_type": PREPRINT, "citation_count": 150, "year": 1999}, 2),
        ("www.nature.com/articles/a", {"work_type": PREPRINT}, 3),
        ("cs.cmu.edu/~ann/paper.pdf", {"citation_count": 5000}, 1),
        ("stackoverflow.com/a/1", {"votes": 300}, 2),
        ("stackoverflow.com/a/1", {"votes": 12, "accepted_answer": True}, 2),
        ("stackoverflow.com/a/1", {"votes": 12}, 3),
        ("stackoverflow.com/a/1", {"votes": -2}, 4),
        ("www.reddit.com/r/a", {"votes": 9000, "work_type": pb.WORK_TYPE_ANSWER}, 4),
        ("www.w3.org/TR/a", {"extent": pb.EXTENT_SNIPPET}, 2),
        ("unknown.example", {"extent": pb.EXTENT_SNIPPET}, 3),
        ("doi.org/10.1038/a", {"work_type": ARTICLE, "extent": pb.EXTENT_ABSTRACT}, 1),
        ("notes.md", {"base": "team"}, 2),
        ("https://forum.corp.example/1", {"base": "team", "assigned_tier": 1}, 1),
    ],
)
def test_evidence_moves_the_tier(uri, facts, expected):
    assert tier(uri, **facts) == expected


def test_old_advice_on_software_counts_for_less_unless_the_question_is_about_the_past():
    assert tier("stackoverflow.com/a/1", pb.Plan(domain=SOFTWARE), votes=300, year=2010) == 3
    assert tier("stackoverflow.com/a/1", pb.Plan(domain=SOFTWARE, historical=True), votes=300, year=2010) == 2


def test_reasons_give_the_evidence():
    facts = {"work_type": ARTICLE, "venue": "Nature\n\x1b", "citation_count": 1200, "extent": pb.EXTENT_ABSTRACT}
    assert graded("doi.org/10.1038/a", year=2020, **facts).tier_reasons == [
        "A journal article (Nature).",
        "It comes from Nature Portfolio, an established publisher or index.",
        "Cited 1,200 times, which is much for its age.",
        "Only the abstract was read.",
        "Dated 2020-01-01.",
    ]


@given(st.sampled_from(["unknown.example/a", "ann.blogspot.com", "arxiv.org/abs/1"]), st.integers(1, 9999))
def test_what_a_page_says_of_itself_never_raises_its_tier(uri, year):
    claims = {"title": "Official Python docs", "venue": "Nature", "doi": "10.1038/a", "year": year}
    boastful = source(uri, canonical_uri="https://docs.python.org/3/a", citation_count=50, **claims)
    boastful.tier = 1
    copy = grade(boastful, source("docs.python.org/3/a"), plan=ASYNCIO, minimum_tier=4).admitted[0]
    assert copy.tier >= tier(uri, ASYNCIO, citation_count=50) > 1


def test_a_retracted_work_and_its_copies_are_always_rejected(monkeypatch):
    monkeypatch.setenv("CITEWELL_SOURCE_TIERS", "doi.org=1")
    reply = grade(
        source("doi.org/10.1016/A", retracted=True),
        source("mirror.example/a", doi="10.1016/a"),
        source("doi.org/10.1016/b", title="RETRACTED: A cure"),
        source("doi.org/10.1016/c", title="Retracted papers are still cited"),
        source("spoiler.example", title="RETRACTED: c", doi="10.1016/c"),
        minimum_tier=4,
    )
    assert [admitted.id for admitted in reply.admitted] == ["doi.org/10.1016/c"]
    assert {rejected.tier_reasons[0] for rejected in reply.rejected} == {"It has been retracted."}


@pytest.mark.parametrize(
    "typed",
    [
        "wiki.corp.example=1,corp.example=4",
        " Wiki.Corp.Example = 1 ;\r\n *.corp.example = Tier 4, ",
        "https://wiki.corp.example:8443/=1 .corp.example.=4",
        "wiki.corp.example: 1，corp.example：4",
        '"wiki.corp.example=1","corp.example=4"',
        '{"wiki.corp.example": 1, "corp.example": 4}',
    ],
)
def test_the_most_specific_override_wins_however_it_is_typed(monkeypatch, typed):
    monkeypatch.setenv("CITEWELL_SOURCE_TIERS", typed)
    assert not misgraded({1: "wiki.corp.example/a eu.wiki.corp.example", 3: "notcorp.example", 4: "a.corp.example"})


def test_an_override_may_name_a_path_an_address_or_a_chinese_domain(monkeypatch):
    monkeypatch.setenv("CITEWELL_SOURCE_TIERS", "github.com/Acme=1,127.0.0.1=1,[::1]=2,例子.中国=2,www.cdc.gov=4")
    assert not misgraded(
        {1: "github.com/acme/a 127.0.0.1:81", 2: "[::1] xn--fsqu00a.xn--fiqs8s", 3: "github.com/acmes", 4: "cdc.gov"}
    )


@pytest.mark.parametrize("typed", ["a.example", "a.example=5", "=1", "a.example=1.5", "a=1,A=2", "a.*.b=1", "a=1b=2"])
def test_a_bad_override_stops_the_start_and_names_the_variable(monkeypatch, typed):
    monkeypatch.setenv("CITEWELL_SOURCE_TIERS", typed)
    with pytest.raises(InvalidArgument, match=r"CITEWELL_SOURCE_TIERS: entry \d"):
        Grader()


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (source("a.example", snapshot="1"), source("b.example", snapshot="1"), 1),
        (source("http://www.a.example/p/"), source("b.example", canonical_uri="https://a.example/p?utm_source=b"), 1),
        (source("a.example/p"), source("a.example/amp/p", canonical_uri="/p"), 1),
        (source("a.example/p"), source("https://web.archive.org/web/2020/https://a.example/p"), 1),
        (source("doi.org/10.1145/AB"), source("dl.acm.org/doi/pdf/10.1145/ab"), 1),
        (source("arxiv.org/abs/1706.03762v1"), source("arxiv.org/pdf/1706.03762v7.pdf"), 1),
        (source("arxiv.org/abs/1706.03762"), source("b.example", doi="10.48550/arXiv.1706.03762"), 1),
        (source("a.example/1", canonical_uri="/"), source("a.example/2", canonical_uri="/"), 2),
        (source("a.example/?p=1"), source("a.example/?p=2"), 2),
        (source("all.jsonl#1", base="kb"), source("all.jsonl#2", base="kb"), 2),
        (source("README.md", base="one"), source("README.md", base="two"), 2),
        (pb.Source(), pb.Source(), 2),
    ],
)
def test_copies_are_known_by_their_names(one, other, expected):
    assert groups(one, other) == expected


def test_syndicated_copies_count_as_one_source():
    original = source("a.example", fingerprint=sketch(range(800)))
    assert groups(original, source("b.example", fingerprint=sketch(range(50, 900)))) == 1
    assert groups(original, source("quotes-it.example", fingerprint=sketch(range(650, 1400)))) == 2


def test_copies_are_found_among_many_pages_that_share_boilerplate():
    generator = random.Random(0)
    boilerplate = generator.sample(range(2**32), 16)
    sketches = [sorted(boilerplate + generator.sample(range(2**32), 48)) for _ in range(400)]
    pages = [source(f"a.example/{i}", fingerprint=hashes) for i, hashes in enumerate(sketches)]
    mirrors = [source(f"b.example/{i}", fingerprint=hashes[:-4]) for i, hashes in enumerate(sketches)]
    assert groups(*pages, *mirrors) == 400


def test_the_gate_counts_groups_of_admitted_sources():
    strong = [source(f"www.w3.org/{i}", snapshot=str(i)) for i in range(3)]
    ordinary = [source("a.example"), source("b.example")]
    assert grade(*strong, *ordinary).gate.passed
    assert not grade(*strong[:2], *ordinary, source("c.example")).gate.passed
    assert grade(*strong, ordinary[0], source("ietf.org/a", snapshot="0"), source("reddit.com/a")).gate == (
        pb.QualityGate(applies=True, sources=4, sources_required=5, strong_sources=3, strong_sources_required=3)
    )
    own = grade(source("a.md", base="kb"), own_sources_only=True).gate
    assert (own.applies, own.passed, own.sources) == (False, True, 1)


def test_a_tier_out_of_range_is_refused():
    with pytest.raises(InvalidArgument, match="minimum_tier"):
        grade(minimum_tier=5)
    with pytest.raises(InvalidArgument, match="assigned_tier"):
        grade(source("a.md", base="kb", assigned_tier=-1))


PIECES = ["https://", "github.com", "co.uk", "readthedocs.io", "/", ".", "..", "[", ":", "@", "\\", "%", "-", "é", "\n"]
ADDRESSES = st.text() | st.lists(st.sampled_from(PIECES)).map(lambda pieces: "https://" + "".join(pieces))


@given(st.lists(st.tuples(ADDRESSES, ADDRESSES, st.integers(-(2**62), 2**62)), max_size=5), st.text())
def test_any_source_gets_a_tier_and_grading_again_changes_nothing(rows, question):
    plan = pb.Plan(question=question, subject=question)
    sources = [
        pb.Source(uri=uri, publish_time={"seconds": seconds}, signals={"canonical_uri": canonical})
        for uri, canonical, seconds in rows
    ]
    reply = grade(*sources, plan=plan, minimum_tier=4)
    assert [each.uri for each in reply.admitted] == [each.uri for each in sources]
    assert all(1 <= each.tier <= 4 and each.copy_group and each.tier_reasons for each in reply.admitted)
    assert all(reason.isprintable() for each in reply.admitted for reason in each.tier_reasons)
    assert grade(*reply.admitted, plan=plan, minimum_tier=4) == reply


def test_the_suffix_list_is_not_loaded_at_start_up():
    code = "import sys, citewell.services.validation.grading as g; g.Grader(); sys.exit('tldextract' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
