"""A run: its statements, and where they came from."""

import json
import statistics
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import metadata
from typing import Any, cast

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, Triple

from kbsparql import terms
from kbsparql.display.rows import Rows, rows_of
from kbsparql.errors import UsageError
from kbsparql.options import DEFAULT_MIN_CONFIDENCE, check_confidence, check_whole, is_confidence
from kbsparql.publish.entries import REIFICATIONS, Entry, Form
from kbsparql.store import rdf_file
from kbsparql.store import vocabulary as kb
from kbsparql.store.quads import Graph
from kbsparql.store.records import described
from kbsparql.tasks.statement import Duplicate, Statement

FORMAT_VERSION = 1
MATERIALIZE, RESOLVE = "materialize", "resolve"


def now() -> datetime:
    return datetime.now(UTC)


def mean_confidence(rows: Iterable[Any]) -> float | None:
    """Of those that have one."""
    confidences = [row.confidence for row in rows if row.confidence is not None]
    return statistics.fmean(confidences) if confidences else None


def _double(value: float | None) -> Literal | None:
    return None if value is None else Literal(float(value))


def _new_iri() -> NamedNode:
    return NamedNode(f"{terms.RUN}{now():%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:8]}")


@dataclass(frozen=True)
class RunOptions:
    min_confidence: float | None = DEFAULT_MIN_CONFIDENCE
    per_subject: int | None = None
    limit: int | None = None
    reification: str = "classic"
    asserted: bool = False
    command: str = MATERIALIZE
    min_similarity: float | None = None

    def __post_init__(self) -> None:
        if self.min_confidence is not None or self.command == MATERIALIZE:
            check_confidence(cast(float, self.min_confidence))
        if self.min_similarity is not None and not is_confidence(self.min_similarity):
            raise UsageError(
                f"A similarity is between 0 and 1, so {self.min_similarity!r} cannot be the minimum."
            )
        for name in "per_subject", "limit":
            if (value := getattr(self, name)) is not None:
                check_whole(name, value)
        if self.reification not in REIFICATIONS:
            raise UsageError(
                f"The reification must be {' or '.join(REIFICATIONS)}, not {self.reification!r}."
            )

    @property
    def form(self) -> Form:
        return Form(self.reification, bool(self.asserted))


@dataclass(frozen=True)
class Origin:
    """The model, if one was used, and the data.

    graphs: those that the source was narrowed to, if any. in_place: the target is the whole source.
    """

    fingerprint: str | None
    model_file: str | None
    training_options: Mapping[str, Any]
    sources: tuple[str, ...]
    graphs: frozenset[str] = frozenset()
    in_place: bool = False


