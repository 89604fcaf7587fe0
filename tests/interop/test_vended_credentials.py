"""A mock Unity Catalog that vends credentials which real object stores then check."""

import base64
import hashlib
import hmac
import json
import time
import urllib.request
import uuid
from datetime import UTC, datetime
from urllib.parse import urlencode
from xml.etree import ElementTree

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

from interop.conftest import SECRET
from interop.proxy import proxy, refusal
from unity_mock import READER


def assume_role(minio, actions):
    """Temporary credentials from MinIO's security token service, good for these actions alone."""
    policy = {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": actions, "Resource": "arn:aws:s3:::*"}],
    }
    body = urlencode({"Action": "AssumeRole", "Version": "2011-06-15", "Policy": json.dumps(policy)}).encode()
    host, stamp = f"127.0.0.1:{minio.port}", datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
    scope = f"{stamp[:8]}/us-east-1/sts/aws4_request"
    request = (
        f"POST\n/\n\nhost:{host}\nx-amz-date:{stamp}\n\nhost;x-amz-date\n{hashlib.sha256(body).hexdigest()}"
    )
    key = f"AWS4{SECRET}".encode()
    for part in (
        *scope.split("/"),
        f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}",
    ):
        key = hmac.digest(key, part.encode(), "sha256")
    signature = (
        f"AWS4-HMAC-SHA256 Credential=upriver/{scope}, SignedHeaders=host;x-amz-date, Signature={key.hex()}"
    )
    headers = {"X-Amz-Date": stamp, "Authorization": signature}
    with urllib.request.urlopen(
        urllib.request.Request(f"http://{host}/", body, headers), timeout=30
    ) as reply:
        found = ElementTree.parse(reply)
    names = {
        "access_key_id": "AccessKeyId",
        "secret_access_key": "SecretAccessKey",
        "session_token": "SessionToken",
    }
    return {"aws_temp_credentials": {name: found.findtext(f".//{{*}}{tag}") for name, tag in names.items()}}


def test_travels_diffs_and_restores_on_s3_with_vended_credentials_alone(upriver, unity, minio):
    location = f"{minio.root}/{uuid.uuid4().hex}"
    write_deltalake(location, pa.table({"id": [1, 2]}))
    write_deltalake(location, pa.table({"id": [1]}), mode="overwrite")
    unity.register("orders", location)
    unity.vend = lambda use: assume_role(
        minio, ["s3:GetObject", "s3:ListBucket"] if use == "READ" else ["s3:*"]
    )
    useless = {"AWS_ACCESS_KEY_ID": "nobody", "AWS_SECRET_ACCESS_KEY": "nothing-at-all"}
    reader, owner = unity.env(READER) | useless, unity.env() | useless

    upriver.fails("history", location, env=reader)
    assert upriver.sql("SELECT count(*) FROM main.default.orders VERSION AS OF 0", env=reader) == [(2,)]
    assert upriver.rows("diff", "orders", "--from", 0, env=reader) == [{"id": 2, "_change_type": "delete"}]
    assert "denied" in upriver.fails("restore", "orders", "--to", 0, env=reader)
    upriver("restore", "orders", "--to", 0, env=owner)
    assert DeltaTable(location).to_pyarrow_table().to_pydict() == {"id": [1, 2]}

    upriver.sql(f"CREATE TABLE copy LOCATION '{location}-copy' AS SELECT * FROM orders", env=owner)
    assert "PATH_CREATE_TABLE" in unity.operations
    assert len(upriver.rows("read", "copy", env=reader)) == 2


