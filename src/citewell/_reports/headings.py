"""Knows the sections that reports on any subject have, by their headings."""

import re

from citewell import v1 as pb

_NUMERAL = "[一二三四五六七八九十百零〇\\d]{1,4}"
_PART = r"(?i:chapter|section|part|appendix|annex)"
# "Chapter 2", "第二节".
LABEL = re.compile(
    rf"{_PART} (?:\d{{1,3}}|[IVX]{{1,5}}|[A-Z])\b|第{_NUMERAL}(?:[章节節篇]|部分)|附[录錄] ?[A-Z一二三四五\d]"
)
_NUMBERING = re.compile(
    rf"(?:(?:{LABEL.pattern})[ .:：、–—-]*|(?:\d{{1,2}}(?:\.\d{{1,2}})+\.?|(?:\d{{1,2}}|[IVX]{{1,5}}|[A-Za-z])[.)]) +"
    rf"|\d{{1,2}} +(?=[A-Z\u4e00-\u9fff])|\d{{1,2}}(?:\.\d{{1,2}})*[.．]?(?=[\u4e00-\u9fff])(?![年月日个名])"
    rf"|{_NUMERAL}[、．] *|[（(]{_NUMERAL}[)）] *)"
)
_HEADINGS = {
    "contents": r"(?:table of )?contents|目 ?[录錄]",
    "summary": r"(?:executive |management )?summary|abstract|tl;?dr|in brief|(?:内容|执行|报告)?摘要|内容提要",
    "introduction": r"introduction|preface|foreword|overview|引言|前言|绪论|简介|概述|概况",
    "background": r"background|context|(?:研究|项目)?背景",
    "purpose": r"purpose|scope|objectives?|aims?|goals?|目的|范围|目标",
    "method": r"(?:materials and |research )?methods?|methodology|(?:研究)?方法",
    "findings": r"(?:key |main )?(?:findings|results)|analysis|主要发现|(?:研究)?结果|分析",
    "discussion": r"discussion|讨论",
    "risks": r"(?:key |main )?risks?(?: factors)?|风险(?:提示|因素|分析)?",
    "limits": r"limitations|caveats|局限性?",
    "advice": r"recommendations?|next steps|(?:对策|政策)?建议",
    "outlook": r"outlook|future work|(?:未来)?展望",
    "conclusion": r"conclusions?|concluding remarks|(?:key )?takeaways|结论|总结|结语",
    "references": r"references|bibliography|sources|works cited|参考(?:文献|资料|来源)|资料来源",
    "credits": r"authors?|about the authors?|acknowledge?ments?|致谢|作者(?:简介)?",
}
_KINDS = {kind: re.compile(words, re.IGNORECASE) for kind, words in _HEADINGS.items()}
_SECTION_KINDS = {
    "summary": pb.SECTION_KIND_SUMMARY,
    "conclusion": pb.SECTION_KIND_SUMMARY,
    "advice": pb.SECTION_KIND_RECOMMENDATION,
    "references": pb.SECTION_KIND_REFERENCES,
}
# They frame a report, and are not what it is written for.
FRAMING = frozenset(_HEADINGS) - {"findings", "discussion", "risks", "advice", "conclusion"}


def unnumbered(heading: str) -> str:
    number = _NUMBERING.match(heading)
    return (heading[number.end() :] if number else "") or heading


def kind_of(heading: str) -> str:
    """Empty for a heading that names a topic."""
    bare = unnumbered(heading).strip(" :：.")
    return next((kind for kind, words in _KINDS.items() if words.fullmatch(bare)), "")


def section_kind(heading: str) -> pb.SectionKind.ValueType:
    """What a section of the caller's own outline is made from, if its heading tells."""
    return _SECTION_KINDS.get(kind_of(heading), pb.SECTION_KIND_UNSPECIFIED)
