"""Names in AWS Glue, as moto serves it, with the tables in MinIO."""

import json
import sys
import uuid
from contextlib import contextmanager

import boto3
import pyarrow as pa
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from deltalake import DeltaTable, write_deltalake

from interop.conftest import SECRET, Server, free_port, running, send
from interop.proxy import Reply, proxy

# One worker runs them all, so that the server starts once.
pytestmark = pytest.mark.xdist_group("glue")

ACCOUNT = "111122223333"
SPARK = {"spark.sql.sources.provider": "delta"}


@pytest.fixture(scope="module")
def moto(tmp_path_factory):
    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    server = Server("", port, {"AWS_ENDPOINT_URL_GLUE": endpoint, "UPRIVER_CATALOG": "glue://"}, SECRET)
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]

    def prepare():
        send("POST", f"{endpoint}/moto-api/reset")

    with running(command, {}, tmp_path_factory.mktemp("moto"), server, prepare):
        yield server


@pytest.fixture
def glue(moto):
    """AWS's own client, on a catalog that has only the database sales, which has no location."""
    endpoint = moto.env["AWS_ENDPOINT_URL_GLUE"]
    send("POST", f"{endpoint}/moto-api/reset")
    client = boto3.client("glue", endpoint_url=endpoint, region_name="us-east-1")
    client.create_database(DatabaseInput={"Name": "sales"})
    return client


@pytest.fixture
def orders(minio):
    """A table whose version 1 lost a row."""
    location = f"{minio.root}/{uuid.uuid4().hex}"
    write_deltalake(location, pa.table({"id": [1, 2]}))
    write_deltalake(location, pa.table({"id": [1]}), mode="overwrite")
    return location


def register(glue, name, location, parameters, path=None, kind="EXTERNAL_TABLE", database="sales", **storage):
    storage |= {"Location": location, "SerdeInfo": {"Parameters": {"path": path} if path else {}}}
    table = {"Name": name, "TableType": kind, "Parameters": parameters, "StorageDescriptor": storage}
    glue.create_table(DatabaseName=database, TableInput=table)


def ids(location):
    return sorted(DeltaTable(location).to_pyarrow_table()["id"].to_pylist())


def fault(kind, status=400, message="as ordered"):
    return Reply(status, {}, json.dumps({"__type": kind, "Message": message}).encode())


@contextmanager
def scripted(moto, operation, *replies):
    """Answers that operation with these replies, and then truly. Yields the environment and its requests."""
    left, requests = list(replies), []

    def answer(request):
        if request.headers["x-amz-target"] != f"AWSGlue.{operation}":
            return request.forward()
        requests.append(request)
        return left.pop(0) if left else request.forward()

    with proxy(moto, answer) as env:
        yield env, requests


def test_finds_tables_as_spark_athena_and_crawlers_register_them(upriver, glue, orders):
    register(glue, "spark", "s3://lake/sales.db/spark-__PLACEHOLDER__", SPARK, orders.replace("s3:", "s3a:"))
    register(glue, "athena", orders + "/", {"table_type": "DELTA", "EXTERNAL": "TRUE"})
    register(
        glue, "crawled", orders + "/", SPARK | {"classification": "delta", "table_type": "delta"}, orders
    )
    register(glue, "by-hand", orders, {"classification": "delta"})
    symlinks = "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat"
    manifests = orders + "/_symlink_format_manifest/"
    register(glue, "manifests", manifests, {"classification": "parquet"}, InputFormat=symlinks)
    names = ["athena", "by-hand", "crawled", "manifests", "spark"]

    assert [row[1] for row in upriver.sql("SHOW TABLES IN sales")] == names
    union = " UNION ALL ".join(f"SELECT count(*) FROM sales.`{name}` VERSION AS OF 0" for name in names)
    assert upriver.sql(union) == [(2,)] * len(names)
    assert "symlink manifests" in upriver("history", "sales.manifests").stderr
    assert upriver.rows("diff", "AwsDataCatalog.Sales.Athena", "--from", 0) == [
        {"id": 2, "_change_type": "delete"}
    ]
    upriver("revert", "sales.spark", 1)
    write_deltalake(orders, pa.table({"id": [3]}), mode="append")
    assert ids(orders) == [1, 2, 3]
    assert upriver.sql("SELECT sum(id) FROM sales.crawled") == [(6,)]


def test_says_what_a_name_is_instead(upriver, glue):
    register(glue, "recent", "", {"presto_view": "true"}, kind="VIRTUAL_VIEW")
    register(glue, "ice", "s3://lake/ice", {"table_type": "ICEBERG", "classification": "delta"})
    register(glue, "plain", "s3://lake/plain", {"classification": "parquet"})
    register(glue, "lost", "s3://lake/lost-__PLACEHOLDER__", SPARK)
    for name, words in (
        ("sales.recent", "is a view"),
        ("sales.ice", "its format is iceberg"),
        ("sales.plain", "its format is parquet"),
        ("sales.lost", "does not say where"),
        ("sales.plan", "did you mean plain?"),
        ("nope.t", "there is no table spark_catalog.nope.t in the Glue catalog in us-east-1"),
        ("main.sales.plain", "there is no catalog main"),
    ):
        assert words in upriver.fails("history", name)


