"""How each entity figure ranks the IMDb films and the Yelp restaurants. Fills docs/entities.md and its picture."""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path
from typing import Any

import pandas as pd
from harness import DOCS, Cells, fill_page, gicf_here, table

CORPORA = {
    "imdb": ("IMDb films", "movie_id", ["De Niro", "acting"], ["--alias", "De Niro=DeNiro"]),
    "yelp": ("Yelp restaurants", "business_id", ["food", "service"], []),
}
FIGURES = ("refit_score", "mention_score")


def measure(corpus: str, model: Path, data: Path, output: Path) -> dict[str, Any]:
    _, by, names, aliases = CORPORA[corpus]
    entities = [part for name in names for part in ("--entity", name)]
    result = gicf_here(
        "entities", "--model", model, "--input", data, "--by", by, *entities, *aliases, "--output", output
    )
    if corpus == "imdb":
        shutil.copy(result["figures"][names[0]], DOCS / "images" / "entities.png")

    ratings = pd.read_parquet(data, columns=[by, "rating"]).groupby(by)["rating"].mean()
    scored = pd.read_parquet(output).dropna(subset=list(FIGURES))
    first, second = (scored[scored["entity"] == name].set_index("context") for name in names)

    def ranks(pairs: list[tuple[pd.Series, pd.Series]]) -> list[object]:
        shared = pairs[0][0].index.intersection(pairs[0][1].index)
        return [f"{len(shared):,}", *(f"{one.corr(other, method='spearman'):.2f}" for one, other in pairs)]

    return {
        "with_rating": {
            name: ranks([(rows[figure], ratings) for figure in FIGURES])
            for name, rows in zip(names, (first, second), strict=True)
        },
        "with_each_other": ranks([(first[figure], second[figure]) for figure in FIGURES]),
        "seconds": result["metrics"]["seconds.total"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds imdb/ and yelp/")
    parser.add_argument("--work", type=Path, required=True, help="where results are kept between attempts")
    for corpus in CORPORA:
        parser.add_argument(f"--{corpus}-model", type=Path, help="leave out to skip this corpus")
    given = parser.parse_args()

    cells, rows = Cells(given.work), []
    for corpus, (title, _, names, _) in CORPORA.items():
        if model := getattr(given, f"{corpus}_model"):
            places = (corpus, model, given.data / corpus, cells.folder / corpus)
            found = cells.get(f"entities-{corpus}", lambda places=places: measure(*places))
            rows += [[title, f"{name} with mean rating", *figures] for name, figures in found["with_rating"].items()]
            rows.append([title, " with ".join(names), *found["with_each_other"]])
    heading = ["Contexts", "Rank correlation of", "Count", *(f"`{figure}`" for figure in FIGURES)]
    fill_page(DOCS / "entities.md", {"correlations": table(heading, rows)})


if __name__ == "__main__":
    main()
