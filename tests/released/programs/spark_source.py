"""Uses every name and option of `upriver.spark` in release 0.1.0, and checks what each gives."""

import upriver
import upriver.spark


def tuples(frame):
    return sorted(map(tuple, frame.collect()))


def main(spark, folder, catalog):
    upriver.spark.register(spark=spark)
    path = str(folder / "t")
    common = {"timezone": "UTC", "clock": "file", "warehouse": str(folder), "storage.max_retries": 1}

    def save(query, mode, **options):
        spark.sql(query).write.format("upriver").mode(mode).options(**common, **options).save(path)

    def load(**options):
        return spark.read.format("upriver").options(**options).load(path)

    first = {"partitionBy": "p", "userMetadata": "First", "txnAppId": "job", "txnVersion": 1}
    save("SELECT 1 AS id, 'a' AS p", "append", **first, **{"delta.checkpointInterval": 5})
    save("SELECT 2 AS id, 'a' AS p, 5 AS n", "append", mergeSchema=True)
    table = upriver.Table(path)
    times = [table.at(version).timestamp.isoformat() for version in (0, 1)]
    assert table.history().to_pylist()[-1]["userMetadata"] == "First"

    assert tuples(load(versionAsOf=1, where="id = 2", columns="id, n", **common)) == [(2, 5)]
    assert load(timestampAsOf=times[0], catalog=catalog).columns == ["id", "p"]
    for ends in (
        {"startingVersion": 1, "endingTimestamp": times[1]},
        {"startingTimestamp": times[1], "endingVersion": 1},
    ):
        changes = load(readChangeFeed=True, **ends)
        assert changes.columns == ["id", "p", "n", "_change_type", "_commit_version", "_commit_timestamp"]
        assert tuples(changes.select("id", "_change_type")) == [(2, "insert")]

    seen = []
    stream = spark.readStream.format("upriver").options(startingVersion=1, skipChangeCommits=True).load(path)
    stream = stream.writeStream.foreachBatch(lambda batch, _: seen.extend(tuples(batch)))
    stream.trigger(once=True).start(checkpointLocation=str(folder / "checkpoint")).awaitTermination()
    assert seen == [(2, "a", 5)]

    named = upriver.spark.diff(spark=spark, table=path, from_ref=0, to_ref=1, key=["id"], timezone="UTC")
    assert (
        named.columns
        == upriver.spark.diff(spark, path, 0, 1, "id").columns
        == ["id", "p", "n", "_change_type"]
    )
    assert tuples(named) == [(2, "a", 5, "insert")]

    save("SELECT 'new' AS other", "overwrite", overwriteSchema=True)
    assert table.read().to_pylist() == [{"other": "new"}]
