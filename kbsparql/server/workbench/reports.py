"""The pages that say why a triple gets its confidence, and how good the model is."""

from functools import partial

from pyoxigraph import Triple

from kbsparql.core.arrays import ids
from kbsparql.display.model_report import model_html
from kbsparql.display.why import why_html
from kbsparql.model.trained import Trained
from kbsparql.options import DEFAULT_TOP_PATHS
from kbsparql.server.edition import Edition
from kbsparql.server.workbench.links import entity_link, link, query_link
from kbsparql.server.workbench.page import View, fragment
from kbsparql.server.workbench.showing import linked
from kbsparql.store.quads import DEFAULT
from kbsparql.tasks.explain import explain
from kbsparql.tasks.validate import Checker, Standard


def why_of(model: Trained, subject: str, predicate: str, object: str) -> View:
    why, names = explain(model, (subject, predicate, object), DEFAULT_TOP_PATHS), model.names
    triple = Triple(why.subject, why.predicate, why.object)
    checker = Checker(model) if model.norms else None
    html = fragment(
        "why.html",
        why=why,
        validation=checker and checker.judge([triple], Standard(with_paths=False)),
        p_value=checker and checker.p_values([triple])[0],
        evidence=why_html(why, names, entity_link, query_link=query_link, heading=False),
        show=partial(linked, model),
    )
    return View("Why " + " ".join(map(names.label, (why.subject, why.predicate, why.object))), html)


def why_view(edition: Edition, s: str, p: str, o: str) -> View:
    model = edition.recent_model()
    if edition.before_decisions:
        subject, predicate, object = numbers = model.triple(s, p, o)
        stated = edition.union.engine.quads_for_pattern(*model.names.triple_terms(*numbers), DEFAULT)
        if bool(list(stated)) != model.snapshot.graph.states(2 * predicate, ids([subject]), ids([object]))[0]:
            model = edition.model()  # this very link was decided
    return why_of(model, s, p, o)


def model_view(edition: Edition, rules: str) -> View:
    report = model_html(
        edition.recent_model(),
        rules_for=rules or None,
        rules_link=lambda it: link("model", rules=it) + "#rules",
    )
    return View("Model", fragment("model.html", report=report))
