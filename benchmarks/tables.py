"""Fills two tables with no language model, and prints how many cells are filled and right, and the CPU time.

The documents are made from the wordings below, which a model wrote, so the labels are model-labelled. Each value has
two sets of wordings: work on the reader uses "tuning" alone, and "held-out" gives the figures. Firms have like names,
values are left out at random, and figures of other things stand beside them.
"""

import argparse
import csv
import os
import random
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

FAMILIES = "Alder Birch Cedar Dunmore Elmfield Fenwick Garrow Halden Ivers Jessop Kestrel Larkin Marlow Norcott Orwin"
FAMILIES += " Pellam Quarry Redfern Selby Thorne"
TRADES = "Motors Textiles Foods Marine Optics Freight Paper Mining Software Timber"
SIDES = ("", " North", " South", " East", " West")
CITIES = "Leeds|Porto|Gdansk|Lyon|Graz|Tampere|Bilbao|Cork|San Diego|Cape Town|Osaka|Utrecht"
GIVEN_NAMES, SURNAMES = "Ada Boris Carla Dmitri Elena Farid Greta Hugo", "Quill Varga Okafor Lindqvist Moreau Tanaka"
LAWS = "England and Wales|Ireland|Delaware|Singapore|Germany|New York"
SPELLED = {2: "two", 3: "three", 4: "four", 5: "five", 6: "six", 30: "thirty", 60: "sixty", 90: "ninety"}

# For each column: the wordings for tuning, and those held out. {n} is the row's name, {v} the value.
FIRMS = {
    "Founded:year": (
        "{n} was founded in {v}.|The company was established in {v}.|Founded in {v}, it began with one workshop."
        "|{n} dates back to {v}.|- Founded: {v}",
        "The firm was set up in {v}.|Since its founding in {v}, {n} has stayed independent."
        "|{n} started trading in {v}.|Two brothers founded the business in {v}.|- Year founded: {v}",
    ),
    "Employees:integer": (
        "{n} has {v} employees.|It employs {v} people.|The company has a workforce of {v}.|{n} has {v} staff."
        "|- Employees: {v}",
        "Its headcount is {v}.|{v} people work for {n}.|Today the firm has {v} employees across 3 sites."
        "|{n} currently employs {v}.|- Number of employees: {v}",
    ),
    "Headquarters": (
        "{n} is headquartered in {v}.|Its headquarters are in {v}.|The company is based in {v}."
        "|The head office is in {v}.|- Headquarters: {v}",
        "From its headquarters in {v}, it serves most of the region.|{n} has its headquarters in {v}."
        "|The firm's main office is located in {v}.|Headquartered in {v}, it sells abroad too.|- HQ: {v}",
    ),
    "Revenue:number:USD million": (
        "{n} reported revenue of {v}.|Revenue was {v} last year.|Its annual sales came to {v}."
        "|The company had a turnover of {v}.|- Revenue: {v}",
        "Last year it brought in {v} in revenue.|Revenues reached {v}.|{n} posted sales of {v}."
        "|Revenue rose 4% to {v}.|- Total revenue: {v}",
    ),
    "CEO": (
        "The CEO of {n} is {v}.|{v} is its chief executive.|The company is led by CEO {v}.|Its CEO is {v}.|- CEO: {v}",
        "{v} has been CEO since the merger.|{v}, the chief executive officer, joined from a rival."
        "|The board appointed {v} as CEO.|{n} is run by {v}.|- Chief executive: {v}",
    ),
}
CONTRACTS = {
    "Notice period:number:days": (
        "The notice period is {v}.|Either party may terminate this Agreement by giving {v} written notice."
        "|Termination requires notice of {v}.|- Notice period: {v}",
        "This Agreement may be ended on {v} notice.|A party wishing to terminate shall give notice at least {v} ahead."
        "|The Customer may cancel with a notice period of {v}.|- Notice: {v}",
    ),
    "Term:number:months": (
        "The term of this Agreement is {v}.|This Agreement runs for {v}.|The initial term shall be {v}.|- Term: {v}",
        "This Agreement is concluded for a term of {v}.|It remains in force for {v}."
        "|The parties agree on a term of {v}.|- Contract term: {v}",
    ),
    "Monthly fee:number:EUR": (
        "The monthly fee is {v}.|The Customer shall pay {v} per month.|A fee of {v} is payable each month."
        "|- Monthly fee: {v}",
        "The Supplier charges a monthly fee of {v}.|The fee amounts to {v} a month.|The services cost {v} per month."
        "|- Fee per month: {v}",
    ),
    "Governing law": (
        "This Agreement is governed by the laws of {v}.|The governing law is that of {v}.|- Governing law: {v}",
        "The laws of {v} govern this Agreement.|This Agreement shall be governed by and construed under the law of {v}."
        "|- Applicable law: {v}",
    ),
    "Effective date:date": (
        "This Agreement takes effect on {v}.|The effective date is {v}.|- Effective date: {v}",
        "This Agreement is effective as of {v}.|It comes into force on {v}.|- Effective from: {v}",
    ),
}
FIRM_ASIDES = (
    "It opened a second plant in 2009.|Profit was $3 million.|Its rival {other} has 77 employees."
    "|The finance director is Nils Berger.|It has a warehouse in Turin.|The firm serves 410 customers."
)
CONTRACT_ASIDES = (
    "Invoices are due within 21 days.|Liability is capped at EUR 50,000.|The warranty lasts 18 months."
    "|A set-up fee of EUR 450 is charged once.|The offer was sent on 2 January 2019.|Meetings are held in Turin."
)
SHARE_LEFT_OUT = 0.15


