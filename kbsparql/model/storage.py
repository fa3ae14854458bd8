"""A trained model as named arrays, and back."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any
lazy from importlib import metadata

import numpy as np
from scipy import sparse

from kbsparql.core.arrays import NOBODY, Array, ids, offsets_of
from kbsparql.core.chance import INPUTS
from kbsparql.features.factors import Factors, Solved
from kbsparql.features.neighbourhood import Prior
from kbsparql.features.paths import PathModel
from kbsparql.graph import evidence
from kbsparql.graph.links import LONGEST_PATH, LinkGraph
from kbsparql.model import calibration, container, index_storage, norms_storage, snapshot_storage
from kbsparql.model.ballot import column_count
from kbsparql.model.checked_arrays import CheckedArrays
from kbsparql.model.families import Families
from kbsparql.model.feedback import Feedback
from kbsparql.model.in_place_record import InPlace
from kbsparql.model.interplay import Interplay
from kbsparql.model.predictor import Predictor
from kbsparql.model.ranker import Ranker
from kbsparql.model.records import HELD_OUT
from kbsparql.model.trained import Trained
from kbsparql.model.vote import Vote
from kbsparql.once import built_once
from kbsparql.options import SOFTMAX, TrainingOptions


def save(model: Trained, path: Path) -> None:
    ranker = model.predictor.ranker
    families = ranker.families
    path_models = families.path_models.values()
    paths = [path for part in path_models for path in part.paths]
    doubts = model.predictor.feedback.factors
    fields, arrays = snapshot_storage.stored(model.snapshot)
    arrays |= {
        "factors.A": families.factors.A,
        "factors.R": families.factors.R,
        "profiles.offsets": families.profile_weights.indptr.astype(np.int64),
        "profiles.columns": ids(families.profile_weights.indices),
        "profiles.weights": families.profile_weights.data,
        "paths.relations": ids(list(families.path_models)),
        "paths.offsets": offsets_of(ids([len(part.paths) for part in path_models])),
        "paths.steps": ids([(*path, *[NOBODY] * LONGEST_PATH)[:LONGEST_PATH] for path in paths]).reshape(
            -1, LONGEST_PATH
        ),
        "paths.weights": np.concatenate([part.weights for part in path_models]),
        "paths.prior_mix": np.array([part.prior_mix for part in path_models]),
        "paths.self_score": np.array([part.self_score for part in path_models]),
        "vote": ranker.vote.weights,
        "feedback.predicates": ids(list(doubts)),
        "feedback.factors": np.concatenate([np.zeros(0), *doubts.values()]),
    }
    if solved := families.factors.solved:
        arrays |= {"factors.penalty": np.array([solved.penalty]), "factors.sharpness": solved.sharpness}
    arrays |= {f"interplay.{name}": array for name, array in vars(ranker.vote.interplay).items()}
    arrays |= {
        f"calibration.{name}": np.atleast_1d(array)
        for name, array in vars(model.predictor.calibration).items()
    }
    arrays |= {f"held_out.{name}": model.held_out[name] for name in HELD_OUT.names or ()}
    fields |= {
        "kbsparql": metadata.version("kbsparql"),
        "options": asdict(model.options),
        "breadth": float(families.breadth),
    }
    if model.norms:
        arrays |= norms_storage.stored(model.norms())
    if model.in_place:
        fields["in_place"] = model.in_place.stored()
    if indexes := index_storage.stored(model):
        fields["indexes"] = index_storage.LAYOUT
    container.write(path, fields, arrays | indexes)


class _StoredPaths(Sequence[evidence.Path]):
    """Unpacked when they are first used, since one question needs those of two relations in hundreds."""

    def __init__(self, steps: Array) -> None:
        self._steps = steps

    @built_once
    def _paths(self) -> list[evidence.Path]:
        return [tuple(step for step in row if step != NOBODY) for row in self._steps.tolist()]

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, place: Any) -> Any:
        return self._paths[place]

    def __iter__(self) -> Iterator[evidence.Path]:
        return iter(self._paths)


def _path_models(graph: LinkGraph, arrays: CheckedArrays) -> dict[int, PathModel]:
    relations = arrays.ids("paths.relations", graph.relation_count, None).tolist()
    step_count = graph.relation_count + 2 * len(graph.property_paths)
    steps = arrays.ids("paths.steps", step_count, None, LONGEST_PATH, least=NOBODY)
    if (np.count_nonzero(steps[np.nonzero(steps >= graph.relation_count)[0]] != NOBODY, axis=1) > 1).any():
        raise ValueError("paths.steps has a given path inside another")
    offsets = arrays.offsets("paths.offsets", len(relations), len(steps))
    weights = arrays.shaped("paths.weights", np.float32, len(steps), 2)
    mix = arrays.shaped("paths.prior_mix", np.float32, len(relations), Prior.PARTS)
    self_score = arrays.shaped("paths.self_score", np.float64, len(relations))
    own = [slice(offsets[i], offsets[i + 1]) for i in range(len(relations))]
    return {
        relation: PathModel(_StoredPaths(steps[own[i]]), weights[own[i]], mix[i], float(self_score[i]))
        for i, relation in enumerate(relations)
    }


def _vote(graph: LinkGraph, arrays: CheckedArrays) -> Vote:
    relations, columns = graph.relation_count, column_count(graph)
    weights = arrays.shaped("interplay.weights", np.float32, None)
    interplay = Interplay(
        arrays.shaped("interplay.bounds", np.float32, 2, columns),
        arrays.shaped("interplay.directions", np.float32, columns, len(weights)),
        arrays.shaped("interplay.offsets", np.float32, relations, len(weights)),
        weights,
    )
    return Vote(arrays.shaped("vote", np.float32, relations, columns), interplay)


def _families(graph: LinkGraph, options: TrainingOptions, breadth: float, arrays: CheckedArrays) -> Families:
    width = graph.profile_width
    columns = arrays.ids("profiles.columns", width, None)
    offsets = arrays.offsets("profiles.offsets", graph.relation_count, len(columns))
    weights = arrays.shaped("profiles.weights", np.float32, len(columns))
    A = arrays.shaped("factors.A", np.float32, graph.entity_count, None)
    R = arrays.shaped("factors.R", np.float32, graph.relation_count, A.shape[1], A.shape[1])
    profile_weights = sparse.csr_array((weights, columns, offsets), shape=(graph.relation_count, width))
    solved = None
    if options.solver != SOFTMAX:
        penalty = float(arrays.shaped("factors.penalty", np.float64, 1)[0])
        solved = Solved(options.solver, penalty, arrays.shaped("factors.sharpness", np.float32, len(R)))
    factors = Factors(A, R, solved)
    return Families(options.families, breadth, profile_weights, _path_models(graph, arrays), factors)


def _feedback(families: Families, lead: Array, arrays: CheckedArrays) -> Feedback:
    predicates = arrays.ids("feedback.predicates", len(lead), None).tolist()
    offsets = offsets_of(ids([len(families.path_models[lead[p]].paths) + 1 for p in predicates]))
    factors = arrays.shaped("feedback.factors", np.float64, offsets[-1])
    return Feedback({p: factors[offsets[i] : offsets[i + 1]] for i, p in enumerate(predicates)})


def loaded(fields: dict[str, Any], stored: dict[str, Array]) -> Trained:
    """What makes no sense raises a built-in error."""
    arrays = CheckedArrays(stored)
    options = TrainingOptions(**fields["options"] | {"families": tuple(fields["options"]["families"])})
    snapshot = snapshot_storage.loaded(fields, arrays)
    graph, predicates = snapshot.graph, len(snapshot.predicates)
    families = _families(graph, options, float(fields["breadth"]), arrays)
    vote = _vote(graph, arrays)
    calibrated = calibration.Calibration(
        arrays.ids("calibration.lead", graph.relation_count, predicates),
        arrays.shaped("calibration.single_valued", np.bool_, graph.relation_count),
        arrays.shaped("calibration.further", np.float64, graph.relation_count),
        arrays.shaped("calibration.weights", np.float64, predicates, 2, INPUTS),
        arrays.shaped("calibration.missing_share", np.float64, predicates),
        arrays.shaped("calibration.reserve", np.float64, predicates),
        arrays.shaped("calibration.if_restated", np.float64, predicates),
        float(arrays.shaped("calibration.trust", np.float64, 1)[0]),
        arrays.shaped("calibration.checked", np.float64, 4, calibration.CHECK_BINS),
    )
    held_out = np.zeros(len(arrays.ids("held_out.predicate", predicates, None)), HELD_OUT)
    for name in HELD_OUT.names or ():
        held_out[name] = arrays.shaped(f"held_out.{name}", held_out[name].dtype, *held_out[name].shape)
    feedback = _feedback(families, calibrated.lead, arrays)
    predictor = Predictor(
        Ranker(graph, families, vote), calibrated, feedback, snapshot.constraints, snapshot.restatements
    )
    in_place = (
        InPlace.loaded(fields["in_place"], list(families.path_models)) if "in_place" in fields else None
    )
    norms = None if in_place else norms_storage.loaded(graph, arrays)
    model = Trained(snapshot, predictor, held_out, options, in_place, (lambda: norms) if norms else None)
    if fields.get("indexes") == index_storage.LAYOUT:
        index_storage.restore(model, arrays)
    return model
