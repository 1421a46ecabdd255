"""Scoring as a stage of a Spark ML Pipeline."""

from pyspark.ml import Transformer
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.param.shared import HasInputCol
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame

from gicf_core.units import Unit, check_unit
from gicf_jobs.inference.scoring import score_dataframe


class SentimentScorer(Transformer, HasInputCol, DefaultParamsReadable["SentimentScorer"], DefaultParamsWritable):
    """`score_dataframe` as a Transformer. A saved pipeline holds the model's name, not its files."""

    model = Param[str](Params._dummy(), "model", "A model's folder or MLflow URI, or starter.", TypeConverters.toString)
    unit = Param[str](Params._dummy(), "unit", "sentence, clause or review.", TypeConverters.toString)

    def __init__(self, *, model: str = "starter", inputCol: str = "text", unit: Unit = "sentence") -> None:
        super().__init__()
        self._set(model=str(model), inputCol=inputCol, unit=check_unit(unit))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        unit = check_unit(self.getOrDefault(self.unit))
        return score_dataframe(dataset, self.getOrDefault(self.model), self.getInputCol(), unit)
