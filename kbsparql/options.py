"""Choices and defaults that the command line and Python share. Cheap to import."""

import math
import os
import re
import time
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from kbsparql.errors import UsageError

FAMILIES = ("paths", "latent", "types", "relations")
EFFORT_NAMES = ("quick", "normal", "best")
SOFTMAX, ALS, LOGISTIC = SOLVERS = "softmax", "als", "logistic"
WHOLE, IN_PLACE = WAYS_TO_READ = "whole", "in-place"
IN_PLACE_FAMILIES = ("paths", "types")
DEFAULT_REQUESTS = 1000
DEFAULT_BASE = "urn:kbsparql:id:"
DEFAULT_MIN_CONFIDENCE = 0.8
DEFAULT_MIN_PRECISION = 0.5
DEFAULT_MIN_SIMILARITY = 0.5
DEFAULT_HIDDEN_SHARE = 0.1
DEFAULT_TOP = 10
DEFAULT_DEPTH = 3
DEFAULT_TOP_PATHS = 5
DEFAULT_TOP_RULES = 20
REPORTED_CONFIDENCES = 0.5, 0.7, 0.8, 0.9  # by a trial, and by the plot that foretells it

# The verdicts on a predicate.
BETTER = "beats the baseline"
NO_BETTER = "no better than the baseline"
ONLY_RESTATES = "only completes restatements"
TOO_FEW = "too few links to tell"


@dataclass(frozen=True)
class TrainingOptions:
    """With the graph and the predicates to predict, these determine the model."""

    families: tuple[str, ...] = FAMILIES
    effort: str = "normal"
    seed: int = 0
    missing_share: float | None = None
    solver: str = SOFTMAX

    def __post_init__(self) -> None:
        if not self.families or not set(self.families) <= set(FAMILIES):
            raise UsageError(
                f"Families must be one or more of {', '.join(FAMILIES)}, not {','.join(self.families)!r}."
            )
        if self.effort not in EFFORT_NAMES:
            raise UsageError(f"The effort must be one of {', '.join(EFFORT_NAMES)}, not {self.effort!r}.")
        if self.solver not in SOLVERS:
            raise UsageError(f"The solver must be one of {', '.join(SOLVERS)}, not {self.solver!r}.")
        if self.solver != SOFTMAX and "latent" not in self.families:
            raise UsageError("--solver needs the latent family. Add `latent` to --families.")
        check_whole("seed", self.seed, 0)
        share = self.missing_share
        if share is not None:
            check_share("missing share", share)
        # NumPy's numbers could not be saved as JSON.
        object.__setattr__(self, "seed", int(self.seed))
        object.__setattr__(self, "missing_share", share and float(share))


@dataclass(frozen=True)
class GraphOptions:
    """What the user says about the graph's vocabulary, with terms as typed. None leaves it to the graph."""

    type_predicate: Any = None
    subclass_predicate: Any = None
    label_predicates: tuple[Any, ...] = ()
    language: str | None = None

    def __post_init__(self) -> None:
        if self.language is not None:
            if not (tag := _language_tag(str(self.language))):
                raise UsageError(f"The language must be a tag such as de or pt-BR, not {self.language!r}.")
            object.__setattr__(self, "language", tag)


def _language_tag(text: str) -> str | None:
    tag = text.lower().replace("_", "-")
    return tag if re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]+)*", tag) else None


def local_language() -> str:
    """That of the user's locale, else English."""
    locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG"))), "")
    return _language_tag(re.split("[.@]", locale)[0]) or "en"


def check_time_limit(seconds: float) -> None:
    if isinstance(seconds, bool) or not (isinstance(seconds, Real) and 0 < seconds < math.inf):
        raise UsageError(f"The time limit must be a positive number of seconds, not {seconds!r}.")


def deadline_after(seconds: float | None) -> float | None:
    """The `time.monotonic()` at which a time limit that starts now runs out."""
    if seconds is None:
        return None
    check_time_limit(seconds)
    return time.monotonic() + float(seconds)


def check_read(read: str | None) -> None:
    if read not in (None, *WAYS_TO_READ):
        raise UsageError(f"The way to read must be {' or '.join(WAYS_TO_READ)}, not {read!r}.")


def check_share(name: str, value: float) -> None:
    if not (isinstance(value, Real) and 0 < value < 1):
        raise UsageError(f"The {name} must be above 0 and below 1, not {value!r}.")


def is_confidence(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= 1


def check_confidence(value: float) -> None:
    if not is_confidence(value):
        raise UsageError(f"A confidence is between 0 and 1, so {value!r} cannot be the minimum.")


def check_whole(name: str, value: int, least: int = 1) -> None:
    if isinstance(value, bool) or not (isinstance(value, Integral) and value >= least):
        raise UsageError(f"{name} must be a whole number of at least {least}, not {value!r}.")
