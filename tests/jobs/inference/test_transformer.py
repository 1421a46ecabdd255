import pytest
from pyspark.ml import Pipeline, PipelineModel

from gicf_core import SentimentModel
from gicf_jobs import SentimentScorer


def test_a_saved_pipeline_scores_as_the_model_does(spark, paper_model, tmp_path):
    text = "Great screen but the battery is useless."
    reviews = spark.createDataFrame([(7, text)], "id int, body string")
    stage = SentimentScorer(model=paper_model, inputCol="body", unit="clause")
    Pipeline(stages=[stage]).fit(reviews).save(str(tmp_path / "pipeline"))

    rows = PipelineModel.load(str(tmp_path / "pipeline")).transform(reviews).collect()

    expected = SentimentModel.load(paper_model).score_reviews([text], "clause")
    assert [(row.id, row.clause) for row in rows] == [(7, clause) for clause in expected["clause"].to_pylist()]
    assert [row.score for row in rows] == pytest.approx(expected["score"].to_pylist())
