"""Replies for a scripted model, in the shapes that the services ask for."""


def a_plan(subject, *parts, kind="concept", domain="general", builds_on=(), **more):
    """Each part is its heading, its question and its query; or a whole section as a dict."""
    sections = [
        part if isinstance(part, dict) else {"heading": part[0], "question": part[1], "queries": [part[2]]}
        for part in parts
    ]
    for section, earlier in zip(sections, builds_on, strict=False):
        section["builds_on"] = earlier
    return {"subject": subject, "kind": kind, "domain": domain, "headings": sections, **more}


def all_stated():
    """The judge passes every sentence of a report."""
    return {"stated": list(range(1, 21))}
