"""The same changes to one table, as upriver, Spark and deltalake are each asked for them.

The table has the columns `id` and `n`, and is partitioned by `p`. A row is a tuple of the three.
"""

import datetime as dt
import decimal
from dataclasses import dataclass

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake


@dataclass(frozen=True)
class Partitions:
    """The type of `p`, and the values that it may take."""

    sql_type: str
    arrow_type: pa.DataType
    values: list


def as_tuples(table):
    return list(zip(*(table[name].to_pylist() for name in ("id", "n", "p")), strict=True))


def among(ids):
    return f"id IN ({', '.join(map(str, ids))})"


class SqlEngine:
    """The changes that upriver and Spark take in the same words. A subclass says how to `run` them."""

    def __init__(self, path, partitions):
        self.path, self.partitions, self.table = path, partitions, f"delta.`{path}`"

    def literal(self, value):
        text = "NULL" if value is None else "'" + str(value).replace("\\", "\\\\").replace("'", "\\'") + "'"
        return f"CAST({text} AS {self.partitions.sql_type})"

    def select(self, rows):
        values = ", ".join(f"({id}L, {n}L, {self.literal(p)})" for id, n, p in rows)
        return f"SELECT * FROM VALUES {values} AS given(id, n, p)"

    def create(self, properties):
        listed = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
        self.run(f"""CREATE TABLE {self.table} (id BIGINT, n BIGINT, p {self.partitions.sql_type})
                     USING DELTA PARTITIONED BY (p) TBLPROPERTIES ({listed})""")

    def append(self, rows):
        self.run(f"INSERT INTO {self.table} {self.select(rows)}")

    def overwrite(self, rows):
        self.run(f"INSERT OVERWRITE {self.table} {self.select(rows)}")

    def delete(self, ids):
        self.run(f"DELETE FROM {self.table} WHERE {among(ids)}")

    def delete_partition(self, value):
        self.run(f"DELETE FROM {self.table} WHERE p <=> {self.literal(value)}")

    def update(self, ids):
        self.run(f"UPDATE {self.table} SET n = n + 1 WHERE {among(ids)}")

    def merge(self, rows):
        self.run(f"""MERGE INTO {self.table} t USING ({self.select(rows)}) s ON t.id = s.id
                     WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""")

    def optimize(self):
        self.run(f"OPTIMIZE {self.table}")

    def restore(self, version):
        self.run(f"RESTORE TABLE {self.table} TO VERSION AS OF {version}")


class UpriverEngine(SqlEngine):
    name = "upriver"

    def __init__(self, path, partitions, upriver):
        super().__init__(path, partitions)
        self.upriver = upriver

    def run(self, statement):
        self.upriver("sql", statement)

    def read(self):
        return as_tuples(self.upriver.arrow("read", self.path))

    def revert(self, version, keyed):
        self.upriver("revert", self.path, version, *(["--key", "id"] if keyed else []))

    def checkpoint(self):
        self.upriver("checkpoint", self.path)

    def vacuum(self):
        self.upriver("vacuum", self.path, "--retain", "0h", "--force")


class SparkEngine(SqlEngine):
    name = "spark"

    def __init__(self, path, partitions, spark):
        super().__init__(path, partitions)
        self.spark = spark

    def run(self, statement):
        self.spark.sql(statement).collect()

    def read(self):
        return as_tuples(self.spark.table(self.table).toArrow())


class DeltalakeEngine:
    name = "deltalake"

    def __init__(self, path, partitions):
        self.path = path
        self.schema = pa.schema({"id": pa.int64(), "n": pa.int64(), "p": partitions.arrow_type})

    def arrow(self, rows):
        # deltalake reads its own empty partition value as "", where the protocol says NULL.
        rows = [(id, n, None if p == "" else p) for id, n, p in rows]
        return pa.table(list(map(list, zip(*rows, strict=True))), self.schema)

    def read(self):
        query = QueryBuilder().register("t", DeltaTable(self.path)).execute("SELECT * FROM t")
        return as_tuples(pa.table(query.read_all()))

    def create(self, properties):
        DeltaTable.create(self.path, self.schema, partition_by=["p"], configuration=properties)

    def append(self, rows):
        write_deltalake(self.path, self.arrow(rows), mode="append")

    def overwrite(self, rows):
        write_deltalake(self.path, self.arrow(rows), mode="overwrite")

    def delete(self, ids):
        DeltaTable(self.path).delete(among(ids))

    def delete_partition(self, value):
        text = value.isoformat() if isinstance(value, dt.date) else str(value).replace("'", "''")
        literal = text if isinstance(value, decimal.Decimal) else f"'{text}'"
        DeltaTable(self.path).delete("p IS NULL" if value is None else f"p = {literal}")

    def update(self, ids):
        DeltaTable(self.path).update({"n": "n + 1"}, predicate=among(ids))

    def merge(self, rows):
        merge = DeltaTable(self.path).merge(self.arrow(rows), "t.id = s.id", "s", "t")
        merge.when_matched_update_all().when_not_matched_insert_all().execute()

    def optimize(self):
        DeltaTable(self.path).optimize.compact()

    def restore(self, version):
        DeltaTable(self.path).restore(version)

    def checkpoint(self):
        DeltaTable(self.path).create_checkpoint()

    def vacuum(self):
        DeltaTable(self.path).vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
