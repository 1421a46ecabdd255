# From the repository's root, after `gicf bundle --output bundle`:
#     docker build -f conf/cluster/Dockerfile --build-arg SPARK_IMAGE=... -t gicf:0.3.0 .
# SPARK_IMAGE is your Spark image, on Debian or Ubuntu, with Python 3.11 or later and your storage's Hadoop connector.
# For an image without torch, which only scores, add --build-arg REQUIREMENTS=requirements-scoring.txt
ARG SPARK_IMAGE
FROM ${SPARK_IMAGE}
ARG REQUIREMENTS=requirements.txt

USER root
RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv \
    && rm -rf /var/lib/apt/lists/*
COPY bundle/${REQUIREMENTS} /opt/gicf/requirements.txt
RUN python3 -m venv /opt/gicf/environment \
    && /opt/gicf/environment/bin/pip install --no-cache-dir -r /opt/gicf/requirements.txt
COPY bundle/gicf.zip bundle/submit.py conf/cluster/find-gpus.sh /opt/gicf/
USER 185
