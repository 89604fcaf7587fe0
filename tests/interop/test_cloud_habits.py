"""Where the real clouds differ from MinIO and Azurite, a proxy answers as they are known to."""

import calendar
import json
import re
import time
import uuid
from email.utils import formatdate
from urllib.parse import quote, unquote, urlencode, urlsplit

import pytest
from deltalake import DeltaTable

from interop.command import append, check_contract, ids, rows, run
from interop.proxy import Reply, Request, listening, proxy, refusal
from interop.signing import forward_as_owner, signed_put

OVERWRITE = ("--mode", "overwrite")


def new_table(root, **options):
    """It has two files to vacuum."""
    table = f"{root}/{uuid.uuid4().hex}"
    for id in range(3):
        append(table, id, flags=OVERWRITE, **options)
    return table


def vacuum(table, **options):
    time.sleep(1.1)  # File times are in whole seconds.
    return run("vacuum", table, "--retain", "0 hours", "--force", **options)


def readable(table, **options):
    return [row["version"] for row in rows("retention", table, **options) if row["readable"]]


def test_s3_express(minio):
    bucket, seen = "fast--use1-az4--x-s3", set()
    signed_put(minio, f"/{bucket}")

    def answer(request):
        if request.path.endswith("?session"):
            grant = "<AccessKeyId>id</AccessKeyId><SecretAccessKey>key</SecretAccessKey>"
            grant += "<SessionToken>t</SessionToken><Expiration>2200-01-01T00:00:00Z</Expiration>"
            return Reply(
                200,
                {},
                f"<CreateSessionResult><Credentials>{grant}</Credentials></CreateSessionResult>".encode(),
            )
        if request.headers["content-md5"] or re.search("start-after|versions", request.path):
            return refusal(501, "NotImplemented")
        if request.headers["x-amz-checksum-crc32"]:
            seen.add("part" if "partNumber" in request.path else request.method)
        reply = forward_as_owner(request)
        if "list-type" in request.path:
            entries = re.findall(b"<Contents>.*?</Contents>", reply.body)
            reply.body = re.sub(b"<Contents>.*?</Contents>", lambda _: entries.pop(), reply.body)
        return reply

    with proxy(minio, answer) as env:
        table = new_table(f"s3://{bucket}", env=env)
        run("checkpoint", table, env=env)
        run("restore", table, "--to", 1, env=env)
        vacuum(table, env=env)
        assert ids(table, env=env) == [1] and not {0, 2} & set(readable(table, env=env))
        check_contract(f"s3://{bucket}", "Uploads*", env)
    assert seen == {"PUT", "part", "POST"}


def test_a_batch_of_s3_deletes_bears_only_an_md5(minio):
    table, batches = new_table(minio.root), []

    def answer(request):
        if request.path.endswith("?delete"):
            batches.append([name.lower() for name in request.headers if re.search("(?i)checksum|md5", name)])
        return request.forward()

    with proxy(minio, answer) as env:
        vacuum(table, env=env)
    assert batches == [["content-md5"]] and min(readable(table)) == 2


ONELAKE = Reply(
    400, {"content-type": "application/json"}, b'{"error":{"code":"BadRequest","message":"no id"}}'
)


@pytest.mark.parametrize(
    ("server", "reply"),
    [
        ("azurite", ONELAKE),
        ("azurite", refusal(403, "AuthenticationFailed")),
        ("minio", refusal(501, "NotImplemented")),
    ],
    ids=["onelake", "signature for a folder", "s3"],
)
def test_a_store_that_refuses_batches_is_vacuumed_file_by_file(server, reply, request):
    server = request.getfixturevalue(server)
    table, deleted = new_table(server.root), []

    def answer(request):
        if request.method == "DELETE" and request.path.endswith(".parquet"):
            deleted.append(request.path)
        return reply if request.method == "POST" else request.forward()

    with proxy(server, answer) as env:
        vacuum(table, env=env)
    assert len(deleted) == 2 and min(readable(table)) == 2


@pytest.mark.parametrize("deletes_folders", [True, False])
def test_a_database_is_dropped_where_folders_outlive_their_files(azurite, azure_sas, deletes_folders):
    warehouse, folders = uuid.uuid4().hex, set()

    def blobs(prefix):
        path = f"/upriver/lake?restype=container&comp=list&prefix={quote(prefix)}&{azure_sas}"
        return re.findall(
            "<Name>(.*?)</Name>", Request("GET", path, {}, b"", azurite.port).forward().body.decode()
        )

    def answer(request):
        key = unquote(urlsplit(request.path).path).removeprefix("/upriver/lake/")
        if request.method == "POST":
            return ONELAKE  # So that each delete is seen here.
        if request.method == "DELETE" and blobs(f"{key}/"):
            return refusal(409, "DirectoryIsNotEmpty")
        if request.method == "DELETE" and key in folders and not deletes_folders:
            return refusal(400, "OperationNotSupportedOnDirectory")
        while request.method == "PUT" and (key := key.rpartition("/")[0]):
            folders.add(key)
            headers = {"x-ms-blob-type": "BlockBlob", "x-ms-meta-hdi_isfolder": "true"}
            Request("PUT", f"/upriver/lake/{quote(key)}?{azure_sas}", headers, b"", azurite.port).forward()
        return request.forward()

    with proxy(azurite, answer) as env:
        env["UPRIVER_WAREHOUSE"] = f"az://lake/{warehouse}"
        create = "CREATE TABLE d.t PARTITIONED BY (part) AS SELECT 1 AS id, 2 AS part"
        run("sql", f"CREATE DATABASE d; {create}", env=env)
        assert f"{warehouse}/d.db/t/part=2" in blobs(warehouse)
        run("sql", "DROP TABLE d.t PURGE", env=env)
        assert bool(blobs(f"{warehouse}/d.db/")) != deletes_folders
        run("sql", "DROP DATABASE d", env=env)
        assert [list(row.values()) for row in rows("sql", "SHOW DATABASES", env=env)] == [["default"]]

        run("sql", f"CREATE DATABASE d; {create}; DROP TABLE d.t; DROP DATABASE d", env=env)
        run("sql", "CREATE DATABASE d; UNDROP TABLE d.t", env=env)
        assert ids("d.t", env=env) == [1]


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (409, "PathAlreadyExists"),
        (409, "BlobImmutableDueToPolicy"),
        (412, "LeaseIdMissing"),
        (403, "UnauthorizedBlobOverwrite"),
    ],
)
def test_a_race_on_azure_is_lost_under_any_code_and_only_to_a_commit_that_exists(azurite, status, code):
    table, has_rival = f"{azurite.root}/{uuid.uuid4().hex}", False
    append(table, 0)

    def answer(request):
        if not request.commits(1):
            return request.forward()
        if has_rival:
            append(table, 1)
        return refusal(status, code)

    with proxy(azurite, answer) as env:
        assert "cannot create" in append(table, 2, env=env, status=1).stderr
        has_rival = True
        append(table, 2, env=env)
    assert ids(table) == [0, 1, 2]