def test_registers_an_external_table_for_spark_and_athena_and_leaves_its_files(upriver, glue, orders):
    upriver.sql(f"CREATE TABLE sales.orders LOCATION '{orders}'")
    table = glue.get_table(DatabaseName="sales", Name="orders")["Table"]
    storage = table["StorageDescriptor"]
    assert table["TableType"] == "EXTERNAL_TABLE"
    assert table["Parameters"].items() >= (SPARK | {"EXTERNAL": "TRUE"}).items()
    assert storage["Location"] == storage["SerdeInfo"]["Parameters"]["path"] == orders
    assert storage["Columns"] == [{"Name": "col", "Type": "array<string>"}]

    assert "has no location" in upriver.fails("sql", "CREATE TABLE sales.t (id INT)")
    assert "ASCII letters" in upriver.fails("sql", f"CREATE TABLE sales.`a-b` LOCATION '{orders}'")
    assert "does not rename" in upriver.fails("sql", "ALTER TABLE sales.orders RENAME TO sales.t")
    assert "holds 1 table" in upriver.fails("sql", "DROP DATABASE sales")
    assert "read-only" in upriver.fails("sql", "DROP TABLE sales.orders", "--read-only")
    upriver.sql("DROP TABLE sales.orders PURGE; DROP DATABASE sales")
    assert glue.get_databases()["DatabaseList"] == []
    assert ids(orders) == [1]


def test_keeps_undrops_and_purges_a_managed_table(upriver, glue, minio):
    folder = f"{minio.root}/{uuid.uuid4().hex}"
    glue.create_database(DatabaseInput={"Name": "emr", "LocationUri": "hdfs://127.0.0.1/warehouse"})
    upriver.sql(f"CREATE DATABASE ours LOCATION '{folder}'; CREATE TABLE ours.t AS SELECT 1 AS id")
    assert upriver.sql("SHOW DATABASES") == [("emr",), ("ours",), ("sales",)]
    assert glue.get_table(DatabaseName="ours", Name="t")["Table"]["TableType"] == "MANAGED_TABLE"

    upriver.sql("DROP TABLE ours.t")
    assert glue.get_tables(DatabaseName="ours")["TableList"] == []
    [dropped] = upriver.rows("sql", "SHOW TABLES DROPPED IN ours")
    upriver.sql(f"UNDROP TABLE WITH ID '{dropped['tableId']}'; INSERT INTO ours.t VALUES (2)")
    assert ids(folder + "/t") == [1, 2]

    upriver.sql("DROP DATABASE ours CASCADE")
    upriver.sql(f"CREATE DATABASE ours LOCATION '{folder}'; UNDROP TABLE ours.t")
    assert upriver.sql("SELECT sum(id) FROM ours.t") == [(3,)]
    upriver.sql("DROP TABLE ours.t; PURGE TABLE ours.t")
    assert not DeltaTable.is_deltatable(folder + "/t")


def test_deletes_no_table_unasked(upriver, moto, glue, orders):
    register(glue, "homeless", orders, SPARK, orders, kind="MANAGED_TABLE")
    assert "no location in which to keep it" in upriver.fails("sql", "DROP TABLE sales.homeless")
    with scripted(moto, "DeleteTable", fault("AccessDeniedException")) as (env, _):
        assert "Lake Formation" in upriver.fails("sql", "DROP TABLE sales.homeless PURGE", env=env)
    register(glue, "marked", orders, SPARK | {"EXTERNAL": "TRUE"}, kind="MANAGED_TABLE")
    register(glue, "hives", orders, SPARK | {"external.table.purge": "TRUE"})
    upriver.sql("DROP TABLE sales.marked PURGE; DROP TABLE sales.hives PURGE")
    assert ids(orders) == [1]
    upriver.sql("DROP TABLE sales.homeless PURGE")
    assert not DeltaTable.is_deltatable(orders)


def test_follows_a_resource_link_and_drops_nothing_behind_one(upriver, moto, glue, orders):
    ireland = boto3.client("glue", endpoint_url=moto.env["AWS_ENDPOINT_URL_GLUE"], region_name="eu-west-1")
    ireland.create_database(DatabaseInput={"Name": "theirs"})
    register(ireland, "orders", orders, SPARK, kind="MANAGED_TABLE", database="theirs")
    target = {"CatalogId": ACCOUNT, "DatabaseName": "theirs"}
    link = {"Name": "link", "TargetTable": target | {"Name": "orders", "Region": "eu-west-1"}}
    glue.create_table(DatabaseName="sales", TableInput=link)
    with scripted(moto, "GetTable") as (env, requests):
        assert upriver.rows("read", "sales.link", env=env) == [{"id": 1}]
    assert json.loads(requests[-1].body) == target | {"Name": "orders"}
    upriver.sql("DROP TABLE sales.link PURGE")

    # Glue shows the target's tables in a linked database, which moto does not.
    glue.create_database(DatabaseInput={"Name": "linked", "TargetDatabase": target})
    register(glue, "orders", orders, SPARK, kind="MANAGED_TABLE", database="linked")
    assert "resource link" in upriver.fails("sql", "DROP DATABASE linked CASCADE PURGE")
    assert ids(orders) == [1]


