"""Turns a writer's streamed Markdown into drafts, as each block ends."""

import re
from collections.abc import Sequence

from citewell import v1 as pb
from citewell._text.markup import quote_text, table_cells
from citewell._text.sentences import leads_in

from .evidence import Evidence
from .marks import marked_line, marked_sentences

_FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`]*$")
_HEADING = re.compile(r"\s*#{1,6}\s+(.*)|\s*\*\*([^*]{1,100})\*\*\s*$")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)、])\s+(.*)")
_CODE_MARK = re.compile(r"`?[\[【]code:? ?(\d{1,6})[\]】]`?[.。]?", re.IGNORECASE)
# Up to the last sentence that has both its stop and its mark.
_WHOLE_SENTENCES = re.compile(r"(?!\s*\|).*(?:[\]】][.。]|[.。] ?[\[【][^\[\]【】]{1,250}[\]】])")
# Plain prose up to its mark and its stop, once the next sentence is seen to begin.
_FIRST_SENTENCE = re.compile(
    r"(?![\s#|*+•~-]|```|\d+[.)、])(?:[^\n`]|`[^\n`]+`){1,600}?"
    r"(?:\d[\]】](?:\. |。)|[.。] ?[\[【][^\[\]【】\n]{0,30}\d[\]】] )"
    r"(?=[^\sa-z\[【])"
)
_LISTED = (pb.LAYOUT_LIST_ITEM, pb.LAYOUT_TABLE_HEADER, pb.LAYOUT_TABLE_ROW)
_RULE = re.compile(r"[\s|:*_=-]*$")


class DraftParser:
    def __init__(
        self, evidence: Evidence, heading: str, written: Sequence[pb.Draft] = (), *, batch: int = 1, hurry: bool = False
    ) -> None:
        """A batch ends at a blank line, once it has `batch` drafts. With `hurry`, the first sentence goes alone."""
        self._batch, self._hurry = batch, hurry
        self._in_first_line = True
        self._last_cited: list[int] = []
        self._evidence, self._heading = evidence, heading
        self._unfinished_line = ""
        self._paragraph: list[str] = []
        self._layout = pb.LAYOUT_PARAGRAPH
        self._fence = ""
        self._code: list[str] = []
        self._rows = 0
        self._said = {draft.text for draft in written}
        self._drafts: list[pb.Draft] = []

    def feed(self, text: str) -> list[list[pb.Draft]]:
        """Batches of drafts. How the stream was cut up makes no difference to them."""
        batches, text = [], self._unfinished_line + text
        if self._hurry and self._in_first_line and (first := _FIRST_SENTENCE.match(text)):
            self._read(first[0].rstrip())
            self._end_paragraph(goes_on=True)
            batches, text = [self._take_batch()], text[first.end() :]
        *lines, self._unfinished_line = text.split("\n")
        self._in_first_line &= not lines
        for line in lines:
            self._read(line.rstrip())
            is_enough = len(self._drafts) >= (1 if self._hurry else self._batch)
            if not line.strip() and not self._fence and not self._awaits_list() and is_enough:
                batches.append(self._take_batch())
        return batches

    def finish(self, *, cut_off: bool) -> list[pb.Draft]:
        if cut_off:
            whole = _WHOLE_SENTENCES.match(self._unfinished_line)
            self._unfinished_line = whole[0] if whole else ""
        return [draft for batch in (*self.feed("\n\n"), self._take_batch()) for draft in batch]

    def _take_batch(self) -> list[pb.Draft]:
        batch, self._drafts, self._hurry = self._drafts, [], False
        return _with_lead_ins_cited(batch)

    def _awaits_list(self) -> bool:
        return bool(self._drafts) and _leads_in(self._drafts[-1])

    def _read(self, line: str) -> None:
        if self._fence:
            self._read_code(line)
        elif fence := _FENCE.match(line):
            self._end_paragraph()
            self._fence, self._rows = fence[1], 0
        elif line.lstrip().startswith("|"):
            self._end_paragraph()
            self._read_row(line)
        else:
            self._rows = 0
            self._read_prose(line)

    def _read_prose(self, line: str) -> None:
        if _RULE.match(line):
            self._end_paragraph()
        elif heading := _HEADING.match(line):
            self._end_paragraph()
            text = marked_line(heading[1] or heading[2] or "").text
            if text and text.casefold() != self._heading.casefold():
                self._add(pb.Draft(text=text, layout=pb.LAYOUT_SUBHEADING, quotes=self._evidence.all_quotes()))
        else:
            if bullet := _BULLET.match(line):
                self._end_paragraph()
                self._layout, line = pb.LAYOUT_LIST_ITEM, bullet[1]
            self._paragraph.append(line)

    def _end_paragraph(self, *, goes_on: bool = False) -> None:
        text, numbers = "\n".join(self._paragraph), self._last_cited
        for sentence in marked_sentences(_CODE_MARK.sub("", text)):
            numbers = sentence.numbers or numbers
            quotes = self._evidence.quotes_for(sentence.text, numbers)
            draft = pb.Draft(text=sentence.text, layout=self._layout, quotes=quotes)
            draft.inference = sentence.inference
            draft.formulas.extend(sentence.formulas)
            if self._add(draft):
                self._layout = pb.LAYOUT_INLINE
        for quote in self._evidence.code(map(int, _CODE_MARK.findall(text))):
            self._add_code(quote_text(quote), [quote])
        self._paragraph = []
        self._layout, self._last_cited = (self._layout, numbers) if goes_on else (pb.LAYOUT_PARAGRAPH, [])

    def _read_code(self, line: str) -> None:
        if not line.strip().startswith(self._fence):
            self._code.append(line)
            return
        self._add_code("\n".join(self._code), self._evidence.code())
        self._fence, self._code = "", []

    def _add_code(self, code: str, quotes: list[pb.Quote]) -> None:
        language = next((quote.code_language for quote in quotes if code in quote_text(quote)), "")
        self._add(pb.Draft(text=code, layout=pb.LAYOUT_CODE, quotes=quotes, code_language=language))

    def _read_row(self, line: str) -> None:
        row = marked_line(line)
        if not (cells := table_cells(row.text)):
            if self._rows == 1:
                self._make_header(self._drafts[-1])
            return
        draft = pb.Draft(text=" | ".join(cells), cells=cells, inference=row.inference, formulas=row.formulas)
        draft.layout = pb.LAYOUT_TABLE_ROW
        # A comparison rests on rows that it does not name.
        cite = self._evidence.quotes_for if row.inference else self._evidence.quotes_for_row
        draft.quotes.extend(cite(draft.text, row.numbers))
        # A header's meaning is not checked, so a first row with a mark is one only if a rule follows.
        if not self._rows and not row.numbers:
            self._make_header(draft)
        self._drafts.append(draft)
        self._rows += 1

    def _make_header(self, draft: pb.Draft) -> None:
        draft.layout = pb.LAYOUT_TABLE_HEADER
        del draft.quotes[:]
        draft.quotes.extend(self._evidence.all_quotes())

    def _add(self, draft: pb.Draft) -> bool:
        if not draft.text.strip() or draft.text in self._said:
            return False
        self._said.add(draft.text)
        self._drafts.append(draft)
        return True


def _leads_in(draft: pb.Draft) -> bool:
    return draft.layout != pb.LAYOUT_CODE and leads_in(draft.text)


def _with_lead_ins_cited(drafts: list[pb.Draft]) -> list[pb.Draft]:
    """Writers seldom cite "Dumps have three limits:". What bears it out is the list under it."""
    lead_in, in_list = None, False
    for draft in drafts:
        in_list = draft.layout in _LISTED or (in_list and draft.layout == pb.LAYOUT_INLINE)
        if in_list and lead_in and draft.layout != pb.LAYOUT_TABLE_HEADER:
            lead_in.quotes.extend([quote for quote in draft.quotes if quote not in lead_in.quotes])
        elif not in_list:
            lead_in = draft if _leads_in(draft) else None
    return drafts
