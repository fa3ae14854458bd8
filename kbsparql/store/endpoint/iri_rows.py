"""A short cut for results that hold nothing but unescaped IRIs, as most pages of a graph do.

A parser would take as long as the server takes to send them. These give None for any other result.
"""

import re

from pyoxigraph import NamedNode

Found = tuple[list[str], list[tuple[NamedNode | None, ...]]]

_JSON_HEAD = re.compile(rb'\{"head":\{"vars":\[([\w",]+)\]\},"results":\{"bindings":\[')


class _Iris(dict[bytes, NamedNode | None]):
    def __missing__(self, text: bytes) -> NamedNode | None:
        term = self[text] = NamedNode(text.decode()) if text else None
        return term


def _found(names: list[bytes], row: bytes, body: bytes, cell_count: int) -> Found | None:
    if len(names) < 2:  # findall would give no tuples
        return None
    columns = list(zip(*re.findall(row, body), strict=True))
    if not cell_count or sum(len(column) - column.count(b"") for column in columns) != cell_count:
        return None
    term = _Iris().__getitem__
    try:
        return [name.decode() for name in names], list(zip(*(map(term, it) for it in columns), strict=True))
    except ValueError:  # the parser names it
        return None


def in_xml(body: bytes) -> Found | None:
    """The caller has checked that the document is whole."""
    head = body[: body.find(b"<results")]
    names = re.findall(rb'<variable name="(\w+)"', head)
    if len(names) != head.count(b"<variable") or b"<result/>" in body:
        return None
    cells = (rb'(?:<binding name="%b"><uri>([^<&]++)</uri></binding>\s*+)?' % name for name in names)
    return _found(names, rb"<result>\s*+%b</result>" % b"".join(cells), body, body.count(b"<binding"))


def in_json(body: bytes) -> Found | None:
    head = _JSON_HEAD.match(body)
    if not head or not body.endswith(b"]}}"):
        return None
    names = re.findall(rb"\w+", head[1])
    cells = (rb'(?:"%b":\{"type":"uri","value":"([^"\\]++)"\},?)?' % name for name in names)
    return _found(names, rb"\{%b\}" % b"".join(cells), body, body.count(b'"type"'))
