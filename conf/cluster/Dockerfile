# From the repository's root, after `gicf bundle --output bundle`:
#     docker build -f conf/cluster/Dockerfile --build-arg SPARK_IMAGE=... -t gicf .
# SPARK_IMAGE is your Spark image, with Python 3.11 or later and your storage's Hadoop connector.
ARG SPARK_IMAGE
FROM ${SPARK_IMAGE}

USER root
COPY bundle/requirements.txt /opt/gicf/
RUN python3 -m venv /opt/gicf/environment \
    && /opt/gicf/environment/bin/pip install --no-cache-dir -r /opt/gicf/requirements.txt
COPY bundle/gicf.zip bundle/submit.py conf/cluster/find-gpus.sh /opt/gicf/
USER 185
