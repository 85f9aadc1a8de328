"""The Python manual as the whole web: its search engine, and vectors that stand in for an embedding model."""

import math
import re
import sqlite3
import threading
import zlib
from collections import Counter
from pathlib import Path

import lxml.html
import numpy as np
import Stemmer

FOLDER = Path("/usr/share/doc/python3.11/html")
# With a longer one, gpt-researcher takes the snippet for the page and fetches nothing.
_SNIPPET_CHARACTERS = 100
_HITS = 20
_LISTS = re.compile("genindex|py-modindex|search.html|contents.html")
_WARM_UP_PAGES = "curses"
_DIMENSIONS = 1536
# Real embeddings give any two texts of one field some likeness, and gpt-researcher's threshold of 0.42 counts on it.
_LIKENESS_OF_ALL = 0.38


def stems(text: str) -> list[str]:
    # A stemmer must not be shared between threads.
    return Stemmer.Stemmer("english", 0).stemWords(re.findall("[a-z0-9]+", text.lower()))


class Manual:
    def __init__(self, folder: Path = FOLDER) -> None:
        self.folder = folder
        self.texts: dict[str, str] = {}
        self._pages_with: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        self._index.execute("CREATE VIRTUAL TABLE pages USING fts5(title, text, path UNINDEXED, tokenize=porter)")
        for file in sorted(folder.rglob("*.html")):
            if not _LISTS.match(path := file.relative_to(folder).as_posix()):
                page = lxml.html.fromstring(file.read_text(encoding="utf-8"))
                text = self.texts[path] = " ".join(page.find(".//*[@role='main']").text_content().split())
                self._index.execute("INSERT INTO pages VALUES (?, ?, ?)", (page.findtext(".//title"), text, path))
                self._pages_with.update(set(stems(" ".join(set(text.split())))))

    def search(self, query: str, *, warming_up: bool = False) -> list[tuple[str, str, str]]:
        """The path, title and snippet of the best pages by BM25. The warm-up has pages of its own."""
        words = " OR ".join(f'"{word}"' for word in dict.fromkeys(re.findall("[a-z0-9]+", query.lower())))
        with self._lock:
            rows = self._index.execute(
                "SELECT path, title FROM pages WHERE pages MATCH ? AND (instr(path, ?) > 0) = ? "
                "ORDER BY bm25(pages, 5, 1) LIMIT ?",
                (words, _WARM_UP_PAGES, warming_up, _HITS),
            ).fetchall()
        return [(path, title, self.texts[path][:_SNIPPET_CHARACTERS]) for path, title in rows]

    def rarity(self, stem: str) -> float:
        return math.log((len(self.texts) + 1) / (self._pages_with[stem] + 1))

    def vector(self, text: str) -> np.ndarray:
        """TF-IDF, hashed to the size of OpenAI's small embeddings."""
        vector = np.zeros(_DIMENSIONS, np.float32)
        for stem, count in Counter(stems(text)).items():
            vector[1 + zlib.crc32(stem.encode()) % (_DIMENSIONS - 1)] += (1 + math.log(count)) * self.rarity(stem)
        vector *= math.sqrt(1 - _LIKENESS_OF_ALL) / (np.linalg.norm(vector) or 1)
        vector[0] = math.sqrt(_LIKENESS_OF_ALL)
        return vector
