"""The pages' addresses. They are relative, since all are in one folder. A term is only a parameter."""

from urllib.parse import urlencode

from pyoxigraph import Literal

from kbsparql import terms


def link(path: str, **parameters: object) -> str:
    """Parameters that are None are left out."""
    given = {
        name: terms.key_of(value) if isinstance(value, terms.Node) else value
        for name, value in parameters.items()
        if value is not None
    }
    return f"{path}?{urlencode(given, safe=':/')}" if given else path


def entity_link(term: terms.Node) -> str:
    """Empty for a literal, which has no page."""
    return "" if isinstance(term, Literal) else link("entity", id=term)


def why_link(subject: terms.Node, predicate: terms.Node, object: terms.Node) -> str:
    return link("why", s=subject, p=predicate, o=object)


def query_link(text: str) -> str:
    return link("query", query=text)
