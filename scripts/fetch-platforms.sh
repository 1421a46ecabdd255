#!/usr/bin/env bash
# What tests/platforms runs against, into .platforms/. Needs mvn, micromamba and the project's .venv.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD/.platforms
python=$PWD/.venv/bin/python
uv=$PWD/.venv/bin/uv
mkdir -p "$root"

once() { # NAME COMMAND...: fill $root/NAME, unless an earlier call did
    [ -e "$root/$1.done" ] || { "${@:2}" && touch "$root/$1.done"; }
}

jars() { # NAME GROUP:ARTIFACT:VERSION...
    once "$1" copy_jars "$@"
}

copy_jars() {
    for artifact in "${@:2}"; do
        mvn -q -B dependency:copy -Dartifact="$artifact" -DoutputDirectory="$root/$1" || return
    done
}

environment() { # NAME REQUIREMENT...
    once "$1" install_into "$root/$1" "${@:2}"
}

install_into() {
    "$uv" venv -q --clear --python "$python" "$1" && "$uv" pip install -q --python "$1/bin/python" "${@:2}"
}

jars s3 org.apache.hadoop:hadoop-aws:3.5.0 software.amazon.awssdk:bundle:2.35.4 \
    software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.3.1
jars hadoop org.apache.hadoop:hadoop-client-minicluster:3.5.0 org.junit.jupiter:junit-jupiter-api:5.13.3 \
    org.junit.platform:junit-platform-commons:1.13.3 org.opentest4j:opentest4j:1.3.0 org.mockito:mockito-core:4.11.0 \
    org.bouncycastle:bcprov-jdk18on:1.78.1 org.bouncycastle:bcpkix-jdk18on:1.78.1 org.bouncycastle:bcutil-jdk18on:1.78.1
jars delta io.delta:delta-spark_4.3_2.13:4.5.0 io.delta:delta-storage:4.5.0
jars iceberg-3.5 org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.11.0
once minio micromamba create -q -y -p "$root/minio" -c conda-forge minio-server
once spark-3.5 "$uv" pip install -q --python "$python" --target "$root/spark-3.5" pyspark==3.5.10
environment airflow apache-airflow==3.3.2 apache-airflow-providers-apache-spark==6.3.4
environment mlflow-2 "mlflow==2.22.*" "sqlalchemy<2.1"
