"""How well the HTML reader finds a page's main text.

    python benchmarks/main_text.py FOLDER [--pages]

FOLDER holds saved pages and `truth.jsonl`, whose lines have `file`, `url` and either the main `text` or the phrases
that it `must_contain` and `must_not_contain`. As in the article extraction benchmark of Scrapinghub, precision and
recall count runs of four words and are averaged over the pages. A Chinese character counts as a word.
"""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path
from statistics import mean

from citewell._text.file_errors import UnreadableFile
from citewell.services.search.readers.dispatch import read_file

TARGET = 0.93
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
# What is left of bytes that were read in the wrong encoding.
_GARBLED = re.compile("\ufffd|Ã[\x80-\xbf]|â€|锟斤拷|[\xc0-\xff\xa1-\xbf]{6}")


def shingles(text: str) -> Counter[tuple[str, ...]]:
    words = _WORD.findall(text)
    return Counter(tuple(words[start : start + 4]) for start in range(max(len(words) - 3, 1)))


def precision_and_recall(found: str, truth: str) -> tuple[float, float]:
    ours, theirs = shingles(found), shingles(truth)
    shared = (ours & theirs).total()
    return shared / ours.total(), shared / theirs.total()


def f1(scores: list[tuple[float, float]]) -> float:
    precision, recall = map(mean, zip(*scores, strict=True))
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def main_text(path: Path, url: str) -> str:
    try:
        return read_file(path.name, path.read_bytes(), url=url).documents[0].text
    except UnreadableFile as error:
        print(f"{path.name}: refused: {error.message}")
        return ""


def main() -> int:
    parser = argparse.ArgumentParser(description="Main-text F1 of the HTML reader.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", action="store_true", help="print each page's precision and recall")
    arguments = parser.parse_args()
    scores: dict[str, list[tuple[float, float]]] = {}
    phrases: list[bool] = []
    garbled = []
    for line in (arguments.folder / "truth.jsonl").read_text(encoding="utf-8").splitlines():
        page = json.loads(line)
        text = main_text(arguments.folder / page["file"], page.get("url") or "")
        if len(_GARBLED.findall(text)) > len(_GARBLED.findall(page.get("text") or "")):
            garbled.append(page["file"])
        flat = " ".join(text.split())
        for key, wanted in (("must_contain", True), ("must_not_contain", False)):
            for phrase in page.get(key) or []:
                phrases.append((" ".join(phrase.split()) in flat) == wanted)
                if arguments.pages and not phrases[-1]:
                    print(f"{page['file']}: {key}: {phrase}")
        if page.get("text"):
            precision, recall = precision_and_recall(text, page["text"])
            scores.setdefault(page.get("source", "pages"), []).append((precision, recall))
            if arguments.pages:
                print(f"{page['file']}: precision {precision:.2f}, recall {recall:.2f}")
    everything = [score for group in scores.values() for score in group]
    for source, group in [*scores.items(), ("all", everything)]:
        print(f"{source}: F1 {f1(group):.3f} on {len(group)} pages")
    print(f"phrases rightly kept or left out: {sum(phrases)} of {len(phrases)}")
    print(f"garbled pages: {', '.join(garbled) or 'none'}")
    return 0 if f1(everything) >= TARGET and not garbled else 1


if __name__ == "__main__":
    sys.exit(main())