def test_signs_as_botocore_does_with_options_alone(upriver, moto, glue):
    key = Credentials("other-key", "other-secret", "session-0123456789")
    quoted = fault("InvalidSignatureException", message=f"No match for {key.token}\nx-amz-date:now")
    with scripted(moto, "GetTable", quoted) as (env, _), scripted(moto, "GetTables") as (listed, requests):
        settings = {
            "aws_access_key_id": key.access_key,
            "aws_secret_access_key": key.secret_key,
            "aws_session_token": key.token,
            "aws_region": "eu-west-1",
        }
        flags = ["--catalog", f"glue://{ACCOUNT}"]
        flags += [word for pair in settings.items() for word in ("--storage-option", "=".join(pair))]
        message = upriver.fails("history", "sales.t", *flags, env=env)
        assert "denied the credentials" in message and key.token not in message
        flags += ["--storage-option", "aws_endpoint_url_glue=" + listed["AWS_ENDPOINT_URL_GLUE"]]
        message = upriver.fails("sql", "SHOW TABLES IN `é`", *flags)
    assert f"the Glue catalog of {ACCOUNT} in eu-west-1" in message

    [sent] = requests
    assert json.loads(sent.body)["CatalogId"] == ACCOUNT
    fields = dict(field.strip(",").split("=") for field in sent.headers["authorization"].split()[1:])
    headers = {name: sent.headers[name] for name in fields["SignedHeaders"].split(";")}
    assert headers["x-amz-security-token"] == key.token and {"host", "x-amz-target"} <= set(headers)
    again = AWSRequest("POST", listed["AWS_ENDPOINT_URL_GLUE"] + sent.path, headers, sent.body)
    again.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(key, "glue", "eu-west-1")
    assert fields["Credential"] == signer.scope(again)
    assert fields["Signature"] == signer.signature(
        signer.string_to_sign(again, signer.canonical_request(again)), again
    )


def test_lists_every_page_and_repeats_only_what_is_safe(upriver, moto, glue):
    def page(*names, **more):
        return Reply(
            200, {}, json.dumps({"DatabaseList": [{"Name": name} for name in names]} | more).encode()
        )

    pages = [
        page("b", NextToken="1"),
        fault("com.amazon#ThrottlingException"),
        page(NextToken="2"),
        page("a"),
    ]
    with scripted(moto, "GetDatabases", fault("InternalServiceException", 500), *pages) as (env, requests):
        assert upriver.sql("SHOW DATABASES", env=env) == [("a",), ("b",)]
    assert [json.loads(request.body).get("NextToken") for request in requests] == [None, None, "1", "1", "2"]
    with scripted(moto, "GetDatabases", page(NextToken="1"), page(NextToken="1")) as (env, _):
        assert "same page" in upriver.fails("sql", "SHOW DATABASES", env=env)
    replies = fault("ThrottlingException"), fault("InternalServiceException", 500)
    with scripted(moto, "CreateDatabase", *replies) as (env, requests):
        assert "try again later" in upriver.fails("sql", "CREATE DATABASE d", env=env)
    assert len(requests) == 2


def test_names_what_is_wrong_with_the_settings_but_needs_none_for_a_path(
    upriver, moto, glue, minio, tmp_path
):
    no_region = {"AWS_REGION": ""}
    for env, words in (
        (no_region, "no region is set"),
        ({"AWS_REGION": "us east/1"}, "is not an AWS region"),
        ({"AWS_SKIP_SIGNATURE": "true"}, "no AWS credentials"),
        ({"UPRIVER_CATALOG": "glue://eu-west-1"}, "12 digits"),
        ({"AWS_ENDPOINT_URL_GLUE": ""}, "did not answer as Glue does"),  # MinIO's AWS_ENDPOINT_URL is next.
    ):
        assert words in upriver.fails("history", "sales.t", env=env)
    upriver.write(tmp_path / "t", {"id": [1]}, env=no_region)
    config = tmp_path / "config"
    config.write_text(
        "[profile lake]\nregion = us-east-1\naws_access_key_id = a\naws_secret_access_key = b\n"
    )
    by_profile = no_region | {"AWS_CONFIG_FILE": str(config), "AWS_PROFILE": "lake"}
    assert upriver.sql("SHOW DATABASES", env=by_profile) == [("sales",)]
