"""A small invented world, and requests that hold it."""

import re

from citewell import v1 as pb

TEXTS = {
    "Lanterns": "Lanterns were designed by Mira Okonkwo in 2019. A lantern keeps messages on disk. "
    "A lantern is not thread safe.",
    # It has none of the bridge question's words, so only the name leads to it.
    "Mira Okonkwo": "Mira Okonkwo (born 1984) is a Nigerian engineer. Her home is in Enugu. She holds 12 patents.",
    "Tomas Berg": "Tomas Berg (born 1979) is a Swedish engineer. He holds 7 patents and plays the cello.",
    "Canteen": "The canteen opens at eight. Soup is served on Mondays.",
    "青石河": "青石河是一条流经三个县的河流，全长182公里。它发源于白云山北麓。"
    "河上的第一座大桥建于1957年，由省交通厅修建。",
    "白云山": "白云山位于云岭县，海拔1342米。",
}
BRIDGE = "Where does the designer of Lanterns live?"


def request_for(question, texts=TEXTS, knowledge_base="kb", goal=pb.GOAL_VALUES, **fields):
    request = pb.AnalyzeRequest(plan={"question": question}, sub_question={"question": question}, goal=goal, **fields)
    for title, text in texts.items():
        request.sources.add(id=title, title=title, uri=f"https://example.org/{title}", knowledge_base=knowledge_base)
        request.passages.add(id=f"p:{title}", source_id=title, text=text, end=len(text))
    return request


def titles(answer):
    return [link.quotes[0].source_id for link in answer.chain]


def number_of(words, request):
    """The number that a prompt gives the sentence with these words, or 999 if it is not shown."""
    line = re.search(rf"(?m)^\[(\d+)\] .*{re.escape(words)}", request.user)
    return int(line[1]) if line else 999