def firm_values(chance: random.Random) -> list[tuple[str, str]]:
    """For each column, the value as it is written and as it is wanted."""
    year, staff, revenue = chance.randint(1880, 2005), chance.randint(80, 9000), chance.randint(12, 950)
    city = chance.choice(CITIES.split("|"))
    chief = f"{chance.choice(GIVEN_NAMES.split())} {chance.choice(SURNAMES.split())}"
    money = chance.choice([f"${revenue} million", f"USD {revenue} million", f"${revenue * 10**6:,}"])
    return [(str(year),) * 2, (f"{staff:,}", str(staff)), (city, city), (money, str(revenue)), (chief, chief)]


def contract_values(chance: random.Random) -> list[tuple[str, str]]:
    """A notice period in months has no value in days, so it must stay empty."""
    days, count, fee = chance.choice([30, 60, 90]), chance.randint(2, 6), chance.randint(5, 95) * 100
    notice = [(f"{days} days", days), (f"{SPELLED[days]} ({days}) days", days), (f"{SPELLED[count]} weeks", 7 * count)]
    term = [(f"{6 * count} months", 6 * count), (f"{SPELLED[count]} years", 12 * count)]
    law, day = chance.choice(LAWS.split("|")), date(2020, 1, 1) + timedelta(chance.randint(0, 1500))
    values = [
        chance.choice([*notice, (f"{count} months", "")]),
        chance.choice(term),
        (chance.choice([f"EUR {fee:,}", f"€{fee:,}", f"{fee} euros"]), fee),
        (law, law),
        (chance.choice([f"{day.day} {day:%B %Y}", f"{day:%B} {day.day}, {day.year}", str(day)]), day),
    ]
    return [(written, str(wanted)) for written, wanted in values]


def write_documents(folder: Path, kind: str, rows: int, held_out: bool) -> dict[str, list[str]]:
    """The wanted cells of each row."""
    chance, truth = random.Random(f"{kind} {held_out}"), {}
    names = [f"{a} {b}{side}" for side in SIDES for a in FAMILIES.split() for b in TRADES.split()][:rows]
    columns, asides = (FIRMS, FIRM_ASIDES) if kind == "firms" else (CONTRACTS, CONTRACT_ASIDES)
    for number, name in enumerate(names):
        values = firm_values(chance) if kind == "firms" else contract_values(chance)
        lines = [each.format(other="Zephyr Works") for each in chance.sample(asides.split("|"), 3)]
        title = name if kind == "firms" else f"Service agreement with {name}"
        truth[title] = []
        for wordings, (written, wanted) in zip(columns.values(), values, strict=True):
            is_stated = chance.random() > SHARE_LEFT_OUT
            lines += [chance.choice(wordings[held_out].split("|")).format(n=name, v=written)] * is_stated
            truth[title].append(wanted * is_stated)
        chance.shuffle(lines)
        items, prose = ([line for line in lines if line.startswith("-") == is_item] for is_item in (True, False))
        opening = f"{name} is a family business." if kind == "firms" else f"{name} (the Supplier) provides services."
        blocks = [f"# {title}", " ".join([opening, *prose[:3]]), " ".join(prose[3:]), "\n".join(items)]
        (folder / f"{number:04}.md").write_text("\n\n".join(filter(None, blocks)) + "\n")
    return truth


def citewell(home: Path, *words: str | Path) -> float:
    """The command's CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command, variables = [sys.executable, "-m", "citewell", *words], os.environ | {"CITEWELL_HOME": str(home)}
    subprocess.run(command, env=variables, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(kind: str, rows: int, held_out: bool, show: bool) -> None:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "docs").mkdir()
        truth = write_documents(work / "docs", kind, rows, held_out)
        (work / "rows.txt").write_text("\n".join(truth))
        citewell(work / "home", "kb", "add", kind, work / "docs")
        columns = FIRMS if kind == "firms" else CONTRACTS
        which = ["--rows", str(work / "rows.txt")] if kind == "firms" else ["--per-document"]
        asked = [word for column in columns for word in ("--column", column)]
        options = ["--kb", kind, "--model-profile", "local", "-q", "-o", str(work / "table.csv")]
        seconds = citewell(work / "home", "ask", f"Our {kind}", "--mode", "table", *which, *asked, *options)
        _, *lines = csv.reader((work / "table.csv").read_text("utf-8-sig").splitlines())
        counts: Counter[str] = Counter()
        for number, (row, *cells, _) in enumerate(lines):
            for column, cell, wanted in zip(columns, cells, truth[row], strict=True):
                # "the laws of Ireland" is as right as "Ireland".
                is_right = bool(cell) and (cell == wanted or (":" not in column and cell.endswith(f" of {wanted}")))
                counts.update(stated=bool(wanted), filled=bool(cell), found=bool(cell and wanted), right=is_right)
                if show and cell != wanted and not is_right:
                    text = " ".join((work / "docs" / f"{number:04}.md").read_text().split())
                    print(f"{column}: {cell!r}, wanted {wanted!r}, in: {text}")
    filled, right = counts["found"] / counts["stated"], counts["right"] / max(1, counts["filled"])
    print(f"| {kind} | {len(lines)} x {len(columns)} | {filled:.0%} | {right:.1%} | {seconds:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200, help="up to 1,000")
    parser.add_argument("--table", choices=("firms", "contracts"), action="append")
    parser.add_argument("--wordings", choices=("held-out", "tuning"), default="held-out")
    parser.add_argument("--show", action="store_true", help="print each cell that is wrong or missing")
    arguments = parser.parse_args()
    print("| Table | Size | Stated values filled | Filled cells right | CPU-s |\n|---|---|---|---|---|", flush=True)
    for kind in arguments.table or ("firms", "contracts"):
        measure(kind, arguments.rows, arguments.wordings == "held-out", arguments.show)


if __name__ == "__main__":
    main()
