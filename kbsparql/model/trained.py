"""A trained model, with the graph that it reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kbsparql.core.arrays import Array
from kbsparql.errors import UnknownTermError
from kbsparql.graph.names import Names
from kbsparql.graph.snapshot import Snapshot
from kbsparql.model.in_place_record import InPlace
from kbsparql.model.norms import Norms
from kbsparql.model.predictor import Predictor
from kbsparql.model.recall import Recall
from kbsparql.once import built_once
from kbsparql.options import TrainingOptions
from kbsparql.parallel import Shared
from kbsparql.terms import TermLike
lazy from kbsparql.model.closeness import Closeness
lazy from kbsparql.model.inspector import Inspector


@dataclass(frozen=True)
class Trained(Shared):
    """held_out: a `records.HELD_OUT` record for each link that training tried the model on.

    in_place: if it was trained so. Its snapshot then holds no links, or those pulled for one question,
    and it has no norms.
    norms: fitted when they are first needed, for validating or saving.
    """

    snapshot: Snapshot
    predictor: Predictor
    held_out: Array
    options: TrainingOptions
    in_place: InPlace | None = None
    norms: Callable[[], Norms] | None = None

    def __getstate__(self) -> dict[str, Any]:
        norms = self.norms and self.norms()
        return super().__getstate__() | {"norms": norms and (lambda: norms)}

    @property
    def names(self) -> Names:
        return self.snapshot.names

    @built_once
    def recall(self) -> Recall:
        return Recall(self.predictor)

    @built_once
    def inspector(self) -> Inspector:
        return Inspector(self.snapshot.graph)

    @built_once
    def closeness(self) -> Closeness:
        return Closeness(self.snapshot, self.predictor.ranker.families.factors.A)

    def predicted(self, given: TermLike) -> int:
        """The number of a predicate that the model predicts. Raises UnknownTermError."""
        predicate = self.names.predicate(given)
        if not self.predictor.predicts(predicate):
            raise UnknownTermError(
                f"The model does not predict {given}. Train it again, and name it with --predicate."
            )
        return predicate

    def triple(self, subject: TermLike, predicate: TermLike, object: TermLike) -> tuple[int, int, int]:
        return self.names.subject(subject), self.predicted(predicate), self.names.entity(object)
