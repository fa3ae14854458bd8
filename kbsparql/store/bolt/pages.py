"""Records that are no relationships, in pages of N-Triples: runs, reviews and former statements."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pyoxigraph import NamedNode, Quad, RdfFormat, parse

from kbsparql import terms
from kbsparql.store.bolt.transaction import Failure


def page_of(node: NamedNode) -> str:
    """A run has one page. The others are split by the first digit of their ids, so that a review is cheap."""
    kind, id, *run = node.value.removeprefix(terms.KB).split(":")
    return f"{kind}:{id}" if terms.is_ours(node, terms.RUN) else ":".join([kind, *run, id[:1]])


def texts_of(quads: Iterable[Quad]) -> dict[str, str]:
    """By page. The same records always give the same text."""
    lines = defaultdict(list)
    for quad in quads:
        subject: Any = quad.subject
        lines[page_of(subject)].append(f"{quad.triple} .\n")
    return {name: "".join(sorted(page)) for name, page in lines.items()}


def quads_in(name: str, text: str) -> Iterator[Quad]:
    try:
        yield from parse(text, RdfFormat.N_TRIPLES, lenient=True)
    except SyntaxError, TypeError, ValueError:
        raise Failure(f"kbsparql's page {name} has been edited, and is no longer N-Triples") from None


def revision_of(texts: Mapping[str, str]) -> str:
    """Every change alters a page, and undoing it brings the earlier revision back."""
    digest = hashlib.sha256()
    for name in sorted(texts):
        digest.update(texts[name].encode())
    return digest.hexdigest()[:16]
