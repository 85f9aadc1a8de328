"""Words that say little about what a text is about, however rare they are in one small collection."""

import re

from citewell._text.terms import terms

COMMON_TERMS = frozenset(
    terms(
        """able according actually affect allow allowed always amount another anything approach available bad based
        basic become begin best better big bring call called care case cause certain choose come common consider
        correct correctly currently deal describe detail did difference different easy easily effect either else
        enough especially even ever every exactly example exist explain fact far find first follow found general
        generally get give given go going good got great handle happen help important include information inside
        instead involve keep kind know known large last later less let like likely long look lot made main make many
        matter may mean mention much must should name named need never new next normally now number occur offer
        often old one ones others overview part particular people perform person place please point possible proper
        properly provide purpose put quite rather really reason receive refer regarding related require right safe
        safely say see seem several show simple since small someone something specific start still support sure take
        taken tell term thing think time together took try two type typical typically understand upon use used
        useful using usual usually various value via want way well went within without work write year yet"""
    )
)

# What askers call a document, which seldom calls itself so.
GENRE_TERMS = frozenset(terms("policy rule process procedure guideline regulation fast quickly soon 政策 规定 制度"))

# Headings that any manual has, and that name no topic of their own.
HEADING_TERMS = frozenset(
    terms(
        """notes description examples introduction overview usage synopsis parameters basics summary glossary module
        howto guide tutorial reference chapter preface 概述 简介 说明 示例"""
    )
)

# Chinese words that ask, and small words, which would otherwise pair up with their neighbours.
CHINESE_FILLER = re.compile(
    "什么时候|什么样|为什么|什么|哪一?[个些年里位种家部座所条首届]?|哪儿|多少|怎么样?|怎样|如何|是否|分别|主要|叫做?|一共|总共"
    "|几[个年月种次]?|多[大长高久远]|何[时地处年人种]|可以|能否|需要|[谁的了是吗呢在被和与由有]"
)
