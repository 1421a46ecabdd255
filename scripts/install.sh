#!/bin/sh
# Install gicf and its development tools into the virtual environment $1, at the versions of requirements.lock.
set -eu
bin=$1/bin

"$bin/python" -m pip install --quiet --constraint requirements.lock uv

install() {
    "$bin/uv" pip install --quiet --python "$bin/python" --constraint requirements.lock "$@"
}

# On Linux, the usual build of torch brings gigabytes of CUDA libraries. The CPU build is on PyTorch's own index,
# which not every network reaches. The second install keeps it, or else takes the usual build.
if ! command -v nvidia-smi >/dev/null; then
    UV_HTTP_RETRIES=0 install --torch-backend cpu torch 2>/dev/null ||
        echo "The CPU build of torch cannot be had here, so the larger CUDA build is installed." >&2
fi
install --editable ".[dev]"
