"""Judging the values of all shapes in one batch."""

from collections.abc import Collection, Mapping

import numpy as np
from pyoxigraph import Triple

from kbsparql.tasks.findings import Finding
from kbsparql.tasks.scene import JUDGED, UNJUDGED, Verdicts
from kbsparql.tasks.validate import Checker, Standard

Objection = Finding | str
"""The finding, or why the triple cannot be judged."""


class BatchChecker(Checker):
    def objections(
        self, asked: Mapping[Standard, Collection[Triple]]
    ) -> dict[Standard, dict[Triple, Objection]]:
        """Against the triples that fail a standard, or cannot be held to it. Each is judged once.

        The standards for a whole run share its false alarms, so all their triples count as that run.
        """
        triples = list(dict.fromkeys(triple for some in asked.values() for triple in some))
        links, status = self._scene.links_of(triples)
        verdicts, place = self._scene.verdicts(links, status), {it: at for at, it in enumerate(triples)}
        run = {triple for standard, some in asked.items() if not standard.each for triple in some}
        out: dict[Standard, dict[Triple, Objection]] = {}
        for standard, own in asked.items():
            rows = np.array(sorted(map(place.__getitem__, own if standard.each else run)), int)
            part = Verdicts(*(column[rows] for column in verdicts))
            failed = {it.triple: it for it in self._report(links[rows], part, standard, None).findings}
            out[standard] = {}
            for row in rows[(part.status != JUDGED) | (part.p_value <= standard.alpha)].tolist():
                # A finding spells a literal as the model does.
                reason = UNJUDGED[verdicts.status[row]]
                if objection := reason or failed.get(Triple(*self._scene.triple_terms(*links[row].tolist()))):
                    out[standard][triples[row]] = objection
        return out
