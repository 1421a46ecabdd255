"""Runs gicf commands and Python expressions from standard input, one JSON line each, on one Spark session."""

import contextlib
import io
import json
import sys

from gicf_core.errors import GicfError
from gicf_jobs.cli import app
from gicf_jobs.spark.session import SparkSettings, start_spark

settings = SparkSettings(**json.loads(sys.argv[1]))
names = {"spark": start_spark(settings)}
for line in sys.stdin:
    order = json.loads(line)
    try:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            if isinstance(order, list):
                app([*order, "--json"], standalone_mode=False)
            else:
                exec(order, names)
        answer = {"result": json.loads(printed.getvalue()) if isinstance(order, list) else names.pop("result", None)}
    except Exception as error:
        answer = {"error": f"{type(error).__name__}: {error}"[:6000], "expected": isinstance(error, GicfError)}
    print(json.dumps(answer, default=str), flush=True)
