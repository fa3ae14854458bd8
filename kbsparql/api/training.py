"""Training a model."""

from collections.abc import Iterable
from typing import Any, Unpack

from kbsparql.api.model import Model, Terms, listed
from kbsparql.api.reading import Reading, opened
from kbsparql.errors import UsageError
from kbsparql.graph.raw import read
from kbsparql.graph.snapshot import Snapshot, snapshot_of
from kbsparql.graph.triples import triples_in
from kbsparql.model import trained
from kbsparql.model.trained import Trained
from kbsparql.options import (
    FAMILIES,
    TrainingOptions,
    deadline_after,
)
from kbsparql.parallel import Workers
from kbsparql.store.property_path import parse
from kbsparql.store.read_options import ReadOptions


def learn(
    snapshot: Snapshot,
    predicates: Terms | None,
    options: TrainingOptions,
    jobs: int | None,
    deadline: float | None = None,
) -> Trained:
    with Workers(jobs) as workers:
        chosen = None if predicates is None else listed(predicates)
        return trained.train(snapshot, chosen, options, workers, deadline)


def train(
    source: Any,
    predicates: Terms | None = None,
    effort: str = "normal",
    seed: int = 0,
    *,
    exclude: Terms = (),
    paths: str | Iterable[str] = (),
    families: str | Iterable[str] = FAMILIES,
    negatives: Any = None,
    missing_share: float | None = None,
    time_limit: float | None = None,
    jobs: int | None = None,
    **reading: Unpack[Reading],
) -> Model:
    """Learn from files, an Oxigraph store, an rdflib graph or a SPARQL endpoint, or a list of them.

    predicates: those to predict, by default all that state facts; every predicate remains evidence.
    exclude: predicates that are neither predicted nor evidence.
    paths: SPARQL property paths to weigh beside the mined ones, such as "ex:bornIn/ex:partOf+".
    negatives: triples that are known to be false, given as for `Model.score`.
    time_limit: wall seconds for the whole call. Efforts up to `effort` are tried while they fit.
    missing_share: the share of true links that the graph lacks, by default estimated from it.
    type_predicate, subclass_predicate: by default those of RDF and RDFS, or of Wikidata, as the graph has it.
    label_predicates: where to look for labels first. language: theirs, by default the locale's.
    graphs: read only these graphs. base: where plain ids and relative IRIs go.
    header: whether tables have one, by default told from its words. fetch: load JSON-LD contexts.
    update_url: where an endpoint takes updates, if not at its own URL.
    jobs: threads, by default one per core. The model does not depend on it.
    """
    deadline = deadline_after(time_limit)
    names = families.split(",") if isinstance(families, str) else families
    options = TrainingOptions(tuple(sorted({name.strip() for name in names})), effort, seed, missing_share)
    given = [parse(text) for text in listed(paths)]
    if given and "paths" not in options.families:
        raise UsageError("--path needs the paths family. Add `paths` to --families.")
    stores, vocabulary = opened(source, reading)
    raw = read(stores)
    snapshot, files = (
        snapshot_of(raw, listed(exclude), given, vocabulary),
        ReadOptions(header=reading.get("header"), fetch=reading.get("fetch", False)),
    )
    del raw  # it holds every literal
    false = [] if negatives is None else list(triples_in(negatives, files, snapshot.valued))
    return Model(learn(snapshot.denying(false), predicates, options, jobs, deadline), jobs)
