"""Names in a real Hive metastore, which Spark uses too."""

import getpass
import os
import socket
from pathlib import Path
from types import SimpleNamespace

import pyspark
import pytest

from harness import Upriver
from interop.conftest import QUICK_JAVA, free_port, running

# One worker runs them all, so that the server starts once.
pytestmark = pytest.mark.xdist_group("hive")


@pytest.fixture(scope="module")
def metastore(tmp_path_factory):
    folder, plain, kerberos = tmp_path_factory.mktemp("metastore"), free_port(), free_port()
    security = "org.apache.hadoop.hive.ql.security.authorization"
    settings = {
        "hive.metastore.warehouse.dir": folder / "warehouse",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.pre.event.listeners": f"{security}.AuthorizationPreEventListener",
        "hive.security.metastore.authorization.manager": f"{security}.StorageBasedAuthorizationProvider",
        "datanucleus.connectionPoolingType": "DBCP",  # pyspark leaves out the default one.
        "datanucleus.schema.autoCreateAll": "true",
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
    }
    command = ["java", "-Xmx512m", *QUICK_JAVA]
    command += [f"-D{name}={value}" for name, value in settings.items()]
    command += ["-cp", f"{Path(pyspark.__file__).parent}/jars/*", Path(__file__).with_name("Metastore.java")]
    server = SimpleNamespace(
        env={"UPRIVER_CATALOG": f"thrift://127.0.0.1:{plain}"}, kerberos=f"thrift://127.0.0.1:{kerberos}"
    )

    def prepare():
        socket.create_connection(("127.0.0.1", plain)).close()

    with running([*command, str(plain), str(kerberos)], {}, folder, server, prepare):
        yield server


@pytest.fixture(scope="module")
def spark_sql(spark, metastore):
    """Runs a statement in a second session of the same Spark, whose catalog is the metastore."""
    options = {
        "spark.sql.catalogImplementation": "hive",
        "hive.metastore.uris": os.environ["UPRIVER_CATALOG"],
    }
    session = spark._jvm.org.apache.spark.sql.classic.SparkSession(spark._jsc.sc(), options)
    return lambda text: sorted(row.mkString("|") for row in session.sql(text).collectAsList())


class AsOwner(Upriver):
    """The metastore holds the user's name against the permissions of the folders."""

    def environment(self, **changes):
        return super().environment(**{"UPRIVER_USER": getpass.getuser()} | changes)


@pytest.fixture
def upriver(tmp_path):
    return AsOwner(tmp_path)


def test_travels_diffs_and_restores_tables_that_spark_registered(upriver, spark_sql, tmp_path):
    spark_sql(f"CREATE DATABASE sales_db LOCATION '{tmp_path}/sales_db'")
    spark_sql(
        f"CREATE TABLE sales_db.sales USING DELTA LOCATION '{tmp_path}/the sales' AS SELECT * FROM range(3)"
    )
    spark_sql("DELETE FROM sales_db.sales WHERE id = 1")
    spark_sql("CREATE TABLE sales_db.managed (id INT) USING DELTA")
    spark_sql("CREATE TABLE sales_db.plain (id INT) USING PARQUET")
    spark_sql("CREATE VIEW sales_db.recent AS SELECT 1 AS id")

    assert upriver.sql("SELECT count(*) FROM sales_db.sales VERSION AS OF 0") == [(3,)]
    assert upriver.rows("diff", "sales_db.sales", "--from", 0) == [{"id": 1, "_change_type": "delete"}]
    upriver("restore", "sales_db.sales", "--to", 0)
    assert spark_sql("SELECT * FROM sales_db.sales") == ["0", "1", "2"]

    assert upriver.rows("detail", "sales_db.managed")[0]["location"].endswith("/sales_db/managed")
    assert ("sales_db",) in upriver.sql("SHOW DATABASES")
    assert [row[1] for row in upriver.sql("SHOW TABLES IN sales_db")] == [
        "managed",
        "plain",
        "recent",
        "sales",
    ]
    assert "is a view" in upriver.fails("history", "sales_db.recent")
    assert "not a Delta table: its format is parquet" in upriver.fails("history", "sales_db.plain")
    assert "there is no table" in upriver.fails("history", "nope.sales")
    assert "nope" in upriver.fails("sql", "SHOW TABLES IN nope")

    upriver.sql("DROP TABLE sales_db.sales; DROP TABLE sales_db.managed")
    assert len(upriver.rows("history", tmp_path / "the sales")) == 3
    assert not (tmp_path / "sales_db/managed").exists()


