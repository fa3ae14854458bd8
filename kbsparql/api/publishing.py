"""What `materialize` and `resolve` tell `publish` about the data and the model behind a run."""

from dataclasses import asdict

from kbsparql.core.arrays import NOBODY, Array
from kbsparql.graph.names import Names
from kbsparql.model.fingerprint import fingerprint
from kbsparql.model.trained import Trained
from kbsparql.publish.runs import Origin
from kbsparql.publish.writing import Seen
from kbsparql.store.source import Source
from kbsparql.terms import Term


def origin_of(source: Source, into: object, model: Trained | None, model_file: str | None) -> Origin:
    """model: None if the run used none."""
    data = source.locations, source.graphs, source.is_just(into)
    if model is None:
        return Origin(None, None, {}, *data)
    options = asdict(model.options) | {"paths": list(model.names.given_paths.values())}
    return Origin(fingerprint(model), model_file, options, *data)


def seen_in(names: Names, subjects: Array | None) -> Seen:
    """subjects: whether each entity is of the run's subject class, if it has one."""

    def is_in_class(term: Term) -> bool:
        return subjects is None or ((number := names.find(term, "entity")) != NOBODY and subjects[number])

    return Seen(names.has_entity, is_in_class)