def test_restores_on_r2_with_the_credentials_vended_for_it(upriver, unity, minio):
    """MinIO stands in for R2, as the endpoint in the environment goes before the location's own."""
    location = f"{minio.root}/{uuid.uuid4().hex}"
    write_deltalake(location, pa.table({"id": [1, 2]}))
    write_deltalake(location, pa.table({"id": [1]}), mode="overwrite")
    unity.register("orders", location.replace("s3://lake", "r2://lake@0123.r2.cloudflarestorage.com"))
    env = unity.env() | {"AWS_ACCESS_KEY_ID": "nobody", "AWS_SECRET_ACCESS_KEY": "nothing-at-all"}
    unity.vend = lambda use: assume_role(minio, ["s3:*"])
    assert "vended no credentials" in upriver.fails("history", "orders", env=env)
    unity.vend = lambda use: {"r2_temp_credentials": assume_role(minio, ["s3:*"])["aws_temp_credentials"]}
    upriver("restore", "orders", "--to", 0, env=env)
    assert DeltaTable(location).to_pyarrow_table().to_pydict() == {"id": [1, 2]}


def test_reads_and_writes_azure_under_a_vended_token(upriver, unity, azurite, azure_sas):
    """Azurite takes tokens only over TLS, so a proxy checks each and signs the request in its place."""
    location = f"{azurite.root}/{uuid.uuid4().hex}"
    upriver.write(location, {"id": [1]})
    unity.register("events", location)
    unity.vend = lambda use: {"azure_aad": {"aad_token": f"token-for-{use}"}}

    def answer(request):
        wanted = "READ" if request.method in ("GET", "HEAD") else "READ_WRITE"
        if request.headers["Authorization"] not in (
            f"Bearer token-for-{wanted}",
            "Bearer token-for-READ_WRITE",
        ):
            return refusal(403, "AuthenticationFailed")
        del request.headers["Authorization"]
        request.path += ("&" if "?" in request.path else "?") + azure_sas
        return request.forward()

    with proxy(azurite, answer) as env:
        statements = "INSERT INTO events VALUES (2); SELECT sum(id) FROM events"
        assert upriver.sql(statements, env=env | unity.env()) == [(3,)]


def test_long_work_outlives_azure_signatures_that_expire(upriver, unity, azurite):
    life = 4

    def vend(use):
        expiry = int(time.time()) + life
        fields = {"sp": "rl" if use == "READ" else "rwdlac", "ss": "b", "srt": "sco", "sv": "2019-12-12"}
        fields["se"] = datetime.fromtimestamp(expiry, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        signed = "upriver\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{sv}\n".format(**fields)
        fields["sig"] = base64.b64encode(hmac.digest(SECRET.encode(), signed.encode(), "sha256"))
        return {
            "azure_user_delegation_sas": {"sas_token": urlencode(fields)},
            "expiration_time": expiry * 1000,
        }

    location = f"{azurite.root}/{uuid.uuid4().hex}"
    upriver.write(location, {"id": [1]})
    unity.register("events", location)
    unity.vend = vend
    env = unity.env() | {"AZURE_STORAGE_ACCOUNT_KEY": base64.b64encode(b"useless").decode()}
    follow = ("changes", "events", "--from", 0, "--to", 1, "--follow", "--format", "jsonl")
    with upriver.start(*follow, env=env) as follower:
        try:
            assert json.loads(follower.stdout.readline())["id"] == 1
            time.sleep(life + 1)
            upriver.write("events", {"id": [2]}, env=env)
            out, err = follower.communicate(timeout=60)
        finally:
            follower.kill()
    assert (follower.returncode, json.loads(out)["id"]) == (0, 2), err

    upriver.write("events", {"id": [3]}, "--mode", "overwrite", env=env)
    time.sleep(1)
    assert len(upriver.rows("vacuum", "events", "--retain", "0h", "--force", env=env)) == 2


def test_reads_and_writes_gcs_under_a_vended_token(upriver, unity, gcs):
    location = f"{gcs.root}/{uuid.uuid4().hex}"
    upriver.write(location, {"id": [1]})
    unity.register("events", location)
    unity.vend = lambda use: {"gcp_oauth_token": {"oauth_token": uuid.uuid4().hex}, "expiration_time": 1}
    assert upriver.sql("INSERT INTO events VALUES (2); SELECT sum(id) FROM events", env=unity.env()) == [(3,)]
    assert set(unity.operations) == {"READ", "READ_WRITE"}