def test_spark_finds_what_upriver_registers(upriver, spark_sql, tmp_path):
    path = tmp_path / "by path 100%"
    upriver.write(path, {"id": [1], "day": ["mon"]}, "--partition-by", "day")
    upriver.sql(f"CREATE DATABASE ours; CREATE TABLE ours.outside USING DELTA LOCATION '{path}'")
    upriver.write("ours.inside", {"id": [2]})
    spark_sql("INSERT INTO ours.outside VALUES (3, 'tue')")
    assert spark_sql("SELECT id FROM ours.outside UNION ALL SELECT id FROM ours.inside") == ["1", "2", "3"]
    assert upriver.sql("SELECT sum(id) FROM ours.outside") == [(4,)]
    assert "ASCII letters" in upriver.fails("sql", "CREATE TABLE ours.`a-b` (id INT)")

    assert "denied" in upriver.fails("history", "ours.outside", env={"UPRIVER_USER": "nobody"})
    assert "denied" in upriver.fails("sql", "DROP TABLE ours.inside", env={"UPRIVER_USER": "nobody"})
    assert upriver.rows("read", "ours.inside") == [{"id": 2}]
    spark_sql("DROP TABLE ours.outside")
    assert len(upriver.rows("read", path)) == 2
    upriver.sql("DROP DATABASE ours CASCADE")
    assert "ours" not in spark_sql("SHOW DATABASES")

    assert "CREATE DATABASE" in upriver.fails("sql", "UNDROP TABLE ours.inside")
    upriver.sql("CREATE DATABASE ours; UNDROP TABLE ours.inside")
    spark_sql("INSERT INTO ours.inside VALUES (4)")
    assert upriver.sql("SELECT sum(id) FROM ours.inside") == [(6,)]
    upriver.sql("DROP DATABASE ours CASCADE PURGE")


def test_drops_a_table_that_hive_4_made_external_as_a_managed_one(upriver, spark, metastore, tmp_path):
    upriver.sql(
        f"CREATE DATABASE four LOCATION '{tmp_path}/four'; CREATE TABLE four.inside AS SELECT 1 AS id"
    )
    upriver.sql(f"CREATE TABLE four.outside LOCATION '{tmp_path}/outside' AS SELECT 2 AS id")
    upriver.sql("CREATE TABLE four.spared AS SELECT 3 AS id")
    hive = spark._jvm.org.apache.hadoop.hive
    settings = hive.conf.HiveConf()
    settings.set("hive.metastore.uris", metastore.env["UPRIVER_CATALOG"])
    client = hive.metastore.HiveMetaStoreClient(settings)
    for name, purge in (("inside", "TRUE"), ("outside", "TRUE"), ("spared", "false")):
        table = client.getTable("four", name)
        table.setTableType("EXTERNAL_TABLE")
        table.putToParameters("EXTERNAL", "TRUE")
        table.putToParameters("TRANSLATED_TO_EXTERNAL", "TRUE")
        table.putToParameters("external.table.purge", purge)
        client.alter_table("four", name, table)
    client.close()

    upriver.sql("DROP TABLE four.inside")
    assert not (tmp_path / "four/inside").exists()
    assert upriver.sql("UNDROP TABLE four.inside; SELECT id FROM four.inside") == [(1,)]
    upriver.sql("DROP DATABASE four CASCADE PURGE")
    assert upriver.rows("read", tmp_path / "outside") == [{"id": 2}]
    assert upriver.rows("read", tmp_path / "four/spared") == [{"id": 3}]


def test_tries_each_address_and_names_kerberos(upriver, metastore):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        both = f"thrift://127.0.0.1:{deaf.getsockname()[1]},{metastore.env['UPRIVER_CATALOG']}"
        assert ("default",) in upriver.sql("SHOW DATABASES", "--catalog", both)
    assert "requires Kerberos" in upriver.fails("history", "sales_db.sales", "--catalog", metastore.kerberos)
