"""Dividing a triple's score among the families."""

import numpy as np
import scipy

from kbsparql.core.arrays import ids
from kbsparql.model.ballot import COLUMN, COLUMNS
from kbsparql.model.ranker import Ranker
from kbsparql.options import FAMILIES


def _leads(ranker: Ranker, relation: int, source: int, answer: int) -> dict[str, float]:
    """How far each family puts the answer ahead of the mean candidate in the shortlist."""
    queries, _ = ranker.queries_for(relation, ids([source]), ids([answer]))
    _, ballot, _ = next(ranker.ask(relation, queries))
    features = ballot.features.astype(np.float64)
    own, ahead = features[-1], features[-1] - features.mean(axis=0)
    leads = dict.fromkeys([*FAMILIES, "graph", "both"], 0.0)
    for family, amount in zip(COLUMNS.values(), ranker.vote.leads(relation, own - ahead, own), strict=False):
        leads[family] += amount

    by_graph = scipy.special.expit(own[COLUMN["graph score"]] - own[COLUMN["latent score"]])
    both = leads.pop("both")
    leads["latent"] += (1 - by_graph) * both
    graph = leads.pop("graph") + by_graph * both
    # The graph score is a sum of three parts. Those that push it the same way share what it earned.
    parts = {"paths": ahead[COLUMN["path score"]]}
    parts["types"] = ahead[COLUMN["type score"]] * ranker.families.path_models[relation].prior_mix[0]
    parts["relations"] = (ahead[COLUMN["graph score"]] - sum(parts.values())) * (
        "relations" in ranker.families.names
    )
    pushes = {
        family: max(part * np.sign(ahead[COLUMN["graph score"]]), 0.0) for family, part in parts.items()
    }
    for family, push in pushes.items():
        leads[family] += graph * push / (sum(pushes.values()) or 1.0)
    return leads


def of_triple(ranker: Ranker, predicate: int, subject: int, object: int) -> dict[str, float]:
    """Signed shares of the families in use, over both directions. Their absolute values sum to 1."""
    both = _leads(ranker, 2 * predicate, subject, object), _leads(ranker, 2 * predicate + 1, object, subject)
    leads = {family: both[0][family] + both[1][family] for family in ranker.families.names}
    total = sum(map(abs, leads.values())) or 1.0
    return {family: float(lead / total) for family, lead in leads.items()}
