"""What each measurement of links.py adds to the log-odds of a link. docs/answers.md tells how they were found."""

from .links import End, First, Next, Weights

WITH_RERANKER = Weights(
    First(relevance=5, search_score=3, coverage=2, named=1.5, named_share=2),
    Next(3, 1, 1, 4, 2, 3, 3, 3, 1, 1.5, -1),
    End(bias=1, coverage=5, relevance=2, several_links=2, question_length=-3),
)
BY_WORDS = Weights(
    First(relevance=0, search_score=6, coverage=4, named=1.5, named_share=2),
    Next(0, 2, 1, 4, 2, 3, 3, 3, 1, 1.5, -1),
    End(bias=2, coverage=5, relevance=0, several_links=2, question_length=-3),
)
