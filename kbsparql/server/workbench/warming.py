"""What the workbench builds once, before the workers are forked."""

from kbsparql import terms
from kbsparql.display.templates import environment
from kbsparql.model.trained import Trained
from kbsparql.server.workbench.page import TEMPLATES
from kbsparql.server.workbench.reports import why_of
from kbsparql.server.workbench.showing import summary
from kbsparql.tasks.predict import Pattern, predict


def warm(model: Trained, link: list[int]) -> None:
    """link: one that the model can judge. The kernels that it takes are loaded here, and not per worker."""
    templates = environment(TEMPLATES)
    for name in templates.list_templates(["html"]):
        templates.get_template(name)
    subject, predicate, object = model.names.triple_terms(*link)
    summary(model, link[0])  # builds the label index
    why_of(model, *map(terms.key_of, (subject, predicate, object)))
    predict(model, Pattern(subject, predicate, candidates=[object]), 1, 0)
