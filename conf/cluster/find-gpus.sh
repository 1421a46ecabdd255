#!/bin/sh
# Spark's GPU discovery script: prints {"name": "gpu", "addresses": ["0", "1"]}.
set -eu
indices=$(nvidia-smi --query-gpu=index --format=csv,noheader)
printf '{"name": "gpu", "addresses": [%s]}\n' "$(echo "$indices" | sed 's/.*/"&"/' | paste -sd, -)"
