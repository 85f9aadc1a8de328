"""What the browser tests research: a small site with a search engine, and a scripted model that writes about it."""

import re
import threading

from tests.support.model_replies import a_plan, all_stated
from tests.support.scripted_model import Fault, Reply
from tests.support.web import Site, held
from tests.support.web_providers import searxng

QUESTION = "What is known about the Karst Bridge?"
# If any of it became markup, the page would hold an image, or ask the site for /planted.
HOSTILE = '<img src="/planted" onerror="document.title=1"><script>alert(1)</script>'
OPENED = "The Karst Bridge opened to traffic in 1932, after eight years of work."
LONG = "The main span of the Karst Bridge is 503 metres long."
LONGER = "The main span of the Karst Bridge is 530 metres long."
PAINTED = f"A sign on the Karst Bridge reads {HOSTILE} in red paint."
TOLLS = {"Motorcycle": 2, "Car": 4, "Bus": 9, "Lorry": 14}
TOLL_FACTS = [
    f"A {vehicle.lower()} pays a toll of ${toll} to cross the Karst Bridge." for vehicle, toll in TOLLS.items()
]
VISITORS = "The Karst Bridge had 310 visitors in 2021, 520 in 2022 and 440 in 2023."
# Characters outside the Basic Multilingual Plane, before the quote, set code points and UTF-16 units apart.
PREAMBLE = "Visitors 🌉🌉🌉 come from far away, and the old sign 𠮷 still hangs over the ticket office by the river."
FILLER = "The valley below is a nature reserve, where walkers can follow marked paths from spring until late autumn."
# A question with this word gets a plan of several sections, one ask that nothing meets, and a part that is split off.
GUIDE = "Write a guide to the Karst Bridge, with its ferry times."
SECTIONS = {"Opening": OPENED, "Span": LONG, "Tolls": TOLL_FACTS[1], "Visitors": VISITORS}
SPLIT_OFF = "What does a lorry pay on the Karst Bridge?"


class World:
    """Clear `searching`, `writing` (the first section) or `concluding` (the opening) to hold a run there.

    `draft` may stand in for a section's text: it gets that text and the request, and gives the reply.
    """

    def __init__(self, site: Site) -> None:
        self.searching, self.writing, self.concluding = threading.Event(), threading.Event(), threading.Event()
        self.reset()
        self.guide = site.page("/guide", "Karst Bridge: a guide", PREAMBLE, OPENED, LONG, FILLER, date="2024-03-09")
        site.page("/survey", "Survey of river crossings", LONGER, "Surveyors measured it twice.", date="2021-06-01")
        site.page("/tolls", "Karst Bridge tolls", *TOLL_FACTS, VISITORS)
        site.page("/signs", f"Karst Bridge signs {HOSTILE}", PAINTED, "Nobody knows who put it there, or when.")
        site.route("/search", held(self.searching, searxng(site.documents)))

    def reset(self) -> None:
        self.refusing, self.draft = False, lambda text, _request: Reply(text)
        for event in (self.searching, self.writing, self.concluding):
            event.set()

    def __call__(self, request):
        if self.refusing:
            return Fault(401, "Incorrect API key.")
        if request.wants("headings"):
            return self._plan(request)
        if request.wants("unmet"):
            return {"unmet": [1]}
        if request.wants("sections"):
            return {"sections": [{"section": 1, "question": QUESTION, "query": "Karst Bridge"}]}
        if request.wants("questions"):
            return {"questions": ["Which period matters most?", "Who will read the report?"]}
        if request.wants("standalone_question"):
            return {"standalone_question": "How long is the Karst Bridge?"}
        if request.wants("question"):
            return {"question": QUESTION}
        if request.wants("certainty"):
            return {"sentences": _numbers(OPENED, request), "answer": "1932", "certainty": "proven"}
        if request.wants("findings"):
            return self._findings(request)
        if request.wants("stated"):
            return all_stated()
        return self._prose(request)

    def _plan(self, request):
        if GUIDE in request.user:
            parts = [(heading, f"{heading} of the Karst Bridge?", f"Karst Bridge {heading}") for heading in SECTIONS]
            return a_plan("Karst Bridge", *parts, asks=[{"text": "ferry times"}])
        headings = ["History and size", *(["Upkeep"] if "upkeep" in request.user.lower() else [])]
        parts = [(heading, f"{heading} of the Karst Bridge?", f"Karst Bridge {heading}") for heading in headings]
        return a_plan("Karst Bridge", *parts)

    def _findings(self, request):
        facts = (OPENED, LONG, PAINTED[:30], *TOLL_FACTS, VISITORS)
        findings = [found for fact in facts if (found := _numbers(fact, request)) and "zeppelin" not in request.user]
        conflicting = [[one, other] for one in _numbers(LONG, request) for other in _numbers(LONGER, request)]
        reply = {"findings": findings, "conflicting": conflicting, "coverage": "full" if findings else "none"}
        return reply | {"parts": [SPLIT_OFF] * ("<part>Tolls of" in request.user)}

    def _prose(self, request):
        opened, long, painted = (_numbers(fact, request) for fact in (OPENED, LONG, PAINTED[:30]))
        if "<section>" not in request.user:
            self.concluding.wait()
            return f"The Karst Bridge opened in 1932 {opened}."
        heading = re.search(r"<section>([^:<]*)", request.user)[1]
        if heading in ("Opening", "History and size"):
            self.writing.wait()
        if heading in SECTIONS:
            return f"{SECTIONS[heading]} {_numbers(SECTIONS[heading], request)}"
        rows = [
            f"| {name} | ${toll} {_numbers(fact, request)} |"
            for (name, toll), fact in zip(TOLLS.items(), TOLL_FACTS, strict=True)
        ]
        text = "\n".join(
            [
                f"Work on the bridge took eight years {opened}. Its main span is 503 metres long {long}.",
                f"So a long span took years to build [infer {', '.join(map(str, opened + long))}].",
                f"\n{PAINTED} {painted}",
                "\n| Vehicle | Toll |\n|---|---|",
                *rows,
                "\n| Year | Visitors |\n|---|---|",
                *(f"| {row} {_numbers(VISITORS, request)} |" for row in ("2021 | 310", "2022 | 520", "2023 | 440")),
            ]
        )
        return self.draft(text, request)


def _numbers(words: str, request) -> list[int]:
    """The number under which a prompt lists these words, as a list of one or none."""
    return [int(number) for number in re.findall(rf"(?m)^\[(\d+)\] .*{re.escape(words)}", request.user)[:1]]
