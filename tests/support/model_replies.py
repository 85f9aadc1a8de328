"""Replies for a scripted model, in the shapes that the services ask for."""


def a_plan(subject, *parts, kind="concept", domain="general", **more):
    """Each part is its heading, its question and its query."""
    headings, questions, queries = map(list, zip(*parts, strict=True))
    early = {"kind": kind, "domain": domain, "headings": headings, "queries": queries, **more}
    return early | {"questions": questions, "subject": subject}


def all_stated():
    """The judge passes every sentence of a report."""
    return {"stated": list(range(1, 21))}
