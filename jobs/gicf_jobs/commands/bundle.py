"""`gicf bundle`."""

from typing import Annotated

import typer

from gicf_jobs.base import console
from gicf_jobs.commands.options import Result, shared_options
from gicf_jobs.config import Settings

app = typer.Typer()


@app.command()
@shared_options()
def bundle(
    settings: Settings,
    as_json: bool,
    output: Annotated[str, typer.Option(metavar="DIR", help="The folder for the files.")],
) -> Result:
    """Write what spark-submit needs, and print the command."""
    from gicf_jobs.base.storage import Location
    from gicf_jobs.spark import bundle as job

    folder = Location.parse(output)
    job.write_bundle(folder)
    command = job.submit_command(folder, settings.spark.master)
    packages = job.spark_packages()
    for need, coordinates in packages.items():
        console.say(f"For {need}, unless the cluster has it, add: --packages {coordinates}")
    console.say(
        f"Every node needs a Python with {folder / job.REQUIREMENTS}. To score with an int8 or CNN model, "
        f"{job.SCORING_REQUIREMENTS} is enough, and has no torch. Put any gicf command after:"
    )
    if not as_json:
        print(command)
    return {"command": command, "packages": packages}
