"""The file that spark-submit runs: `spark-submit jobs/submit.py run --input ...`."""

from gicf_jobs.cli import main

if __name__ == "__main__":
    main()
