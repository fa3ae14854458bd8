"""The order of training in place: explore, pull the examples' walks, fit, then calibrate.

Whatever is weighed or calibrated has had its walks pulled in full.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from kbsparql.core.arrays import Array, ids
from kbsparql.features.settings import Effort
from kbsparql.graph.encoding import telling_classes
from kbsparql.graph.evidence import Path, reverse, triples_of
from kbsparql.graph.region import Region, Walks
from kbsparql.graph.snapshot import Snapshot
from kbsparql.graph.term_index import TermIndex
from kbsparql.in_place import exploring
from kbsparql.in_place.anchored import AnchoredPanel, anchor_of, pulled
from kbsparql.in_place.budget import affordable, first_block_fits
from kbsparql.in_place.frame import Frame, frame_of
from kbsparql.in_place.measuring import measured, paths_from
from kbsparql.in_place.naming import labels_of
from kbsparql.in_place.plan import Plan, Target
from kbsparql.in_place.reader import Reader, judged, no_factors, without_links
from kbsparql.model import calibration_fit, feedback, sampling
from kbsparql.model.ballot import Ballot
from kbsparql.model.calibration import shape_of
from kbsparql.model.calibration_stage import Tried
from kbsparql.model.families import Families
from kbsparql.model.families_stage import fit_families
from kbsparql.model.feedback_stage import fit_feedback
from kbsparql.model.holdout import Fold
from kbsparql.model.in_place_record import Anchor, InPlace
from kbsparql.model.predictor import Predictor
from kbsparql.model.ranker import Ranker
from kbsparql.model.records_stage import records
from kbsparql.model.trained import Trained
from kbsparql.model.vote import Vote
from kbsparql.model.vote_stage import fit_vote
from kbsparql.options import TrainingOptions
from kbsparql.parallel import Workers, random_stream
from kbsparql.store.lookups import Link, Lookups

# The share of the budget that should be spent by the end of each stage.
_EXPLORED, _EXAMPLES_PULLED, _PAIRS_PULLED = 0.25, 0.6, 0.97
_SPENT_BY_EACH_TRY = 0.6, 0.8
_FEWER_PATHS = 4
_REQUESTS_PER_PATH = 2
_WALK_COST_PER_REQUEST = 8
_EXPLORED_PER_MINED_PAIR = 6
_SOURCES_PER_SAMPLED_LINK = 0.75
_LEAST_SOURCES = 1000
_ENOUGH_HELD_OUT = 200
_ENOUGH_SOURCES = 250


class _Unstated(NamedTuple):
    """Pairs from the shortlists of the first `done` sources of a frame, and their weights."""

    frame: Frame
    done: int
    pairs: list[Link]
    weights: list[float]


def _ends(links: Sequence[Link], way: int) -> tuple[list[str], list[str]]:
    return [link[2 * way] for link in links], [link[2 - 2 * way] for link in links]


def _edges(snapshot: Snapshot, links: Sequence[Link], way: int) -> tuple[Array, Array]:
    sources, answers = map(snapshot.entities.find_all, _ends(links, way))
    return sources, answers


def _credit(planned: Target, pulled: Target, unstated: _Unstated) -> float:
    """A factor on the confidences. If the budget left small samples, a few lucky links stand for many."""
    credit = min(
        len(pulled.held_out) / min(len(planned.held_out), _ENOUGH_HELD_OUT),
        max(unstated.done, 1) / max(min(len(unstated.frame.sources), _ENOUGH_SOURCES), 1),
    )
    if credit < 1:
        logging.getLogger(__name__).warning(
            f"The budget left too little to calibrate <{planned.predicate}> on, so its confidences are "
            f"multiplied by {credit:.2f}. Raise --requests."
        )
    return credit


class Training:
    """Raises OverBudget if even the first block of a stage does not fit."""

    def __init__(
        self, lookups: Lookups, plan: Plan, options: TrainingOptions, effort: Effort, workers: Workers
    ) -> None:
        self._lookups, self._asker, self._plan, self._options = lookups, lookups.asker, plan, options
        self._workers, self._region = workers, Region(lookups, plan.left_out)
        self._schema, self._targets = plan.schema([]), plan.targets
        each = int(self._asker.limit) // len(plan.targets)
        self._effort = replace(
            effort,
            paths=min(effort.paths, each // _REQUESTS_PER_PATH),
            walk_cost=min(effort.walk_cost, _WALK_COST_PER_REQUEST * each),
        )
        self._uses_types = "types" in options.families and lookups.is_used(plan.conventions.type_predicate)

    def run(self) -> Trained:
        predicates = [target.predicate for target in self._plan.targets]
        accepted, denied = judged(self._lookups, predicates)
        found = self._explore()
        labels = labels_of(self._lookups, self._plan.conventions, list(self._schema.predicates.keys))
        self._schema = replace(self._schema, predicates=self._schema.predicates.relabelled(labels))
        self._targets = [
            self._pull_sample(target, found, self._aim(_EXAMPLES_PULLED, place))
            for place, target in enumerate(self._plan.targets)
        ]
        families, anchors, voted = self._fit(found)
        reader = Reader(self._region, self._schema, families, anchors, self._uses_types)
        false = sorted({*denied, *self._plan.negatives})
        reviewed = self._pull_reviewed(reader, [*false, *accepted] if false else [])
        unstated = [
            self._draw(reader, voted, target, self._aim(_PAIRS_PULLED, place))
            for place, target in enumerate(self._targets)
        ]
        judging = ([link for link in links if link in reviewed] for links in (accepted, false))
        snapshot = self._region.snapshot(self._schema, *judging)
        return self._calibrated(snapshot, reader.ranker(snapshot, voted), anchors, unstated)

    def _aim(self, share: float, place: int) -> float:
        """For the target at this place, an even part of what its stage has left."""
        spent = self._asker.requests
        return spent + (share * self._asker.limit - spent) / (len(self._plan.targets) - place)

    def _relation(self, target: Target, way: int) -> int:
        return 2 * self._schema.predicates.find(target.predicate) + way

    def _explore(self) -> dict[int, list[Path]]:
        explored = []
        for place, target in enumerate(self._plan.targets):
            self._region.add(target.sample)
            links = target.examples[: _EXPLORED_PER_MINED_PAIR * self._effort.mined_pairs]
            explore = partial(
                exploring.explore, self._region, random=random_stream(self._options.seed, "explore")
            )
            explored.append(links[: affordable(self._asker, self._aim(_EXPLORED, place), links, explore)])
        self._schema = self._plan.schema(self._region.predicates)
        snapshot = self._region.snapshot(self._schema)
        found = self._workers.map(lambda links: exploring.nominate(snapshot, links, self._effort), explored)
        return {relation: paths for own in found for relation, paths in own.items()}

    def _pull_sample(self, target: Target, found: dict[int, list[Path]], aim: float) -> Target:
        """With as much of its sample as could be pulled. Drops paths from `found` that cost too much."""
        lead, start = self._relation(target, target.lead_way), self._asker.requests

        def pull(links: Sequence[Link]) -> None:
            # The rules of both directions are measured from the lead one.
            paths = {lead: [*found[lead], *map(reverse, found[lead ^ 1])], lead ^ 1: found[lead ^ 1]}
            walks = [Walks(relation, own, *_ends(links, relation & 1)) for relation, own in paths.items()]
            self._region.follow(self._schema.predicates, walks, self._effort.breadth)
            if self._uses_types:
                self._region.pull_types(self._plan.conventions)

        # Exploring cannot tell what a path costs beyond its frontier, so a first block tries that out.
        for share in _SPENT_BY_EACH_TRY:
            if first_block_fits(self._asker, start + share * (aim - start), target.sample, pull):
                break
            for relation in lead, lead ^ 1:
                found[relation] = found[relation][: math.ceil(len(found[relation]) / _FEWER_PATHS)]
        return replace(
            target, sample=target.sample[: affordable(self._asker, aim, target.sample, pull, start)]
        )

    def _fold(self, snapshot: Snapshot, families: Families) -> Fold:
        return Fold(
            snapshot.rows_of([it for t in self._targets for it in t.held_out]), families, snapshot.graph
        )

    def _fit(self, found: dict[int, list[Path]]) -> tuple[Families, dict[int, Anchor], Vote]:
        if self._uses_types:
            classes = telling_classes(self._region.snapshot(self._schema))
            self._schema = replace(self._schema, classes=TermIndex.of(classes))
        snapshot, seed = self._region.snapshot(self._schema), self._options.seed
        ways = {self._relation(target, way): target for target in self._targets for way in (0, 1)}
        examples = {r: _edges(snapshot, target.examples, r & 1) for r, target in ways.items()}
        families = fit_families(
            replace(pulled(snapshot), sampled=examples),
            None,
            [relation // 2 for relation in ways if not relation & 1],
            *(self._options.families, no_factors(snapshot), self._effort, seed, self._workers, found),
        )
        anchors = {r: anchor_of(snapshot, families, r, examples[r][1], it.links) for r, it in ways.items()}
        fold, ballots = self._fold(snapshot, families), {}
        for relation in ways:
            if len((queries := fold.queries(relation)).sources):
                panel = AnchoredPanel(snapshot, families, anchors, relation)
                ballots[relation] = Ballot.joined([ballot for _, ballot in panel.ballots(queries)])
        return families, anchors, fit_vote(ballots, snapshot.graph, False, seed, self._workers)

    def _pull_reviewed(self, reader: Reader, links: list[Link]) -> set[Link]:
        order = random_stream(self._options.seed, "reviews").permutation(len(links))
        links = [links[i] for i in order]
        aim = self._asker.requests + (self._asker.limit - self._asker.requests) / 4
        return set(links[: affordable(self._asker, aim, links, reader.pull_around)])

    def _draw(self, reader: Reader, voted: Vote, target: Target, aim: float) -> _Unstated:
        relation, region = self._relation(target, target.lead_way), self._region
        random = random_stream(self._options.seed, "calibrate", relation)
        paths = paths_from(reader.ranker(region.snapshot(self._schema), voted), relation)
        size = max(int(_SOURCES_PER_SAMPLED_LINK * len(target.sample)), _LEAST_SOURCES)
        frame = frame_of(self._lookups, self._schema, relation, paths, size, random)
        pairs: list[Link] = []
        weights: list[float] = []

        def pull(keys: Sequence[str]) -> None:
            reader.follow([Walks(relation, paths, keys)])
            snapshot = region.snapshot(self._schema)
            chosen, ranker = snapshot.entities.find_all(keys), reader.ranker(snapshot, voted)
            chances = frame.chances(snapshot)
            chosen = chosen[chances[chosen] > 0]  # unless the store has changed, all of them
            sources, answers, _, weight = sampling.from_shortlists(
                ranker, relation, chosen, chances, 1, random
            )
            found = snapshot.keys_of(triples_of(relation, sources, answers))
            reader.follow([reader.walks(relation ^ 1, _ends(found, relation & 1)[1])])
            pairs.extend(found)
            weights.extend(weight.tolist())

        return _Unstated(frame, affordable(self._asker, aim, frame.sources, pull), pairs, weights)

    def _shape(self, snapshot: Snapshot) -> tuple[Array, Array, Array]:
        """A source with n answers is n times as likely to be in the sample."""
        graph = pulled(snapshot)
        sources, several = np.ones(graph.relation_count), np.zeros(graph.relation_count)
        for target in self._targets:
            for way in 0, 1:
                relation = self._relation(target, way)
                sizes = np.maximum(graph.size_of(relation, _edges(snapshot, target.sample, way)[0]), 1)
                sources[relation] = target.sources[way]
                several[relation] = target.sources[way] * np.average(sizes > 1, weights=1 / sizes)
        return shape_of(sources, several)

    def _calibrated(
        self, snapshot: Snapshot, ranker: Ranker, anchors: dict[int, Anchor], unstated: list[_Unstated]
    ) -> Trained:
        fold, held, samples, drawn, chances = self._fold(snapshot, ranker.families), {}, {}, {}, {}
        for target, own in zip(self._targets, unstated, strict=True):
            lead = self._relation(target, target.lead_way)
            for relation in lead, lead ^ 1:
                queries = fold.queries(relation)
                held[relation] = ranker.side(relation, queries.sources, queries.targets.entities)
            part = own.done / max(len(own.frame.sources), 1)
            chances[lead] = part * own.frame.chances(snapshot)
            sources, answers = _edges(snapshot, own.pairs, lead & 1)
            both = ranker.side(lead, sources, answers), ranker.side(lead ^ 1, answers, sources)
            pairs = sampling.Drawn(
                sources, answers, *both, np.array(own.weights) / part, chances[lead][sources]
            )
            drawn[lead // 2] = pairs = pairs.where(~snapshot.graph.states(lead, sources, answers))
            share = len(target.held_out) / target.links
            samples[lead // 2] = sampling.sample((held[lead], held[lead ^ 1]), [pairs], share)
        calibrated = calibration_fit.fit(self._shape(snapshot), samples, {}, [], self._options.missing_share)
        reviews = snapshot.denied, snapshot.accepted, self._options.seed, self._workers, drawn
        factors = fit_feedback(ranker, calibrated, *reviews)
        doubts = feedback.Feedback(dict(factors.factors))
        for planned, target, own, lead in zip(
            self._plan.targets, self._targets, unstated, chances, strict=True
        ):
            if (credit := _credit(planned, target, own)) < 1:
                paths = len(ranker.families.path_models[lead].paths)
                doubts.factors[lead // 2] = credit * factors.of(lead // 2, paths)
        predictor = Predictor(ranker, calibrated, doubts, snapshot.constraints, snapshot.restatements)
        tried = records(Tried([fold], held, snapshot.restatements, ids([]), False), calibrated)
        model, rules = Trained(snapshot, predictor, tried, self._options), {}
        for target, own, lead in zip(self._targets, unstated, chances, strict=True):
            sources = snapshot.entities.find_all(own.frame.sources[: own.done])
            sources = sources[chances[lead][sources] > 0]
            sample = snapshot.rows_of(target.sample)
            rules[lead // 2] = measured(model, lead, sample, target.links, sources, chances[lead][sources])
        counts = {self._relation(target, 0) // 2: target.links for target in self._targets}
        self._tell(snapshot)
        record = InPlace(len(snapshot.links), len(snapshot.entities), anchors, counts, rules)
        return without_links(replace(model, in_place=record), self._schema)

    def _tell(self, snapshot: Snapshot) -> None:
        asker, sampled = self._asker, sum(len(target.sample) for target in self._targets)
        logging.getLogger(__name__).info(
            f"Learned from {sampled:,} of {sum(it.links for it in self._targets):,} links to predict. "
            f"Pulled {len(snapshot.links):,} links in {asker.requests:,} of {asker.limit:,} requests"
            + (f", {asker.bytes / 1e6:,.1f} MB." if asker.bytes else ".")
        )
