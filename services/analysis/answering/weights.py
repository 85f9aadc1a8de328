"""What each measurement of links.py adds to the log-odds of a link. docs/answers.md tells how they were found."""

from .links import End, First, Next, Weights

WITH_RERANKER = Weights(
    First(relevance=6.9, search_score=0.4, coverage=3.0, named=0.7, named_share=2.8),
    Next(
        relevance=3.1,
        search_score=-4.2,
        lead_score=1.6,
        gain=7.7,
        gain_of_rest=4.6,
        named=2.2,
        led_to=4.5,
        led_to_aptly=0.2,
        leads_back=0.6,
        shared_name=2.2,
        same_subject=0.7,
    ),
    End(bias=1.9, coverage=3.5, relevance=1.7, several_links=5.2, question_length=-5.1),
)
BY_WORDS = Weights(
    First(relevance=0.0, search_score=5.9, coverage=6.1, named=1.9, named_share=3.5),
    Next(
        relevance=0.0,
        search_score=-1.0,
        lead_score=2.1,
        gain=6.2,
        gain_of_rest=4.8,
        named=3.3,
        led_to=4.3,
        led_to_aptly=1.3,
        leads_back=1.0,
        shared_name=2.9,
        same_subject=2.0,
    ),
    End(bias=7.4, coverage=4.4, relevance=0.0, several_links=4.6, question_length=-7.1),
)
