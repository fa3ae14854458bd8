"""Training a model."""

import logging
from collections.abc import Iterable
from typing import Any, Unpack

from kbsparql.api.model import Model, Terms, listed
from kbsparql.api.reading import Reading, opened
from kbsparql.api.working import working
from kbsparql.errors import UsageError
from kbsparql.graph import raw as raw_graph
from kbsparql.graph.encoding import snapshot_of
from kbsparql.graph.snapshot import Snapshot
from kbsparql.graph.triple_sources import triples_in
from kbsparql.in_place.learning import learn_in_place
from kbsparql.model import learning
from kbsparql.model.trained import Trained
from kbsparql.options import (
    DEFAULT_REQUESTS,
    FAMILIES,
    IN_PLACE,
    SOFTMAX,
    TrainingOptions,
    check_read,
    check_whole,
    deadline_after,
)
from kbsparql.parallel import Workers
from kbsparql.store.asking import asker_of, can_be_asked
from kbsparql.store.endpoint.download import TooLargeError
from kbsparql.store.property_path import parse
from kbsparql.store.read_options import ReadOptions
from kbsparql.store.source import Source


def learn(
    snapshot: Snapshot,
    predicates: Terms | None,
    options: TrainingOptions,
    jobs: int | None,
    deadline: float | None = None,
    scheduler: str | None = None,
) -> Trained:
    with working(jobs, scheduler) as workers:
        chosen = None if predicates is None else listed(predicates)
        return learning.train(snapshot, chosen, options, workers, deadline)


def _whole(stores: Source, may_decline: bool) -> raw_graph.RawGraph | None:
    """None if the source is too large, and may be read in place instead."""
    log = logging.getLogger(__name__)
    try:
        raw = raw_graph.read(stores)
    except TooLargeError:
        if not (may_decline and can_be_asked(stores)):
            raise
        log.info(f"{stores.name} is too large to read whole.")
        return None
    if can_be_asked(stores):
        log.info(f"Read {stores.name} whole, which allows every family.")
    return raw


def train(
    source: Any,
    predicates: Terms | None = None,
    effort: str = "normal",
    seed: int = 0,
    *,
    exclude: Terms = (),
    paths: str | Iterable[str] = (),
    families: str | Iterable[str] = FAMILIES,
    solver: str = SOFTMAX,
    negatives: Any = None,
    missing_share: float | None = None,
    time_limit: float | None = None,
    read: str | None = None,
    requests: int = DEFAULT_REQUESTS,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> Model:
    """Learn from files, an Oxigraph store, an rdflib graph or a SPARQL endpoint, or a list of them.

    predicates: those to predict, by default all that state facts; every predicate remains evidence.
    exclude: predicates that are neither predicted nor evidence.
    paths: SPARQL property paths to weigh beside the mined ones, such as "ex:bornIn/ex:partOf+".
    solver: of the latent factors: "softmax", or RESCAL's own "als" or "logistic".
    negatives: triples that are known to be false, given as for `Model.score`.
    time_limit: wall seconds for the whole call. Efforts up to `effort` are tried while they fit.
    read: "whole", or "in-place" to pull only what `predicates` need from an endpoint or an Oxigraph store.
    By default whole, unless an endpoint is too large for that. requests: the most to send in place.
    missing_share: the share of true links that the graph lacks, by default estimated from it.
    type_predicate, subclass_predicate: by default those of RDF and RDFS, or of Wikidata, as the graph has it.
    label_predicates: where to look for labels first. language: theirs, by default the locale's.
    graphs: read only these graphs. base: where plain ids and relative IRIs go.
    header: whether tables have one, by default told from its words. fetch: load JSON-LD contexts.
    update_url: where an endpoint takes updates, if not at its own URL.
    jobs: threads, by default one per core. The model does not depend on it.
    scheduler: the address of a Dask scheduler, whose workers then do most of the work.
    """
    deadline = deadline_after(time_limit)
    check_read(read)
    check_whole("requests", requests)
    names = families.split(",") if isinstance(families, str) else families
    options = TrainingOptions(
        tuple(sorted({name.strip() for name in names})), effort, seed, missing_share, solver
    )
    given = [parse(text) for text in listed(paths)]
    if given and "paths" not in options.families:
        raise UsageError("--path needs the paths family. Add `paths` to --families.")
    stores, vocabulary = opened(source, reading)
    files = ReadOptions(header=reading.get("header"), fetch=reading.get("fetch", False))
    raw = None if read == IN_PLACE else _whole(stores, read is None and predicates is not None)
    if raw is None:
        barred = {"--path": given, "--time-limit": deadline, "--solver": solver != SOFTMAX}
        for option, is_set in (barred | {"--scheduler": scheduler}).items():
            if is_set:
                raise UsageError(f"{option} cannot be used when reading in place.")
        asker, chosen = asker_of(stores), [] if predicates is None else listed(predicates)
        asker.limit = requests
        false = [] if negatives is None else list(triples_in(negatives, files))
        with Workers(jobs) as workers:
            return Model(
                learn_in_place(asker, chosen, listed(exclude), false, vocabulary, options, workers), jobs
            )
    snapshot = snapshot_of(raw, listed(exclude), given, vocabulary)
    del raw  # it holds every literal
    false = [] if negatives is None else list(triples_in(negatives, files, snapshot.valued))
    return Model(learn(snapshot.denying(false), predicates, options, jobs, deadline, scheduler), jobs)
