"""The terms of what kbsparql writes. Stores hold them, so none may change its meaning."""

from pyoxigraph import NamedNode, Quad

from kbsparql import terms
from kbsparql.terms import KB, PROV, RDF

_CLASSES: set[NamedNode] = set()
_PROPERTIES: set[NamedNode] = set()


def _class(iri: str) -> NamedNode:
    _CLASSES.add(term := NamedNode(iri))
    return term


def _property(iri: str) -> NamedNode:
    _PROPERTIES.add(term := NamedNode(iri))
    return term


TYPE = NamedNode(terms.TYPE)
REVIEWS_GRAPH = NamedNode(terms.REVIEWS)
ASSERTED_GRAPH = NamedNode(terms.ASSERTED)
DEFAULT_GRAPH = NamedNode(KB + "defaultGraph")

# A current statement.
STATEMENT = _class(RDF + "Statement")
POSITIONS = tuple(_property(RDF + name) for name in ("subject", "predicate", "object"))
REIFIES = _property(RDF + "reifies")
CONFIDENCE = _property(KB + "confidence")
SIMILARITY = _property(KB + "similarity")
EVIDENCE = _property(KB + "evidence")
GENERATED_BY = _property(PROV + "wasGeneratedBy")

# A former statement or a review. They share no term with a current one, so its queries miss them.
ABOUT = tuple(_property(KB + name) for name in ("aboutSubject", "aboutPredicate", "aboutObject"))
STATED_CONFIDENCE = _property(KB + "statedConfidence")
STATED_SIMILARITY = _property(KB + "statedSimilarity")
STATED_EVIDENCE = _property(KB + "statedEvidence")
FROM_RUN = _property(KB + "fromRun")
SUPERSEDED_BY = _property(KB + "supersededBy")
SETTLED_BY = _property(KB + "settledBy")

REVIEW = _class(KB + "Review")
DECISION = _property(KB + "decision")
ACCEPTED, REJECTED = NamedNode(KB + "accepted"), NamedNode(KB + "rejected")
DECIDED_AT = _property(PROV + "generatedAtTime")
ADDED_TO = _property(KB + "addedTo")

# A triple that a guard holds back, and the removals that wait for it. Both have ABOUT.
QUARANTINE_GRAPH = NamedNode(terms.QUARANTINE)
QUARANTINED = _class(KB + "Quarantined")
P_VALUE = _property(KB + "pValue")
REASON = _property(KB + "reason")
FOR_GRAPH = _property(KB + "forGraph")
REPLACES = _property(KB + "replaces")

# A run.
RUN = _class(KB + "Run")
ACTIVITY = _class(PROV + "Activity")
FORMAT = _property(KB + "format")
STARTED_AT = _property(PROV + "startedAtTime")
ENDED_AT = _property(PROV + "endedAtTime")
MIN_CONFIDENCE = _property(KB + "minConfidence")
MIN_SIMILARITY = _property(KB + "minSimilarity")
COMMAND = _property(KB + "command")
SUBJECT_CLASS = _property(KB + "subjectClass")
PER_SUBJECT = _property(KB + "perSubject")
LIMIT = _property(KB + "limit")
REIFICATION = _property(KB + "reification")
ASSERTED_IN = _property(KB + "assertedIn")
READ_GRAPH = _property(KB + "readGraph")
IN_PLACE = _property(KB + "inPlace")
STATEMENT_COUNT = _property(KB + "statementCount")
SUPERSEDED_COUNT = _property(KB + "supersededCount")
BLANK_NODE_COUNT = _property(KB + "blankNodeCount")
MEAN_CONFIDENCE = _property(KB + "meanConfidence")

# Its parts.
ASSOCIATED_WITH = _property(PROV + "wasAssociatedWith")
SOFTWARE = _class(PROV + "SoftwareAgent")
VERSION = _property(KB + "version")
USED = _property(PROV + "used")
ENTITY = _class(PROV + "Entity")
MODEL = _class(KB + "Model")
FINGERPRINT = _property(KB + "fingerprint")
FILE_NAME = _property(KB + "fileName")
TRAINING_OPTIONS = _property(KB + "trainingOptions")
SOURCE = _class(KB + "Source")
LOCATION = _property(KB + "location")
SEARCHED = _property(KB + "searched")
FOR_PREDICATE = _property(KB + "forPredicate")
MISSING_SHARE = _property(KB + "missingShare")

# A change that a server without transactions has not finished.
JOURNAL_GRAPH = NamedNode(terms.RUN + "unfinished")
JOURNAL_PART = NamedNode(KB + "journalPart")
JOURNAL_PARTS = NamedNode(KB + "journalParts")
JOURNAL_REVOKED = NamedNode(KB + "journalRevoked")
JOURNAL_STEP = NamedNode(KB + "journalStep")


def is_in_our_words(quad: Quad) -> bool:
    predicate = quad.predicate
    return predicate in _PROPERTIES or (predicate == TYPE and quad.object in _CLASSES)


def is_our_output(quad: Quad) -> bool:
    """Whether kbsparql wrote this, and not a user who says something about our statements."""
    return is_in_our_words(quad) and terms.is_ours(quad.subject)
