"""An Airflow DAG that rescores each day's arrivals. Needs apache-airflow-providers-apache-spark."""

from datetime import UTC, datetime, timedelta

from airflow import DAG
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator

# Airflow variables, each with an example as its default.
BUNDLE = "{{ var.value.get('gicf_bundle', '/opt/gicf/bundle') }}"
PROPERTIES = "{{ var.value.get('gicf_properties', '/opt/gicf/yarn.conf') }}"
OPTIONS = {
    # A version, not an alias: arrivals refuse a changed model.
    "--model": "{{ var.value.get('gicf_model', 'models:/reviews/3') }}",
    # Yesterday's folder. In an object store, a day on which nothing arrived has none, and the task succeeds.
    "--input": "{{ var.value.get('gicf_arrivals', 's3://reviews/arrivals') }}/{{ macros.ds_add(ds, -1) }}/",
    "--output": "{{ var.value.get('gicf_table', 's3://warehouse/sentences') }}",
    "--mode": "arrivals",
    # With this, days may be retried and backfilled in any order.
    "--updated-col": "updated_at",
}

with DAG("gicf_rescore", schedule="30 2 * * *", start_date=datetime(2026, 1, 1, tzinfo=UTC), max_active_runs=1):
    SparkSubmitOperator(
        task_id="rescore",
        application=f"{BUNDLE}/submit.py",
        py_files=f"{BUNDLE}/gicf.zip",
        properties_file=PROPERTIES,
        application_args=["rescore", *(part for option in OPTIONS.items() for part in option)],
        # A retry reuses what the failed attempt had scored.
        retries=2,
        retry_delay=timedelta(minutes=10),
    )
