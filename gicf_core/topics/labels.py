"""Labels on whole reviews: which topics each review complains of or asks about."""

from collections.abc import Mapping

from gicf_core.errors import InputError
from gicf_core.topics.catalogue import Catalogue
from gicf_core.topics.wording import folded

Labels = Mapping[str, frozenset[str]]
"""For each labelled review's id, the keys of its topics. An empty set means none of the topics."""

SEPARATOR = ";"
NO_PROBLEM = "none"
SHOWN_NAMES = 10


def parse_labels(cells: Mapping[str, str], catalogue: Catalogue) -> Labels:
    """Return the labels that the `problems` cells of some reviews give. A blank cell is not yet labelled.

    A cell holds topics' ids or names, in any case. An InputError names those that the catalogue lacks.
    """
    keys = _keys_by_spelling(catalogue)
    labels = {}
    unknown: dict[str, str] = {}
    for review_id, cell in cells.items():
        names = _names_in(cell, keys)
        for name in names:
            if folded(name) not in keys and folded(name) != NO_PROBLEM:
                unknown.setdefault(name, review_id)
        if names:
            labels[review_id] = frozenset(keys[folded(name)] for name in names if folded(name) in keys)
    if unknown:
        shown = [f"{name!r} (review {review_id})" for name, review_id in list(unknown.items())[:SHOWN_NAMES]]
        if len(unknown) > SHOWN_NAMES:
            shown.append(f"and {len(unknown) - SHOWN_NAMES} more")
        raise InputError(
            f"The labels name topics that are not in the topics file: {', '.join(shown)}. "
            f"Correct them, or add the topics. Write `{NO_PROBLEM}` for a review that has none of the topics."
        )
    return labels


def _keys_by_spelling(catalogue: Catalogue) -> dict[str, str]:
    """Return the key that each name and id stands for. An id outranks another topic's name."""
    by_name = {folded(topic.name): topic.key for topic in catalogue.topics}
    by_key = {folded(topic.key): topic.key for topic in catalogue.topics}
    return by_name | by_key


def _names_in(cell: str, known: Mapping[str, str]) -> list[str]:
    """Split a cell at its separators, except those that are part of a known name."""
    parts = cell.split(SEPARATOR)
    names = []
    while parts:
        known_lengths = [end for end in range(2, len(parts) + 1) if folded(SEPARATOR.join(parts[:end])) in known]
        length = max(known_lengths, default=1)
        names.append(SEPARATOR.join(parts[:length]).strip())
        parts = parts[length:]
    return [name for name in names if name]
