"""upriver on a Spark 4 cluster. The driver plans from the log, and executors read and write the files.

upriver.spark.register(spark)
spark.read.format("upriver").option("versionAsOf", 41).load("s3://lake/orders")
upriver.spark.diff(spark, "s3://lake/orders", 41, 42, key=["id"])
upriver.spark.revert(spark, "s3://lake/orders", 42, key=["id"])
"""

from ._diff import diff
from ._repair import archive, revert
from ._source import register

__all__ = ["archive", "diff", "register", "revert"]
