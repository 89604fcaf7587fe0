"""Spark with Delta, in local mode on every core. Its cache of logs is cleared before each call."""

import os
import sys
import tempfile
from importlib.metadata import version

from pyspark.sql import SparkSession

from workloads import Job

VERSION = f"Spark {version('pyspark')} with Delta {version('delta-spark')}"
os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
WAREHOUSE = tempfile.TemporaryDirectory()
SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraClassPath": os.environ["UPRIVER_DELTA_JARS"] + "/*",
    "spark.driver.memory": "5g",
    "spark.driver.maxResultSize": "0",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.warehouse.dir": WAREHOUSE.name,
    "spark.sql.session.timeZone": "UTC",
    # The defaults, 200 and 50, are meant for a cluster.
    "spark.sql.shuffle.partitions": str(os.cpu_count()),
    "spark.databricks.delta.snapshotPartitions": str(os.cpu_count()),
}
SPARK = SparkSession.builder.master("local[*]").config(map=SETTINGS).getOrCreate()
SPARK.sparkContext.setLogLevel("ERROR")
# A JVM's first statements take many times as long as later ones, so they are spent on a small table.
SPARK.sql("CREATE TABLE warm USING delta AS SELECT id, id % 8 AS n FROM range(100000)")
SPARK.sql("UPDATE warm SET n = 0 WHERE id < 10")
SPARK.sql("SELECT n, count(*) FROM warm VERSION AS OF 0 GROUP BY n").toArrow()


def prepare(job: Job) -> tuple[Job]:
    SPARK._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
    return (job,)


def finish(job: Job, result: object) -> tuple[object, int]:
    """Its memory is that of a JVM that all the workloads share, so none is reported."""
    return result, 0


def history(job: Job) -> object:
    return SPARK.sql(f"DESCRIBE HISTORY delta.`{job.table}`").select("version", "operation").toArrow()


def read(job: Job) -> object:
    return SPARK.sql(f"SELECT * FROM delta.`{job.table}` VERSION AS OF {job.version}").toArrow()


def query(job: Job) -> object:
    return SPARK.sql(job.text.replace("sales", f"delta.`{job.table}` VERSION AS OF {job.version}")).toArrow()


def update(job: Job) -> None:
    SPARK.sql(f"UPDATE delta.`{job.table}` SET price = price + 1 WHERE {job.text}")


def merge(job: Job) -> None:
    SPARK.sql(job.merge_statement())


def restore(job: Job) -> None:
    SPARK.sql(f"RESTORE TABLE delta.`{job.table}` TO VERSION AS OF {job.version}")
