"""`gicf demo`: the whole pipeline on the bundled sample."""

from importlib import resources

from gicf_core.errors import InputError
from gicf_jobs.base.outputs import Output
from gicf_jobs.base.showing import show_line
from gicf_jobs.base.storage import Location
from gicf_jobs.config import Settings
from gicf_jobs.pipeline import run as pipeline
from gicf_jobs.pipeline.pools import read_rows
from gicf_jobs.tracking.runs import Result

SHOWN_COMPLAINTS = 10


def run(settings: Settings, workdir: str) -> Result:
    sample = Location.parse(workdir) / "sample" / "reviews.jsonl"
    content = (resources.files("gicf_jobs") / "sample" / "reviews.jsonl").read_bytes()
    sample.parent.check_writable()
    if not sample.exists():
        sample.write_bytes(content)
    elif sample.read_bytes() != content:
        raise InputError(f"{sample} is not the demo's sample, and will not be replaced. Choose another --workdir.")
    return pipeline.run(settings, str(sample), workdir, None, "product", True, "demo")


def show_hidden_complaints(workdir: str) -> None:
    scores = Output.read(Location.parse(workdir) / "scores")
    assert scores
    columns = ["score", "label", "rating", "product", "sentence"]
    rows = [row for file in scores.files_in() for rows in read_rows(file, columns) for row in rows]
    hidden = sorted(
        (row for row in rows if row["rating"] >= 4 and row["label"] == "negative"), key=lambda row: row["score"]
    )
    show_line("")
    show_line(f"Complaints inside positive reviews (the strongest of {len(hidden)}):", "bold")
    for row in hidden[:SHOWN_COMPLAINTS]:
        show_line(f"{row['score']:.2f}  {row['rating']:.0f} stars  {row['product']:<13}  {row['sentence']}")
