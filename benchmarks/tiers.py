"""Checks source tiers against domains that other people rated.

    python benchmarks/tiers.py DATA/credibility

The folder holds domains.jsonl, a line for each {"domain", "label", "source"}, from CRED-1 and from Wikipedia's list of
perennial sources. The ratings are only to check against: no list or rule in Citewell comes from them.
"""

import argparse
import json
import random
import time
from collections import Counter, defaultdict
from datetime import date
from pathlib import Path

from citewell import v1 as pb
from citewell.services.validation.grading import Grader, GradingSettings

GRADER = Grader(GradingSettings(source_tiers={}))
UNRELATED = pb.Plan(question="What happened this week?", subject="this week", domain=pb.DOMAIN_GENERAL)
RATINGS = {
    "reliable": "reliable",
    "generally reliable": "reliable",
    "mixed": "mixed",
    "no consensus": "mixed",
}


def tier_of(domain: str, plan: pb.Plan) -> int:
    request = pb.GradeSourcesRequest(sources=[pb.Source(uri=f"https://{domain}")], plan=plan, minimum_tier=4)
    return GRADER.grade(request, today=date.today()).admitted[0].tier


def namesake(domain: str, field: pb.Domain.ValueType) -> pb.Plan:
    """The worst case for first-party grading: the question names the site."""
    name = domain.removeprefix("www.").split(".")[0].capitalize()
    return pb.Plan(question=f"What is known about {name}?", subject=name, domain=field)


def print_tiers(rows: list[dict[str, str]]) -> None:
    groups: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for row in rows:
        rating = RATINGS.get(row["label"].lower(), "unreliable")
        groups[rating, row["source"]][row["domain"]] = tier_of(row["domain"], UNRELATED)
    print("| rated | by | domains | tier 1 | tier 2 | tier 3 | tier 4 |\n|---|---|---|---|---|---|---|")
    for (rating, source), tiers in sorted(groups.items()):
        counts = Counter(tiers.values())
        print(f"| {rating} | {source} | {len(tiers)} | {' | '.join(str(counts[tier]) for tier in range(1, 5))} |")
    for (rating, source), tiers in sorted(groups.items()):
        wrong = [name for name, tier in tiers.items() if (tier == 4 if rating == "reliable" else tier <= 2)]
        print(f"{rating} ({source}) in {'tier 4' if rating == 'reliable' else 'tiers 1-2'}: {' '.join(wrong) or '-'}")


def print_namesakes(rows: list[dict[str, str]]) -> None:
    unreliable = {row["domain"] for row in rows if row["label"].lower() not in RATINGS}
    for field in (pb.DOMAIN_GENERAL, pb.DOMAIN_BUSINESS):
        strong = sum(tier_of(domain, namesake(domain, field)) <= 2 for domain in unreliable)
        print(f"Named by the question, {pb.Domain.Name(field)}: {strong} of {len(unreliable)} unreliable in tiers 1-2")


def print_scaling() -> None:
    """Synthetic sources, a quarter of whose hashes are boilerplate that all share."""
    generator = random.Random(0)
    boilerplate = [generator.getrandbits(32) for _ in range(16)]
    for count in (1_000, 2_000, 4_000, 8_000):
        request = pb.GradeSourcesRequest(plan=UNRELATED)
        for number in range(count):
            source = request.sources.add(id=str(number), uri=f"https://site{number}.example/page")
            source.signals.fingerprint.extend(sorted(boilerplate + [generator.getrandbits(32) for _ in range(48)]))
        start = time.process_time()
        groups = GRADER.grade(request, today=date.today()).gate.sources
        print(f"{count} sources in {groups} groups: {time.process_time() - start:.2f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the folder that holds domains.jsonl")
    path = parser.parse_args().folder / "domains.jsonl"
    if not path.is_file():
        parser.error(f"{path} does not exist")
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
    print_tiers(rows)
    print_namesakes(rows)
    print_scaling()


if __name__ == "__main__":
    main()