@dataclass(frozen=True)
class Run[Row: (Statement, Duplicate)]:
    """The outcome of `materialize` or `resolve`.

    statements: best first. missing_shares: for each predicate that was searched.
    about_blank_nodes: confident links that were left out.
    superseded: statements of earlier runs that made way, or would in a dry run.
    target: the store or file, as it was given. written_to: its name, or None if nothing was written.
    names: private. It has the labels.
    """

    statements: list[Row] = field(repr=False)
    missing_shares: Mapping[NamedNode, float | None] = field(repr=False)
    origin: Origin
    options: RunOptions = field(default_factory=RunOptions)
    subject_class: terms.Entity | None = None
    about_blank_nodes: int = 0
    started: datetime = field(default_factory=now)
    ended: datetime = field(default_factory=now)
    iri: NamedNode = field(default_factory=_new_iri)
    superseded: int = 0
    target: Any = field(default=None, repr=False, compare=False)
    written_to: str | None = None
    names: Any = field(default=None, repr=False, compare=False)

    @property
    def id(self) -> str:
        return self.iri.value.removeprefix(terms.RUN)

    def _rows(self) -> Rows[Row]:
        return rows_of(
            Statement if self.options.command == MATERIALIZE else Duplicate, self.statements, self.names
        )

    def to_dataframe(self, labels: bool = True) -> Any:
        """Of the statements."""
        return self._rows().to_dataframe(labels)

    def _repr_html_(self) -> str:
        return self._rows()._repr_html_()

    def _parts(self) -> Iterator[tuple[NamedNode, str, list[tuple[NamedNode, Any]]]]:
        """How the run links to each, its name, and its values."""
        origin = self.origin
        software = [(kb.TYPE, kb.SOFTWARE), (kb.VERSION, metadata.version("kbsparql"))]
        yield kb.ASSOCIATED_WITH, "kbsparql", software
        model = [
            (kb.TYPE, kb.ENTITY),
            (kb.TYPE, kb.MODEL),
            (kb.FINGERPRINT, origin.fingerprint),
            (kb.FILE_NAME, origin.model_file and origin.model_file.encode(errors="replace").decode()),
            (kb.TRAINING_OPTIONS, json.dumps(origin.training_options, default=str)),
        ]
        if origin.fingerprint is not None:
            yield kb.USED, "model", model
        for number, location in enumerate(origin.sources, 1):
            source = [(kb.TYPE, kb.ENTITY), (kb.TYPE, kb.SOURCE), (kb.LOCATION, location)]
            yield kb.USED, f"source{number}", source
        for number, (predicate, share) in enumerate(self.missing_shares.items(), 1):
            yield (
                kb.SEARCHED,
                f"predicate{number}",
                [(kb.FOR_PREDICATE, predicate), (kb.MISSING_SHARE, share)],
            )

    def provenance(self, graph: Graph) -> list[Quad]:
        """Without blank nodes, which some servers refuse and no update can name."""
        options, of_class = self.options, self.subject_class
        values = [
            (kb.TYPE, kb.ACTIVITY),
            (kb.TYPE, kb.RUN),
            (kb.FORMAT, FORMAT_VERSION),
            (kb.STARTED_AT, self.started),
            (kb.ENDED_AT, self.ended),
            (kb.COMMAND, None if options.command == MATERIALIZE else options.command),
            (kb.MIN_CONFIDENCE, _double(options.min_confidence)),
            (kb.MIN_SIMILARITY, _double(options.min_similarity)),
            (kb.SUBJECT_CLASS, of_class if isinstance(of_class, NamedNode | None) else str(of_class)),
            (kb.PER_SUBJECT, options.per_subject and int(options.per_subject)),
            (kb.LIMIT, options.limit and int(options.limit)),
            (kb.REIFICATION, options.reification),
            (kb.ASSERTED_IN, kb.ASSERTED_GRAPH if options.asserted else None),
            *((kb.READ_GRAPH, name) for name in sorted(self.origin.graphs)),
            (kb.IN_PLACE, self.origin.in_place),
            (kb.STATEMENT_COUNT, len(self.statements)),
            (kb.MEAN_CONFIDENCE, mean_confidence(self.statements)),
            (kb.SUPERSEDED_COUNT, self.superseded),
            (kb.BLANK_NODE_COUNT, self.about_blank_nodes),
        ]
        parts = []
        for link, name, about in self._parts():
            # Named after the run, so that no two runs share a triple once their graphs are merged.
            node = NamedNode(f"{self.iri.value}:{name}")
            values.append((link, node))
            parts += described(node, graph, about)
        return described(self.iri, graph, values) + parts

    def entries(self, graph: Graph) -> Iterator[Entry]:
        for row in self.statements:
            triple, similarity = Triple(*row[:3]), _double(getattr(row, "similarity", None))
            values = _double(row.confidence), Literal(row.evidence)
            yield Entry(terms.statement_id(triple), triple, *values, self.iri, graph, similarity=similarity)

    def quads(self) -> Iterator[Quad]:
        yield from self.provenance(self.iri)
        form = self.options.form
        for entry in self.entries(self.iri):
            yield from entry.quads(form)

    def trig(self) -> str:
        return rdf_file.serialize(self.quads(), RdfFormat.TRIG).decode()
