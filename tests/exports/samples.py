"""Reports that hold every kind of part, put together by the one renderer."""

import hashlib
from datetime import datetime

from citewell import v1 as pb
from citewell.services.reporting.document.parts import TITLE, Heading, new_line
from citewell.services.reporting.document.render import render

ENGLISH = {
    "language": "en",
    "title": "Which Lantern plan suits a team that keeps messages for a quarter?",
    "headings": ["Answer", "Plans and prices", "Growth", "Setting up"],
    "sources": ["Lantern plans and pricing", "Annual report 2024"],
    "facts": [
        "Beacon keeps messages for 90 days, and Ember keeps them for only one week before they are deleted.",
        "Customers who moved to Beacon in Łódź and Zürich reported 12% fewer lost messages (p ≤ 0.05).",
        "You should always close a lantern with `dim()` to avoid losing the last messages.",
    ],
    "inference": "So Beacon is the cheapest plan that covers a quarter.",
    "table": [["Plan", "Retention", "Price"], ["Ember", "7 days", "$10"], ["Beacon", "90 days", "$45"]],
    "more": ["Lighthouse for large enterprises", "365 days", "$120"],
    "charts": ["Price by plan", "Customers by year"],
    "steps": ["Create a queue.", "Add a reader."],
    "code": 'with Lantern("jobs") as jobs:\n    if jobs.size < 10 and not jobs.closed:\n\n        jobs.dim()',
}
CHINESE = {
    "language": "zh",
    "title": "需要保留一个季度消息的团队应该选择 Lantern 的哪种套餐？",
    "headings": ["回答", "套餐与价格", "增长情况", "安装步骤"],
    "sources": ["Lantern 套餐与定价说明", "二〇二四年年度报告"],
    "facts": [
        "灯塔套餐将消息保留90天，而“余烬”套餐只保留一周，到期后消息会被自动删除，且无法通过任何方式恢复。",
        "改用灯塔套餐的客户报告，丢失的消息减少了12%，其中以北京、上海和广州三地的客户最为明显。",
        "应当始终调用 `dim()` 关闭队列，以免丢失最后的消息。",
    ],
    "inference": "因此，灯塔是能够覆盖一个季度的最便宜的套餐。",
    "table": [["套餐", "保留期", "价格"], ["余烬", "7 天", "10 元"], ["灯塔", "90 天", "45 元"]],
    "more": ["面向大型企业的旗舰套餐", "365 天", "120 元"],
    "charts": ["各套餐的价格", "历年客户数"],
    "steps": ["创建一个队列。", "添加一个读取者。"],
    "code": 'with Lantern("任务") as jobs:\n    jobs.dim()  # 关闭队列',
}
URIS = ("https://example.org/plans", "https://example.org/2024.pdf")
YEARS = {"2021": 1200, "2022": 1850, "2023": 1700, "2024": 3400}


def everywhere(text):
    """Words for a report that has this text in every place."""
    return {
        "language": "en",
        **dict.fromkeys(("title", "inference", "code"), text),
        **{part: [text] * 4 for part in ("headings", "sources", "facts", "charts", "steps")},
        "table": [[text] * 3] * 3,
        "more": [text] * 3,
    }


def sample(words=ENGLISH, uris=URIS, repeats=1):
    """A report, and its snapshots by source id."""
    snapshots = {"web": "Plans\n", "paper": "Report\n"}

    def said(text, layout=pb.LAYOUT_PARAGRAPH, source="web", **fields):
        start = len(snapshots[source])
        snapshots[source] += text + "\n"
        page = 5 if source == "paper" else 0
        quote = pb.Quote(source_id=source, text=text, start=start, end=start + len(text), page=page)
        return pb.Draft(text=text, layout=layout, quotes=[quote], **fields)

    def row(cells, source="web"):
        return said(" | ".join(cells), pb.LAYOUT_TABLE_ROW, source, cells=cells)

    def header(cells):
        return pb.Draft(text=" | ".join(cells), cells=cells, layout=pb.LAYOUT_TABLE_HEADER)

    first, second = said(words["facts"][0]), said(words["facts"][1], pb.LAYOUT_INLINE, "paper")
    prices = [row(cells) for cells in (*words["table"][1:], words["more"])]
    grounds = [*first.quotes, *second.quotes, *prices[1].quotes]
    sections = [
        [first, second, pb.Draft(text=words["inference"], layout=pb.LAYOUT_INLINE, quotes=grounds, inference=True)],
        [header(words["table"][0]), *prices],
        [header(words["charts"][:2]), *(row([year, f"{count:,}"], "paper") for year, count in YEARS.items())],
        [
            draft
            for _ in range(repeats)
            for draft in (
                *(said(text, pb.LAYOUT_LIST_ITEM, step=step) for step, text in enumerate(words["steps"][:2], 1)),
                pb.Draft(text=words["headings"][3], layout=pb.LAYOUT_RUN_IN_HEADING),
                said(words["facts"][2], pb.LAYOUT_INLINE),
                said(words["code"], pb.LAYOUT_CODE, code_language="python"),
                said(words["facts"][1], pb.LAYOUT_LIST_ITEM, "paper"),
            )
        ],
    ]
    report = _composed(words, sections, _sources(words, uris, snapshots))
    rows = [sentence for sentence in report.sentences if sentence.layout == pb.LAYOUT_TABLE_ROW]
    _add_chart(report, words["charts"][0], pb.CHART_KIND_BAR, rows[:3], (10, 45, 120))
    _add_chart(report, words["charts"][1], pb.CHART_KIND_LINE, rows[-len(YEARS) :], YEARS.values())
    return report, snapshots


def _sources(words, uris, snapshots):
    web, paper = (
        pb.Source(id=id_, uri=uri, title=title, tier=2, snapshot_id=hashlib.sha256(text.encode()).hexdigest())
        for (id_, text), uri, title in zip(snapshots.items(), uris, words["sources"], strict=False)
    )
    paper.publish_time.FromDatetime(datetime(2025, 3, 1))
    paper.authors.extend(["Ada Lovelace", "Research and Development"])
    paper.signals.work_type, paper.signals.venue = pb.WORK_TYPE_JOURNAL_ARTICLE, words["sources"][0]
    return [web, paper]


def _composed(words, sections, sources):
    parts = [Heading(key=TITLE, text=words["title"], level=1)]
    for number, (heading, drafts) in enumerate(zip(words["headings"], sections, strict=True)):
        parts.append(
            Heading(text=heading, id=f"{number}", role=pb.SECTION_ROLE_BODY if number else pb.SECTION_ROLE_ANSWER)
        )
        for draft in drafts:
            verdict = pb.VERDICT_SUPPORTED if draft.quotes else pb.VERDICT_NO_CLAIM
            method = pb.CHECK_METHOD_VERBATIM if draft.quotes and not draft.inference else pb.CHECK_METHOD_RULES
            parts.append(new_line(pb.CheckedDraft(draft=draft, check=pb.Check(verdict=verdict, method=method))))
    report, _ = render(
        pb.Report(language=words["language"], sources=sources, answered=True, confidence={"score": 0.82}), parts
    )
    del report.charts[:]
    return report


def _add_chart(report, title, kind, rows, values):
    chart = report.charts.add(id=f"chart{len(report.charts)}", title=title, kind=kind, after_sentence_id=rows[-1].id)
    for row, value in zip(rows, values, strict=True):
        chart.points.add(
            label=row.cells[0], value=value, text=row.cells[-1], sentence_id=row.id, citation_ids=row.citation_ids
        )
