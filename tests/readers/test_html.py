import pytest

from citewell import v1 as pb
from tests.support.readings import blocks, read, refusal

MANUAL = """<html><head><title>Tasks — Widget 2 documentation</title><meta name="generator" content="Docutils">
<style>.gone { display: none }</style></head><body><div role="navigation"><a href="/up">Up</a></div>
<div role="main"><section id="tasks"><h1><a role="doc-backlink" href="#t">Tasks</a><a href="#tasks">¶</a></h1>
<ul><li><a href="#a">Contents entry</a></li></ul>
<p>Use <a href="run.html"><code>run()</code></a> for 2<sup>31</sup> jobs.<sup><a href="#f">1</a></sup></p>
<p class="gone">Unseen.</p><p style="display: none">Unseen.</p><p hidden>Unseen.</p>
<dl><dt id="run">run(<em>job</em>)</dt><dd><p>Runs it:</p><div class="highlight-python3"><pre>if a:
    b()</pre></div><div class="admonition note"><p>Note</p><p>It blocks.</p></div></dd></dl>
<table><tr><th>OS</th><th>Bits</th></tr><tr><td rowspan="2">Linux</td><td>32</td></tr><tr><td>64</td></tr></table>
</section></div><div class="footer">Last updated on May 3, 2024.</div></body></html>"""

MENU = "".join(f'<li><a href="/{n}">Section {n}</a></li>' for n in range(20))
STORY = [
    f"Paragraph {n} tells how the harbour was dredged, and what the work cost the town in the end." for n in range(6)
]


def test_a_manual_page_comes_out_clean():
    document = read("t.html", MANUAL, url="https://example.org/docs/t.html")
    assert document.text == (
        "# Tasks\n\nUse `run()` for 2^31 jobs.\n\nrun(job)\n\nRuns it:\n\n```python\nif a:\n    b()\n```\n\n"
        "It blocks.\n\n| OS | Bits |\n| Linux | 32 |\n| Linux | 64 |"
    )
    assert (document.title, str(document.published.date())) == ("Tasks", "2024-05-03")
    assert [(p.term.text, p.anchor) for p in document.passages] == [("", "tasks"), ("run(job)", "run"), ("", "tasks")]
    assert blocks(document, pb.BLOCK_KIND_NOTE) == ["It blocks."]
    assert document.links == [
        ("https://example.org/up", "Up", False),
        ("https://example.org/docs/run.html", "run()", True),
    ]


def test_an_article_is_told_from_the_site_around_it():
    page = f"""<title>Harbour | The Post</title><script type="application/ld+json">{{"@type": "NewsArticle",
    "author": {{"name": "Ana Ruiz"}}, "datePublished": "2023-02-01T10:00"}}</script><ul>{MENU}</ul>
    <div class="story"><p>{"</p><p>".join(STORY)}</p></div>
    <div class="footer"><p>All rights are reserved by the publisher of this paper.</p></div>"""
    document = read("a.html", page)
    assert blocks(document) == STORY
    assert (document.title, document.authors, document.published.year) == ("Harbour", ["Ana Ruiz"], 2023)


def test_a_date_is_never_guessed():
    assert read("a.html", "<p>The war ended on 8 May 1945.</p><footer>© 2024</footer>").published is None


def test_a_declared_charset_is_used_unless_the_bytes_are_utf8():
    for encoding in ("koi8-r", "utf-8"):
        assert read("a.html", '<meta charset="koi8-r"><p>Привет, мир.</p>'.encode(encoding)).text == "Привет, мир."


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        ('<div id="root"></div><script src="app.js"></script>', "PAGE_NEEDS_JAVASCRIPT"),
        ("<noscript>You need to enable JavaScript to run this app.</noscript>", "PAGE_NEEDS_JAVASCRIPT"),
        (f"<p>{STORY[0]}</p><p>Subscribe to continue reading.</p>", "PAGE_PAYWALLED"),
        ("<title>Just a moment...</title><p>Verify you are human.</p>", "PAGE_BLOCKED"),
        ("<div>" * 1500 + "deep", "FILE_TOO_DEEP"),
        ("<div>" * 50_000 + "deep", "FILE_TOO_DEEP"),
    ],
    ids=lambda value: value[:12],
)
def test_a_page_without_its_text_is_named(page, reason):
    assert refusal("a.html", page) == reason


def test_an_ordered_list_keeps_its_numbers():
    steps = "<li><p>Make one.</p><ul><li>Any kind.</li></ul></li><li>Use it.</li>"
    page = f'<main><h1>Keys</h1><ol start="3">{steps}</ol></main>'
    assert "3. Make one.\n  - Any kind.\n4. Use it." in read("keys.html", page).text


@pytest.mark.parametrize(
    "links", ["<ul><li>{0}</li><li>{1}</li></ul>", "<table>" + "<tr><td>{0}</td><td>{1}</td></tr>" * 2 + "</table>"]
)
def test_links_that_complete_a_sentence_are_content(links):
    names = links.format('<a href="/a">aifc</a>', '<a href="/b">chunk</a>')
    for lead_in, is_kept in (("These modules are to be removed in the next release:", True), ("See also:", False)):
        page = f'<html><body><div role="main"><h1>News</h1><p>{STORY[0]}</p><p>{lead_in}</p>{names}</div></body></html>'
        assert ("chunk" in read("n.html", page).text) == is_kept
