"""The public names."""

from kbsparql.api.connection import Connection, connect
from kbsparql.api.model import Model, load, train
from kbsparql.publish.runs import Run
from kbsparql.tasks.missing import Statement
from kbsparql.tasks.predict import Prediction
from kbsparql.tasks.rules import Rule

__all__ = ["Connection", "Model", "Prediction", "Rule", "Run", "Statement", "connect", "load", "train"]
