"""The sets of broad questions, and how a report on each is scored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from urllib.parse import unquote

from citewell import v1 as pb

from ..sampling import read_lines
from .facts import Fact

_CITED_SOURCES, _CITED_PAGES, _WORDS = 40, 10, 600


@dataclass(frozen=True)
class Topic:
    id: str
    question: str
    # A file of JSON Lines, or a folder.
    corpus: Path
    facts: tuple[Fact, ...]
    # File names and page numbers.
    pages: frozenset[tuple[str, int]]


def sources_cited(topic: Topic, report: pb.Report) -> float:
    cited = {_id_of(source) for source in report.sources if 0 < source.reference_number <= _CITED_SOURCES}
    return fmean(not cited.isdisjoint(fact.gold_ids) for fact in topic.facts)


def facts_stated(topic: Topic, report: pb.Report) -> float:
    sentences, room = [], _WORDS
    for sentence in report.sentences:
        if sentence.citation_ids and room > 0:
            words = sentence.text.split()
            sentences.append(" ".join(words[:room]))
            room -= len(words)
    return fmean(fact.is_in(sentences) for fact in topic.facts)


def page_cited(topic: Topic, report: pb.Report) -> float:
    names = {source.id: unquote(source.uri.rpartition("/")[2]) for source in report.sources}
    pages = list(dict.fromkeys((names[citation.source_id], citation.page) for citation in report.citations))
    return float(not topic.pages.isdisjoint(pages[:_CITED_PAGES]))


def _id_of(source: pb.Source) -> str:
    return unquote(source.uri.rpartition("#")[2])


@dataclass(frozen=True)
class ReportSet:
    title: str
    measure: str
    score: Callable[[Topic, pb.Report], float]
    target: float
    depth: pb.Depth.ValueType = pb.DEPTH_STANDARD


REPORT_SETS = {
    "wildgraph": ReportSet("WildGraphBench", "facts whose page is among 40 cited", sources_cited, 0.58, pb.DEPTH_DEEP),
    "summhay": ReportSet("SummHay", "facts covered in 600 words", facts_stated, 0.78, pb.DEPTH_DEEP),
    "financebench": ReportSet("FinanceBench", "a gold page is among 10 cited", page_cited, 0.45, pb.DEPTH_QUICK),
    "loong": ReportSet("Loong", "figures given in 600 words", facts_stated, 0.5),
}


def topics_in(folder: Path) -> Iterator[Topic]:
    """Each file of questions stands beside its own corpus."""
    for path in sorted(folder.rglob("questions.jsonl")):
        corpus = path.with_name("pdfs") if path.with_name("pdfs").is_dir() else path.with_name("corpus.jsonl")
        for line in read_lines(path):
            facts = tuple(
                Fact(tuple(fact["gold_ids"]), fact.get("text", ""), fact.get("figure", ""))
                for fact in line.get("facts", ())
            )
            pages = frozenset((each["file"], each["page"]) for each in line.get("evidence", ()))
            yield Topic(line["id"], line["question"], corpus, facts, pages)
