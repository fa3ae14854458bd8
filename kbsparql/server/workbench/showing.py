"""A model's terms as the pages show them."""

from typing import NamedTuple

from kbsparql import terms
from kbsparql.core.arrays import NOBODY, ids
from kbsparql.display.shown import Shown, shown
from kbsparql.model.trained import Trained
from kbsparql.server.workbench.label_index import label_index
from kbsparql.server.workbench.links import entity_link

_MOST_CLASSES = 3


class Summary(NamedTuple):
    """An entity in a list. name: the short form that names it."""

    term: Shown
    name: str
    classes: list[str]
    link_count: int


def linked(model: Trained, term: terms.Term) -> Shown:
    return shown(term, model.names, entity_link)


def classes_of(model: Trained, entity: int) -> list[str]:
    """The labels of the first few that are stated."""
    graph, names = model.snapshot.graph, model.names
    if graph.type_predicate == NOBODY:
        return []
    classes = graph.answers(2 * graph.type_predicate, ids([entity])).entities[:_MOST_CLASSES]
    return [names.label(names.entity_term(it)) for it in classes.tolist()]


def summary(model: Trained, entity: int) -> Summary:
    term = linked(model, model.names.entity_term(entity))
    name = term.key if term.key.startswith("_:") else model.names.typeable(term.key).strip("<>")
    return Summary(
        term, name, classes_of(model, entity), int(label_index(model.snapshot).link_counts[entity])
    )
