"""Loading once, before the workers are forked, what each would otherwise load for itself."""

from pyoxigraph import Literal

from kbsparql import terms
from kbsparql.display.rendering import environment
from kbsparql.model.trained import Trained
from kbsparql.server.workbench.page import TEMPLATES
from kbsparql.server.workbench.reports import why_of
from kbsparql.server.workbench.showing import summary
from kbsparql.sparql.calls import ARGUMENTS
from kbsparql.sparql.functions import Functions
from kbsparql.tasks.predict import Pattern, predict


def _call_each_function(model: Trained, link: list[int]) -> None:
    subject, predicate, object = model.names.triple_terms(*link)
    sample = {"?p": predicate, "?o": object, "?rank": Literal(1)}
    for arguments, function in zip(ARGUMENTS.values(), Functions(model).by_iri().values(), strict=True):
        function(*(sample.get(argument, subject) for argument in arguments.split(", ")))


def _prepare_pages(model: Trained, link: list[int]) -> None:
    templates = environment(TEMPLATES)
    for name in templates.list_templates(["html"]):
        templates.get_template(name)
    subject, predicate, object = model.names.triple_terms(*link)
    summary(model, link[0])  # builds the label index
    why_of(model, *map(terms.key_of, (subject, predicate, object)))
    predict(model, Pattern(subject, predicate, candidates=[object]), 1, 0)


def warmed(model: Trained) -> Trained:
    """The same model, after it has been tried on one link."""
    links = model.snapshot.links
    for link in links[model.predictor.can_judge(links)][:1].tolist():
        _call_each_function(model, link)
        _prepare_pages(model, link)
    return model
