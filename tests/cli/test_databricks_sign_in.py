"""Signing in to a mock Databricks workspace, from options, variables and profiles."""

import json
import os
import time

import pytest

from unity_mock import CLIENT_ID, CLIENT_SECRET, OWNER, READER, serving_unity

PRINCIPAL = f"client_id = {CLIENT_ID}\nclient_secret = {CLIENT_SECRET}\n"


@pytest.fixture(autouse=True)
def profiles(tmp_path, monkeypatch):
    """~/.databrickscfg, in a home that has no other login."""
    for name in list(os.environ):
        if name.startswith(("DATABRICKS_", "UPRIVER_CATALOG")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path / ".databrickscfg"


@pytest.fixture
def other():
    """A second workspace."""
    with serving_unity() as server:
        yield server


def principal(unity, secret=CLIENT_SECRET):
    return {
        "DATABRICKS_HOST": unity.url,
        "DATABRICKS_CLIENT_ID": CLIENT_ID,
        "DATABRICKS_CLIENT_SECRET": secret,
    }


def options(**values):
    return [word for name, value in values.items() for word in ("--storage-option", f"{name}={value}")]


def signs_in(upriver, catalog, *args, env=None):
    assert upriver.sql("SHOW CATALOGS", "--catalog", catalog, *args, env=env) == [("main",)]


def refused(upriver, catalog, *args, env=None):
    message = upriver.fails("sql", "SHOW CATALOGS", "--catalog", catalog, *args, env=env)
    assert "0123456789" not in message and "issued-" not in message
    return message


def test_a_service_principal_signs_in_once_for_a_restore_and_not_for_a_path(upriver, unity):
    path, env = upriver.folder / "t", principal(unity) | {"UPRIVER_CATALOG": "databricks://"}
    upriver.write(path, {"id": [1]}, env=env)
    upriver.write(path, {"id": [2]}, env=env)
    assert unity.authorizations == []
    unity.register("orders", str(path))
    upriver("restore", "orders", "--to", 0, env=env)
    assert unity.sign_ins == [{"grant_type": "client_credentials", "scope": "all-apis"}]
    assert upriver.rows("read", path) == [{"id": 1}]


def test_options_alone_sign_in_and_go_before_the_environment(upriver, unity, other):
    env = principal(other) | {"UPRIVER_CATALOG_TOKEN": "stale"}
    robot = options(databricks_client_id=CLIENT_ID, DATABRICKS_CLIENT_SECRET=CLIENT_SECRET)
    signs_in(upriver, unity.url, *robot, env=env)
    signs_in(upriver, "databricks://", *robot, *options(databricks_host=unity.url), env=env)
    signs_in(upriver, unity.url, *options(catalog_token=READER), env=env)
    assert "no host in the storage options" in refused(upriver, "databricks://", *robot, env=env)
    assert other.authorizations == []


def test_renews_a_token_before_it_expires(upriver, unity):
    path = upriver.folder / "t"
    upriver.write(path, {"id": [1]})
    unity.register("events", str(path))
    unity.vend = lambda use: {"expiration_time": 1}  # So the catalog is asked again each second.
    unity.token_life = 2
    follow = ("changes", "events", "--from", 0, "--to", 1, "--follow", "--format", "jsonl")
    with upriver.start(*follow, "--catalog", unity.url, env=principal(unity)) as follower:
        try:
            assert json.loads(follower.stdout.readline())["id"] == 1
            for token in unity.issued:
                unity.issued[token] += 3600  # Only its stated life can now be the reason for another.
            time.sleep(1.5)
            upriver.write(path, {"id": [2]})
            out, err = follower.communicate(timeout=60)
        finally:
            follower.kill()
    assert (follower.returncode, json.loads(out)["id"]) == (0, 2), err
    assert len(set(unity.authorizations) & {f"Bearer {token}" for token in unity.issued}) >= 2


def test_replaces_a_refused_token_once(upriver, unity):
    unity.canned = [
        (200, json.dumps({"access_token": "revoked", "token_type": "Bearer", "expires_in": "3600"}))
    ]
    signs_in(upriver, unity.url, env=principal(unity))
    unity.sign_ins, unity.token_life = [], -1
    message = refused(upriver, unity.url, env=principal(unity))
    assert "denied the token" in message and "DATABRICKS_ variables" in message
    assert len(unity.sign_ins) == 2


def test_says_why_signing_in_failed(upriver, unity, other):
    message = refused(upriver, unity.url, env=principal(unity, "wrong-0123456789"))
    assert "as the service principal robot" in message and "Unknown client" in message
    for reply in (
        (307, "", ("Location", other.url + "/oidc/v1/token")),
        (200, "<html>Log in</html>"),
        (200, json.dumps({"access_token": "a\r\nInjected: header"})),
    ):
        unity.canned = [reply]
        assert "workspace's own address" in refused(upriver, unity.url, env=principal(unity))
    assert other.authorizations == []
    unity.canned = [(429, "")]
    signs_in(upriver, unity.url, env=principal(unity))


def test_chooses_a_profile_by_name_by_default_or_by_host(upriver, unity, other, profiles):
    profiles.write_text(
        f"[DEFAULT]\nhost = {unity.url}\ntoken = {READER}\n"
        f"[Prod EU]\nhost = {unity.url}\ntoken = {OWNER}\n"
        f"[robot]\nhost = {other.url}\n{PRINCIPAL}scopes = unity-catalog, sql\ngroup_id = 7\n"
    )
    for catalog, args, env, token in (
        ("databricks://", [], {}, READER),
        (unity.url, [], {}, READER),
        (unity.url, [], {"DATABRICKS_CONFIG_PROFILE": "robot"}, None),
        ("databricks://Prod EU", [], principal(other), OWNER),
        ("databricks://", [], {"DATABRICKS_CONFIG_PROFILE": "Prod EU"}, OWNER),
        (unity.url, [], {"DATABRICKS_CONFIG_PROFILE": "Prod EU"}, OWNER),
        (unity.url, options(databricks_config_profile="Prod EU"), {"UPRIVER_CATALOG_TOKEN": READER}, OWNER),
        (unity.url, [], {"UPRIVER_CATALOG_TOKEN": OWNER}, OWNER),
        (unity.url, [], {"DATABRICKS_HOST": unity.url + "/", "DATABRICKS_TOKEN": OWNER}, OWNER),
    ):
        if token:
            signs_in(upriver, catalog, *args, env=env)
        else:
            assert "several profiles" in refused(upriver, catalog, *args, env=env)
        assert unity.authorizations[-1] == (f"Bearer {token}" if token else ""), (catalog, args, env)
    assert other.authorizations == []

    signs_in(upriver, other.url)
    assert other.sign_ins == [
        {"grant_type": "client_credentials", "scope": "unity-catalog sql", "assume_group": "7"}
    ]
    moved = profiles.with_name("elsewhere")
    moved.write_text(profiles.read_text() + "[__settings__]\ndefault_profile = robot\n")
    signs_in(upriver, "databricks://", env={"DATABRICKS_CONFIG_FILE": "~/elsewhere"})
    signs_in(upriver, "databricks://", *options(databricks_config_file=moved))
    assert len(other.sign_ins) == 3
    assert "with one of DEFAULT, Prod EU, robot" in refused(upriver, "databricks://prod")


def test_sends_no_secret_to_another_host(upriver, unity, other, profiles):
    profiles.write_text(f"[DEFAULT]\nhost = {other.url}\ntoken = {OWNER}\n[bare]\nhost = {other.url}\n")
    by_options = options(databricks_host=other.url, databricks_token=OWNER)
    https = unity.url.replace("http", "https")
    for args, env, words in (
        ([], {}, "without a token"),
        ([], {"DATABRICKS_CONFIG_PROFILE": "DEFAULT"}, "without a token"),
        ([], principal(other), f"are for {other.url} alone"),
        ([], {"DATABRICKS_HOST": https, "DATABRICKS_TOKEN": OWNER}, f"are for {https} alone"),
        (
            [],
            {"DATABRICKS_HOST": unity.url.removeprefix("http://"), "DATABRICKS_TOKEN": OWNER},
            f"for {https}",
        ),
        (options(databricks_host="127.0.0.1:443", databricks_token=OWNER), {}, "for https://127.0.0.1, not"),
        ([], {"DATABRICKS_TOKEN": OWNER}, "no host in the DATABRICKS_ variables"),
        ([], {"DATABRICKS_HOST": unity.url}, "without a token"),
        (by_options, {}, f"are for {other.url}, not for"),
        (options(databricks_config_profile="DEFAULT"), {}, f"are for {other.url}, not for"),
    ):
        assert words in refused(upriver, unity.url, *args, env=env), (args, env)
    assert "no host" in refused(upriver, "databricks://", env={"DATABRICKS_TOKEN": READER})
    profiles.write_text(f"[DEFAULT]\ntoken = {OWNER}\n[bare]\nhost = {unity.url}\n")
    assert "cannot sign in" in refused(upriver, "databricks://bare", env={"UPRIVER_CATALOG_TOKEN": OWNER})
    assert "no host" in refused(upriver, unity.url, *options(databricks_config_profile="DEFAULT"))
    assert set(unity.authorizations) == {""} and other.authorizations == []


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff[p]\r\nhost = URL\r\ntoken = TOKEN\r\n",
        "; Ours\r[p]\rhost = URL\rtoken = TOKEN\r",
        "; The default\n[DEFAULT]\n\n[p] # ours\n  Host: URL/?o=123#job\n\ttoken=TOKEN ; until May",
        "[p]\nhost = \"URL/browse\"\ntoken = 'TOKEN'\ncluster_id =\n",
        f"[p]\nhost = URL\ntoken = stale\n{PRINCIPAL}auth_type = oauth-m2m\n",
    ],
    ids=["windows", "old-mac", "comments", "quotes", "auth_type"],
)
def test_reads_profiles_as_people_save_them(upriver, unity, profiles, text):
    profiles.write_bytes(text.replace("URL", unity.url).replace("TOKEN", OWNER).encode())
    signs_in(upriver, "databricks://p")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[p]\nhost = URL\n[q\ntoken = TOKEN\n", "line 3"),
        ("[p]\nhost = URL\nTOKEN\n", "line 3"),
        ("[p]\nhost = URL\n[p]\ntoken = TOKEN\n", "repeats the name"),
        ("[p]\nhost = URL\ntoken = TOKEN\nhost = URL\n", "repeats a key"),
        ("[\0p\0]\0", "in UTF-8"),
        ("[p]\nhost = URL\ntoken = Bearer TOKEN\n", "without 'Bearer'"),
        (f"[p]\nhost = URL\ntoken = TOKEN\n{PRINCIPAL}", "both a token and a service principal"),
        ("[p]\nhost = URL\ntoken = TOKEN\nauth_type = azure-cli\n", "auth_type is azure-cli"),
        ("[p]\nhost = URL\ntoken = TOKEN\ngroup_id = 7\n", "cannot act as a group"),
        ("[p]\nhost = URL\nclient_id = robot\n", "with its client_secret"),
    ],
    ids=range(10),
)
def test_names_the_fault_of_a_profile_but_needs_none_for_a_path(upriver, unity, profiles, text, words):
    profiles.write_text(text.replace("URL", unity.url).replace("TOKEN", OWNER))
    assert words in refused(upriver, "databricks://p")
    assert words in refused(upriver, unity.url)
    assert upriver.sql("SELECT 1", "--catalog", unity.url) == [(1,)]
    assert unity.authorizations == [""]


def test_asks_the_databricks_command_for_a_persons_token(upriver, unity, other, profiles, tmp_path):
    name = "Bo's $HOME"
    profiles.write_text(f"[{name}]\nhost = {unity.url}\nauth_type = databricks-cli\n")
    env = principal(other) | {"PATH": str(tmp_path)}
    assert "databricks auth login" in refused(upriver, f"databricks://{name}", env=env)
    command = tmp_path / "databricks"
    command.write_text(
        '#!/bin/sh\nprintf "%s\\n" "$@" "$DATABRICKS_CONFIG_FILE" "$DATABRICKS_HOST" >called\n'
        f"echo '{json.dumps({'access_token': OWNER, 'token_type': 'Bearer'})}'\n"
    )
    command.chmod(0o755)
    signs_in(upriver, f"databricks://{name}", env=env)
    assert (tmp_path / "called").read_text().splitlines() == [
        "auth",
        "token",
        "--profile",
        name,
        str(profiles),
        "",
    ]
