"""`gicf demo`: the whole pipeline on the bundled sample."""

from importlib import resources

from gicf_core.errors import InputError
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.showing import show_line
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.pipeline import run as pipeline
from gicf_jobs.pipeline.folders import TABLE_FOLDERS
from gicf_jobs.pipeline.opening import RunOptions
from gicf_jobs.pipeline.pools import read_rows
from gicf_jobs.tracking.runs import Result

SHOWN_COMPLAINTS = 10
LOWEST_POSITIVE_RATING = 4
"""On the sample's scale of 1 to 5."""


def run(settings: Settings, workdir: str) -> Result:
    """Copy the bundled reviews into the work folder, and do `gicf run --by product` on them."""
    sample = Location.parse(workdir) / "sample" / "reviews.jsonl"
    content = (resources.files("gicf_jobs") / "sample" / "reviews.jsonl").read_bytes()
    sample.parent.check_writable()
    if not sample.exists():
        sample.write_bytes(content)
    elif sample.read_bytes() != content:
        raise InputError(f"{sample} is not the demo's sample, and will not be replaced. Choose another --workdir.")
    return pipeline.run(settings, RunOptions(str(sample), workdir, by="product"), command="demo")


def show_hidden_complaints(workdir: str) -> None:
    """Print the most negative sentences of the demo's positive reviews, which their ratings alone would not show."""
    scores = Output.read(Location.parse(workdir) / TABLE_FOLDERS["sentence"])
    assert scores
    hidden = []
    for file in scores.files_in():
        for rows in read_rows(file, ["score", "label", "rating", "product", "sentence"]):
            hidden += [row for row in rows if row["rating"] >= LOWEST_POSITIVE_RATING and row["label"] == "negative"]
    hidden.sort(key=lambda row: row["score"])
    show_line("")
    show_line(f"Complaints inside positive reviews (the strongest of {len(hidden)}):", "bold")
    for row in hidden[:SHOWN_COMPLAINTS]:
        show_line(f"{row['score']:.2f}  {row['rating']:.0f} stars  {row['product']:<13}  {row['sentence']}")
