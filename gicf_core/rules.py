"""The version of the code's own part in a score.

A model's files hold what was learned. The rest is in the code: how text is cleaned and split into sentences and
clauses, how context sways a score, which answers count as empty, and the constants of all these. Two releases that
differ in any of that must not share a `model_id`, or `rescore` would keep rows of both in one table.
"""

RULES_VERSION = 1
"""Raise it with any change that gives the same model and text other rows. tests/core/test_rules.py checks this."""


def rules_tag() -> bytes:
    """What the rules add to a `model_id`. Version 1 adds nothing, since stored tables hold ids that were made so."""
    return b"" if RULES_VERSION == 1 else f" rules {RULES_VERSION}".encode()
