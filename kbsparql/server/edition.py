"""One version of the data and the model, as the workers see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus

from kbsparql.model.trained import Trained
from kbsparql.server.refusal import Refusal
from kbsparql.store.source import Review
from kbsparql.store.union import Union

_BYTES_KEPT = 24_000_000


class ModelBehind(Refusal):
    """The task must run again, on an edition whose model has read its triples."""


@dataclass(frozen=True)
class Edition:
    """union: a copy in memory, since a store on disk would not survive a fork.

    trained: the model reading these triples, or why it cannot, or None until a query needs it.
    before_decisions: while it is None, the last model, if only reviewers have changed the facts since.
    """

    number: int
    union: Union
    prefixes: dict[str, str]
    trained: Trained | str | None
    reviews: Sequence[Review]
    before_decisions: Trained | None = None

    @property
    def is_model_unfit(self) -> bool:
        """The data can still be queried then."""
        return isinstance(self.trained, str)

    def tidy(self) -> None:
        """Between queries, since each worker keeps walks of its own."""
        if isinstance(self.trained, Trained):
            self.trained.recall.shrink(_BYTES_KEPT)

    def recent_model(self) -> Trained:
        """For pages that should not wait for the model to read a few accepted links."""
        return self.before_decisions or self.model()

    def model(self) -> Trained:
        if self.trained is None:
            raise ModelBehind(HTTPStatus.SERVICE_UNAVAILABLE, "The model has not read the latest updates.")
        if isinstance(self.trained, str):
            raise Refusal(HTTPStatus.CONFLICT, f"The model cannot work on the present data. {self.trained}")
        return self.trained
