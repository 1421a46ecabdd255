"""`python -m gicf_jobs` is the `gicf` command."""

from gicf_jobs.cli import main

main()
