"""Real servers behind a proxy that throttles, hangs up, lies or holds a request back."""

import uuid

import pytest

from interop.command import append, check_contract, ids, rows, run
from interop.proxy import Reply, proxy, refusal

IMPATIENT = ["--storage-option", "max_retries=1"]


@pytest.fixture(params=["minio", "azurite", "gcs"])
def server(request):
    return request.getfixturevalue(request.param)


def new_table(server):
    table = f"{server.root}/{uuid.uuid4().hex}"
    append(table, 0)
    return table


def throttle(request):
    return refusal(503, "SlowDown")


def lose_the_reply(request):
    request.forward()


def cut_the_reply(request):
    reply = request.forward()
    if request.method == "GET":
        reply.headers["content-length"] = len(reply.body)
        reply.body = reply.body[: len(reply.body) // 2]
    return reply


@pytest.mark.parametrize("fault", [throttle, lose_the_reply, cut_the_reply])
def test_the_contract_holds_when_each_request_fails_once(server, fault):
    seen = set()

    def answer(request):
        identity = (request.method, request.path, request.headers["range"], request.headers["x-ms-range"])
        if identity in seen:
            return request.forward()
        seen.add(identity)
        return fault(request)

    with proxy(server, answer) as env:
        check_contract(server.root, "PutReplaces*:*.AFileShorter*:*.Absent*", env)
    assert seen


def test_a_multipart_upload_survives_lost_replies(minio):
    lost = set()

    def answer(request):
        reply = request.forward()
        if "uploadId=" not in request.path or request.path in lost:
            return reply
        lost.add(request.path)

    with proxy(minio, answer) as env:
        check_contract(minio.root, "Uploads*", env)
    assert len(lost) == 4  # Three parts, and the request that joins them.


def test_a_throttled_commit_backs_off_and_lands(server):
    table, refusals = new_table(server), [503, 429, 503]

    def answer(request):
        return refusal(refusals.pop(), "SlowDown") if request.commits(1) and refusals else request.forward()

    with proxy(server, answer) as env:
        append(table, 1, env=env)
    assert not refusals and ids(table) == [0, 1]


def test_endless_throttling_ends_in_an_error(server):
    table = new_table(server)
    with proxy(server, throttle) as env:
        assert "HTTP 503" in run("read", table, *IMPATIENT, env=env, status=1).stderr


@pytest.mark.parametrize("landed", [True, False])
@pytest.mark.parametrize("reply", [None, refusal(500, "InternalError")], ids=["hang-up", "500"])
def test_after_a_lost_reply_the_commit_is_read_back_and_lands_once(server, landed, reply):
    table, steps = new_table(server), []

    def answer(request):
        if request.method == "GET" and f"{1:020}.json" in request.path and steps:
            steps.append("read")
        if not request.commits(1):
            return request.forward()
        steps.append("commit")
        real = request.forward() if landed or len(steps) > 1 else None
        return real if len(steps) > 1 else reply

    with proxy(server, answer) as env:
        append(table, 1, env=env)
    if reply is None and server.root.startswith("az:"):
        # Azure's transport resends on a closed connection by itself. The condition makes that harmless.
        assert "read" in steps or not landed
    else:
        assert steps[:2] == ["commit", "read"] and steps.count("commit") == (1 if landed else 2)
    assert ids(table) == [0, 1] and len(rows("history", table)) == 2


@pytest.mark.parametrize("first_reply", [None, refusal(503, "SlowDown")], ids=["hang-up", "503"])
def test_an_unknown_outcome_is_reported_and_nothing_is_deleted(server, first_reply):
    """The commit is held up on its way, all that follows is refused, and it arrives after we have gone."""
    table, delayed = new_table(server), []

    def answer(request):
        if delayed:
            deletes = request.method == "DELETE" or "delete" in request.path or "comp=batch" in request.path
            return request.forward() if deletes else refusal(403, "ExpiredToken")
        if not request.commits(1):
            return request.forward()
        delayed.append(request)
        return first_reply

    batch = ["--app-id", "loader", "--batch", 1]
    with proxy(server, answer) as env:
        assert "cannot tell whether" in append(table, 1, flags=batch + IMPATIENT, env=env, status=1).stderr
    assert delayed[0].forward().status in (200, 201)
    assert ids(table) == [0, 1]
    append(table, 1, flags=batch)
    assert ids(table) == [0, 1]


def test_a_conflict_exits_3_and_names_the_winner(server):
    table = new_table(server)

    def answer(request):
        if request.commits(1):
            run("sql", f"ALTER TABLE delta.`{table}` ADD COLUMN note STRING", env={"UPRIVER_USER": "rival"})
        return request.forward()

    with proxy(server, answer) as env:
        error = run("sql", f"UPDATE delta.`{table}` SET id = 5", env=env, status=3).stderr
    assert "version 1" in error and "ADD COLUMNS" in error and "rival" in error
    assert ids(table) == [0]


def test_a_store_that_ignores_the_condition_is_read_but_never_written(gcs):
    table = new_table(gcs)

    def answer(request):
        request.path = request.path.replace("ifGenerationMatch=0", "ignored=0")
        return request.forward()

    with proxy(gcs, answer) as env:
        assert "ignores conditional creates" in append(table, 1, env=env, status=1).stderr
        assert ids(table, env=env) == [0]
    assert len(rows("history", table)) == 1


@pytest.mark.parametrize(
    ("status", "complaint"), [(200, "ignores conditional creates"), (501, "store lacks")]
)
def test_an_s3_store_without_if_none_match_is_refused(minio, status, complaint):
    table, written = new_table(minio), []

    def answer(request):
        if request.method != "PUT":
            return request.forward()
        written.append(request.path)
        # The header is signed, so it cannot be stripped: answer as such a store would.
        return Reply(200, {"etag": '"0"'}) if status == 200 else refusal(501, "NotImplemented")

    with proxy(minio, answer) as env:
        assert complaint in append(table, 1, env=env, status=1).stderr
    assert written and all(path.endswith(".tmp") for path in written)


def test_s3_finds_the_region_of_a_bucket(minio):
    table = new_table(minio)

    def answer(request):
        if "/eu-west-3/s3/" in request.headers["authorization"]:
            return request.forward()
        return refusal(301, "PermanentRedirect", **{"x-amz-bucket-region": "eu-west-3"})

    with proxy(minio, answer) as env:
        assert ids(table, env=env) == [0]


def test_a_server_that_repeats_a_secret_is_not_quoted(minio):
    with proxy(minio, lambda request: refusal(403, "AccessDenied", f"bad key {minio.secret}")) as env:
        assert "bad key ***" in run("history", f"{minio.root}/t", env=env, status=1).stderr
