"""The patterns that a new model carries in its manifest, so that it cuts and reads clauses alike in every release."""

from gicf_core import answers, requests, turns
from gicf_core.text.clauses import CONCESSION, CONTRAST

_OF_CONTEXT = {"contrast": CONTRAST, "concession": CONCESSION}

CUES_WITH_STARTER = _OF_CONTEXT | {"turn": turns.MAY_TURN, "heading": answers.HEADING, "answer": answers.BARE_ANSWER}
"""A starter's layer finds requests better than patterns do."""
CUES_OF_TRANSFORMER = CUES_WITH_STARTER | {"request": requests.CUES}
CUES_OF_CNN = _OF_CONTEXT | {"request": requests.CUES}
"""A CNN is chosen for its speed, so it does not read a clause's parts to look for turns."""
