"""Which of a topic's clauses make the best quotes."""

import re
from collections.abc import Mapping

from pyspark.sql import Column
from pyspark.sql import functions as F

STEM_CHARS = 5


def unfitness(text: str, names: Mapping[str, str]) -> Column:
    """Lowest for a whole thought of a readable length that uses the words of its topic's name, from `names`."""
    stems = {
        key: [
            word[:STEM_CHARS] for word in re.findall(r"\w{2,}", name.lower()) if word not in ("and", "my", "to", "the")
        ]
        for key, name in names.items()
    }
    own = F.create_map(*(F.lit(each) for key, words in stems.items() for each in (key, " ".join(words))))[
        F.col("topic")
    ]
    used = F.size(F.filter(F.split(own, " "), lambda stem: F.contains(F.lower(text), stem)))
    awkward = F.expr(f"int(length({text}) not between 35 and 160) + int({text} not rlike r'^\\p{{Lu}}')")
    return awkward - F.least(used, F.lit(2))
