"""An entity's page, and the slower parts that it fetches once it is shown."""

from functools import partial

from pyoxigraph import Triple

from kbsparql import terms
from kbsparql.core.arrays import NOBODY
from kbsparql.errors import UnknownTermError, UsageError
from kbsparql.model.trained import Trained
from kbsparql.server.edition import Edition
from kbsparql.server.workbench.facts import PAGE_SIZE, Group, entity_named, groups
from kbsparql.server.workbench.links import link
from kbsparql.server.workbench.page import View, fragment
from kbsparql.server.workbench.showing import classes_of, linked
from kbsparql.tasks.predict import Pattern, predict
from kbsparql.tasks.similar import similar
from kbsparql.tasks.validate import Checker, Standard

_TOP = 8
_LEAST_CONFIDENCE = 0.01


def _explainable(model: Trained, shown: list[Group]) -> list[Triple]:
    triples = [triple for group in shown for triple in group.triples]
    can_judge = model.predictor.can_judge(model.names.rows(triples))
    return [triple for triple, can in zip(triples, can_judge, strict=True) if can]


def entity_view(edition: Edition, id: str, out: str, into: str, page: str) -> View:
    model, entity = edition.recent_model(), entity_named(id)
    shown, number = groups(edition, entity, out, into, page), model.names.find(entity, "entity")
    html = fragment(
        "entity.html",
        entity=entity,
        label=(label := model.names.label(entity)),
        name=model.names.exact(entity),
        classes=[] if number == NOBODY else classes_of(model, number),
        is_known=number != NOBODY,
        groups=shown,
        is_paged=bool(out or into),
        page_size=PAGE_SIZE,
        explainable=set(_explainable(model, shown)),
        doubts=link("doubts", id=id, out=out or None, into=into or None, page=page or None),
        show=partial(linked, model),
        slot=terms.statement_id,
    )
    return View(label, html)


def doubts(edition: Edition, id: str, out: str, into: str, page: str) -> str:
    """Of the facts that `entity_view` shows."""
    model = edition.model()
    triples = _explainable(model, groups(edition, entity_named(id), out, into, page))
    try:
        checker = Checker(model)
    except UsageError as error:
        return fragment("note.html", text=error)
    validation = checker.judge(triples, Standard(with_paths=False))
    return fragment("doubts.html", validation=validation, slot=terms.statement_id)


def missing(edition: Edition, id: str, side: str) -> str:
    """side: "object" for the triples that would point to the entity."""
    model, entity, is_incoming = edition.model(), entity_named(id), side == "object"
    pattern = Pattern(object=entity) if is_incoming else Pattern(subject=entity)
    return fragment(
        "missing.html",
        rows=predict(model, pattern, _TOP, _LEAST_CONFIDENCE),
        least=_LEAST_CONFIDENCE,
        is_incoming=is_incoming,
        show=partial(linked, model),
    )


def alike(edition: Edition, id: str) -> str:
    model = edition.model()
    try:
        rows = similar(model, entity_named(id), _TOP)
    except UnknownTermError:
        return fragment("note.html", text="The model has learned too little about it to compare it.")
    except UsageError as error:
        return fragment("note.html", text=error)
    return fragment("similar.html", rows=rows, show=partial(linked, model))
