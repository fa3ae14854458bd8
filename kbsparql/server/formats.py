"""The result formats, and choosing one by the Accept header."""

from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from xml.parsers import expat

import mimeparse
from pyoxigraph import QueryResultsFormat, RdfFormat

from kbsparql.server.refusal import Refusal

# The first is the default, and among equally welcome ones the earlier wins.
FOR_SOLUTIONS = {
    "application/sparql-results+json": QueryResultsFormat.JSON,
    "application/sparql-results+xml": QueryResultsFormat.XML,
    "text/tab-separated-values": QueryResultsFormat.TSV,
    "text/csv": QueryResultsFormat.CSV,
    "application/json": QueryResultsFormat.JSON,
    "application/xml": QueryResultsFormat.XML,
}
FOR_GRAPHS = {
    "text/turtle": RdfFormat.TURTLE,
    "application/n-triples": RdfFormat.N_TRIPLES,
    "application/rdf+xml": RdfFormat.RDF_XML,
    "application/ld+json": RdfFormat.JSON_LD,
    "application/n-quads": RdfFormat.N_QUADS,
    "application/trig": RdfFormat.TRIG,
    "text/n3": RdfFormat.N3,
    "application/json": RdfFormat.JSON_LD,
    "application/xml": RdfFormat.RDF_XML,
}
_MOST_RANGES = 100


def _ranges(accept: str) -> list[tuple[str, str, dict[str, str]]]:
    found = []
    for text in accept.lower().split(",")[:_MOST_RANGES]:
        with suppress(ValueError):  # Java's default header, for one, has malformed parts
            found.append(mimeparse.parse_media_range(text))
    return found


def negotiate[Format](accept: str, offered: Mapping[str, Format]) -> tuple[str, Format]:
    """The media type that the client likes best, and its format."""
    ranges = _ranges(accept.strip() or "*/*")
    liking = {name: mimeparse.quality_and_fitness_parsed(name, ranges) for name in offered}
    best = max(liking, key=liking.__getitem__)
    if not liking[best][0]:
        raise Refusal(HTTPStatus.NOT_ACCEPTABLE, f"This result comes as {', '.join(offered)}. Accept one.")
    return best, offered[best]


def check_readable(body: bytes, media_type: str) -> None:
    """Oxigraph writes what XML has no way to say, and no client could parse that."""
    if media_type.endswith("xml"):
        try:
            expat.ParserCreate(namespace_separator=" ").Parse(body, True)
        except expat.ExpatError:
            raise Refusal(
                HTTPStatus.NOT_ACCEPTABLE,
                "XML cannot hold this result: it has a control character, or a predicate that does not end "
                "in an XML name. Accept another format.",
            ) from None
