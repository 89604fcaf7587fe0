"""Other engines and servers, all on loopback. Each starts when a test first asks for it."""

import base64
import hmac
import json
import os
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import ROOT
from interop.browser import browser, page  # noqa: F401  Fixtures.
from interop.unity_api import ADMIN, ANALYST, Unity

# For a process that imports the package. PyPI's pyarrow would load the system's C++ runtime, too old for this
# build. The wheel has its own.
OUR_RUNTIME = {"LD_PRELOAD": str(ROOT / "build/env/lib/libstdc++.so.6")}

BUCKETS = ("lake", "pond")
SECRET = "hush-0123456789abcdef"
AZURE_KEY = base64.b64encode(SECRET.encode()).decode()

# These runs are too short for the optimising compiler to pay for itself. Without it the room for compiled
# code is only 48 MB, and Spark needs 40 for its first few statements.
QUICK_JAVA = ["-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m", "-XX:+UseSerialGC"]
QUICK_JAVA += ["-XX:MetaspaceSize=512m", "-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"]
# On loopback, in UTC, and tuned for tiny tables.
SPARK_SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "2g",
    "spark.driver.extraJavaOptions": " ".join([*QUICK_JAVA, "-Xms2g", "-Duser.timezone=UTC"]),
    "spark.executor.extraJavaOptions": " ".join([*QUICK_JAVA, "-Duser.timezone=UTC"]),
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.broadcast.compress": "false",
    "spark.shuffle.compress": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    # Generated classes are cached by class loader, of which each session would have its own.
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.codegen.cache.maxEntries": "2000",
}


@dataclass(frozen=True)
class Server:
    root: str  # The first bucket, as a URI.
    port: int
    env: dict  # What a client needs. It is in os.environ while the server runs.
    secret: str


@pytest.fixture(scope="session", autouse=True)
def no_cloud_account():
    """Hides the machine's own accounts and proxies, and gives each SDK a reason not to look for any."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().endswith("_PROXY") or name.startswith(("AWS_", "AZURE_", "GOOGLE_", "CLOUD_")):
                patch.delenv(name)
        for name, value in {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "upriver",
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }.items():
            patch.setenv(name, value)
        yield


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, settings, folder, server, prepare):
    """Runs the server. It is ready once `prepare`, which makes requests to it, succeeds."""
    log = folder / "server.log"
    with log.open("w") as output, pytest.MonkeyPatch.context() as patch:
        process = subprocess.Popen(
            command, env=os.environ | settings, cwd=folder, stdout=output, stderr=output
        )
        try:
            deadline = time.monotonic() + 120
            while True:
                try:
                    prepare()
                    break
                except OSError as error:
                    if process.poll() is not None or time.monotonic() > deadline:
                        pytest.fail(f"{command[0]} did not start: {error}\n{log.read_text()}")
                    time.sleep(0.1)
            for name, value in server.env.items():
                patch.setenv(name, value)
            yield server
        finally:
            process.kill()
            process.wait()


def send(method, url, body=None):
    headers = {"Content-Type": "application/json"} if body else {}
    urllib.request.urlopen(urllib.request.Request(url, body, headers, method=method), timeout=30).close()


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("minio"), free_port()
    endpoint = f"http://127.0.0.1:{port}"
    for bucket in BUCKETS:
        (folder / "data" / bucket).mkdir(parents=True)
    settings = {
        "MINIO_ROOT_USER": "upriver",
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    command = ["minio", "server", "--quiet", "--certs-dir", "certs", "--address", f"127.0.0.1:{port}", "data"]
    # Only deltalake needs to be allowed plain HTTP.
    server = Server("s3://lake", port, {"AWS_ENDPOINT_URL": endpoint, "AWS_ALLOW_HTTP": "true"}, SECRET)
    with running(command, settings, folder, server, lambda: send("GET", f"{endpoint}/minio/health/cluster")):
        yield server


@pytest.fixture(scope="session")
def azure_sas():
    """A shared access signature for all of Azurite's account."""
    fields = {"sp": "rwdlac", "ss": "b", "srt": "sco", "se": "2999-01-01T00:00:00Z", "sv": "2019-12-12"}
    signed = "upriver\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{sv}\n".format(**fields)
    signature = base64.b64encode(hmac.digest(SECRET.encode(), signed.encode(), "sha256"))
    return urllib.parse.urlencode(fields | {"sig": signature})