def test_azures_firewall_is_told_from_a_missing_role(azurite):
    for code in ("AuthorizationFailure", "AuthorizationPermissionMismatch"):
        with proxy(azurite, lambda request, code=code: refusal(403, code)) as env:
            error = run("history", "abfss://lake@upriver.dfs.core.windows.net/t", env=env, status=1).stderr
        assert ("private endpoint" in error) == (code == "AuthorizationFailure")


@pytest.mark.parametrize("code", ["ThrottlingException", "KMS.ThrottlingException"])
def test_throttling_by_kms_is_waited_out(minio, code):
    table, seen = f"{minio.root}/{uuid.uuid4().hex}", set()

    def answer(request):
        if request.method == "HEAD" or (request.method, request.path) in seen:
            return request.forward()
        seen.add((request.method, request.path))
        return refusal(400, code)

    with proxy(minio, answer) as env:
        append(table, 1, env=env)
        seen.clear()
        assert ids(table, env=env) == [1]


def test_a_clock_that_is_off_is_corrected(minio):
    table = new_table(minio.root)

    def answer(request):
        now = time.time() + 3600
        signed = calendar.timegm(time.strptime(request.headers["x-amz-date"], "%Y%m%dT%H%M%SZ"))
        reply = forward_as_owner(request) if abs(now - signed) < 900 else refusal(403, "RequestTimeTooSkewed")
        reply.headers["date"] = formatdate(now, usegmt=True)
        return reply

    with proxy(minio, answer) as env:
        append(table, 3, env=env)
        assert ids(table, env=env) == [2, 3]


@pytest.mark.parametrize("region", ["", "eu-west-3"])
def test_silence_without_a_region_points_to_aws_region_at_once(region):
    with listening(lambda request: None) as port:
        env = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_REGION": region}
        error = run("history", "s3://lake/t", "--storage-option", "max_retries=1", env=env, status=1).stderr
    hinted = [line.split(":")[0] for line in error.splitlines() if "set AWS_REGION" in line]
    assert hinted == ([] if region else ["warning", "hint"])


def test_other_spellings_name_the_same_table(minio, azurite):
    name = uuid.uuid4().hex
    append(f"s3://lake//{name}//t", 1)
    append(f"s3n://lake/{name}///t//", 2)
    assert ids(f"s3a://lake/{name}//t") == [1, 2]
    assert DeltaTable(f"s3://lake/{name}/t").version() == 1

    append(f"wasbs://lake@upriver.blob.core.windows.net/{name}", 1)
    assert ids(f"az://lake/{name}", "--storage-option", "use_fabric_endpoint=false") == [1]


def test_the_manuals_permissions_for_s3_are_enough(minio):
    def allowed(*actions):
        policy = {
            "Effect": "Allow",
            "Action": [f"s3:{action}" for action in actions],
            "Resource": "arn:aws:s3:::*",
        }
        form = {"Action": "AssumeRole", "Version": "2011-06-15"}
        form["Policy"] = json.dumps({"Version": "2012-10-17", "Statement": [policy]})
        headers = {"content-type": "application/x-www-form-urlencoded"}
        grant = forward_as_owner(Request("POST", "/", headers, urlencode(form).encode(), minio.port), "sts")
        tags = {
            "ACCESS_KEY_ID": "AccessKeyId",
            "SECRET_ACCESS_KEY": "SecretAccessKey",
            "SESSION_TOKEN": "SessionToken",
        }
        return {
            f"AWS_{name}": re.search(f"<{tag}>(.*?)<", grant.body.decode())[1] for name, tag in tags.items()
        }

    table, read = new_table(minio.root), ("ListBucket", "GetObject")
    reader, writer = allowed(*read), allowed(*read, "PutObject")
    assert ids(table, "--at", 0, env=reader) == [0]
    for command in (["retention"], ["verify", "--deep"], ["restore", "--to", 0, "--dry-run"]):
        run(command[0], table, *command[1:], env=reader)
    run("restore", table, "--to", 0, env=reader, status=1)

    run("revert", table, 2, env=writer)
    run("restore", table, "--to", 0, env=writer)
    run("vacuum", table, "--retain", "0 hours", "--force", "--dry-run", env=reader)
    vacuum(table, env=allowed(*read, "PutObject", "DeleteObject"))
    assert ids(table) == [0] and not {1, 2} & set(readable(table))
