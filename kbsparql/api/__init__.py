"""The public names."""

from kbsparql.api.connection import Connection, connect
from kbsparql.api.model import Model, load, train
from kbsparql.publish.runs import Run
from kbsparql.tasks.predict import Prediction

__all__ = ["Connection", "Model", "Prediction", "Run", "connect", "load", "train"]
