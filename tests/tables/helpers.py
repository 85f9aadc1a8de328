"""A few documents, and a language model that knows which of their words answer."""

import re

from citewell import v1 as pb
from citewell._client.report import Report
from tests.gateway.helpers import assert_whole_stream
from tests.reports.invariants import assert_checkable

FIRMS = {
    "Alder Motors": "Alder Motors was founded in 1878. It has 178 employees. The notice period is 3 months.",
    "Alder Textiles": "Alder Textiles has 1,200 employees. The notice period is two weeks.",
    "Birch Foods": "Birch Foods was founded in 1950. The notice period is 30 days.",
}
COLUMNS = [{"name": "founded", "type": pb.COLUMN_TYPE_YEAR}, {"name": "employees"}, {"name": "notice_days"}]


def write_documents(folder, documents=FIRMS):
    folder.mkdir(exist_ok=True)
    for title, text in documents.items():
        (folder / f"{title}.md").write_text(f"# {title}\n\n{text}\n")
    return folder


def given(*names, columns=COLUMNS):
    return {"rows": [{"name": name} for name in names], "columns": columns}


async def checked(gateway, result):
    """The run's table, once all that holds for every report does."""
    assert_whole_stream(result)
    await assert_checkable(gateway, result)
    return Report(result.run).table


def values(table):
    return {row.name: [cell.value for cell in row.cells.values()] for row in table}


def sentences_with(request, words):
    return [int(number) for number in re.findall(rf"\[(\d+)\] [^\n]*{re.escape(words)}", request.user)[:1]]


def read_cells(request, facts):
    """`facts` gives, for a subject and a value's name, some words of the sentence that answers, and the answer."""
    subject = "".join(re.findall("<subject>(.*)</subject>", request.user))

    def cell(asked):
        found = (fact for (of, name), fact in facts.items() if of == subject and asked.lower().startswith(name.lower()))
        words, answer = next(found, ("no such words", ""))
        numbers = sentences_with(request, words)
        certainty = "open" if not numbers else "proven" if answer else "inapplicable"
        return {"sentences": numbers, "answer": answer, "certainty": certainty}

    if not request.wants("values"):
        return cell(re.search("<question>(.*)</question>", request.user)[1])
    return {"values": [{"number": int(n), **cell(asked)} for n, asked in re.findall(r"- \((\d+)\) (.*)", request.user)]}


def read_rows(request, rows):
    """`rows` gives, for each name, some words of the sentence that shows it."""
    found = [{"name": name, "sentences": sentences_with(request, words)} for name, words in rows.items()]
    return {"rows": [row for row in found if row["sentences"]], "coverage": "most", "queries": []}
