"""The entities that are most like a given one."""

from typing import NamedTuple

from kbsparql import terms
from kbsparql.errors import UnknownTermError
from kbsparql.model.trained import Trained
from kbsparql.options import check_whole


class Similar(NamedTuple):
    """similarity: the cosine in the latent space, from -1 to 1. It is no probability."""

    entity: terms.Entity
    similarity: float


def similar(model: Trained, given: terms.TermLike, top: int) -> list[Similar]:
    check_whole("top", top)
    closeness, entity = model.closeness, model.names.entity(given)
    if not closeness.is_placed[entity]:
        raise UnknownTermError(f"{given} has no place in the latent space, since it has no links.")
    nearest = closeness.nearest(entity, top)
    return [Similar(model.names.subject_term(it), closeness.between(entity, it)) for it in nearest]