@pytest.fixture(scope="session")
def azurite(tmp_path_factory, azure_sas):
    folder, port = tmp_path_factory.mktemp("azurite"), free_port()
    endpoint = f"http://127.0.0.1:{port}/upriver"
    command = ["azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", str(port), "--silent"]
    command += ["--disableTelemetry", "--skipApiVersionCheck", "--inMemoryPersistence"]
    env = {
        "AZURE_STORAGE_ACCOUNT_NAME": "upriver",
        "AZURE_STORAGE_ACCOUNT_KEY": AZURE_KEY,
        "AZURE_STORAGE_ENDPOINT": endpoint,
    }
    server = Server("az://lake", port, env, AZURE_KEY)

    def prepare():
        for bucket in BUCKETS:
            send("PUT", f"{endpoint}/{bucket}?restype=container&{azure_sas}")

    with running(command, {"AZURITE_ACCOUNTS": f"upriver:{AZURE_KEY}"}, folder, server, prepare):
        yield server


@pytest.fixture(scope="session")
def gcs(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("gcs"), free_port()
    endpoint = f"http://127.0.0.1:{port}"
    command = ["fake-gcs-server", "-scheme", "http", "-host", "127.0.0.1", "-port", str(port)]
    command += ["-backend", "memory", "-external-url", endpoint, "-log-level", "error"]
    # An emulator's address also means that no credentials are looked for.
    server = Server("gs://lake", port, {"STORAGE_EMULATOR_HOST": endpoint}, "")

    def prepare():
        for bucket in BUCKETS:
            send("POST", f"{endpoint}/storage/v1/b", json.dumps({"name": bucket}).encode())

    with running(command, {}, folder, server, prepare):
        yield server


@pytest.fixture(params=["disk", "minio", "azurite", "gcs"])
def place(request, tmp_path, log_cache):
    """An empty folder on each kind of store in turn, whose logs are cached as a user's are."""
    if request.param == "disk":
        return str(tmp_path / "place")
    return f"{request.getfixturevalue(request.param).root}/{uuid.uuid4().hex}"


@pytest.fixture(scope="session")
def unity_server(tmp_path_factory):
    """Unity Catalog, with the catalog `main`. A test names it to upriver by itself."""
    folder, port = tmp_path_factory.mktemp("unity"), free_port()
    (folder / "etc/conf").mkdir(parents=True)
    (folder / "etc/conf/server.properties").write_text(
        "server.env=test\nserver.authorization=enable\n"
        f"server.external-local-roots={tmp_path_factory.getbasetemp()}\n"
        f"storage-root.tables={(folder / 'managed').as_uri()}\n"
    )
    command = ["java", "-Xmx512m", *QUICK_JAVA]
    command += ["-cp", os.environ["UPRIVER_UNITY_JARS"] + "/*", Path(__file__).with_name("Unity.java")]

    def prepare():
        socket.create_connection(("127.0.0.1", port)).close()

    with running([*command, str(port), ADMIN, ANALYST], {}, folder, Server("", port, {}, ""), prepare):
        unity = Unity(port, folder)
        unity.send("POST", "catalogs", {"name": "main"})
        analyst = {"displayName": "analyst", "emails": [{"value": ANALYST, "primary": True}]}
        unity.send("POST", "scim2/Users", analyst, api="1.0/unity-control")
        yield unity


@pytest.fixture(scope="session")
def spark_classes(tmp_path_factory):
    """A folder on Spark's class path."""
    return tmp_path_factory.mktemp("classes")


@pytest.fixture(scope="session")
def spark(tmp_path_factory, spark_classes):
    """Spark with Delta."""
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = SPARK_SETTINGS | {
        "spark.driver.extraClassPath": f"{os.environ['UPRIVER_DELTA_JARS']}/*:{spark_classes}",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",  # VACUUM's, by default 10,000.
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    yield session
    session.stop()
