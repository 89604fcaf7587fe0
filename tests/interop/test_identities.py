"""Who upriver is to AWS and Azure. The token services, and the stores that note the caller, are mocks."""

import json
import re
import ssl
import subprocess
import time
from dataclasses import dataclass, field
from hashlib import sha1
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

from interop.command import run
from interop.proxy import Reply, listening, refusal

LATER = "2200-01-01T00:00:00Z"
KEYS = "[base]\naws_access_key_id = BASE\naws_secret_access_key = base-secret\n"
ROLE = "role_arn = arn:aws:iam::123456789012:role/"


def json_reply(**fields):
    return Reply(200, {"content-type": "application/json"}, json.dumps(fields).encode())


def signer_of(request):
    found = re.search(r"Credential=([^/]*)/", request.headers["authorization"] or "")
    return found and found[1]


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """A server's context, and the file that a client must trust."""
    folder = tmp_path_factory.mktemp("tls")
    names = "subjectAltName=IP:127.0.0.1,DNS:portal.sso.localhost,DNS:oidc.localhost"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-subj", "/CN=loopback", "-addext", names, "-keyout", "key.pem", "-out", "certificate.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "certificate.pem", folder / "key.pem")
    return context, str(folder / "certificate.pem")


@dataclass
class Aws:
    """STS, a container's own role and S3 in one. A role's key is its name."""

    home: Path
    port: int = 0
    assumed: list = field(default_factory=list)
    signers: list = field(default_factory=list)
    lifetime: int = 3600
    s3_replies: list = field(default_factory=list)

    def __call__(self, request):
        if request.path == "/container":
            return json_reply(AccessKeyId="MACHINE", SecretAccessKey="secret", Token="t", Expiration=LATER)
        if request.method != "POST":
            self.signers.append(signer_of(request))
            return self.s3_replies.pop()() if self.s3_replies else refusal(403, "AccessDenied")
        form = dict(parse_qsl(request.body.decode()))
        self.assumed.append(form | {"caller": signer_of(request)})
        role, action = form["RoleArn"].split("/")[-1], form["Action"]
        if role == "FORBIDDEN":
            error = "<Error><Code>AccessDenied</Code><Message>not trusted</Message></Error>"
            return Reply(403, {}, f"<ErrorResponse>{error}</ErrorResponse>".encode())
        expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + self.lifetime))
        grant = f"<AccessKeyId>{role}</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>"
        grant += f"<SessionToken>t</SessionToken><Expiration>{expiry}</Expiration>"
        result = f"<{action}Result><Credentials>{grant}</Credentials></{action}Result>"
        return Reply(200, {}, f"<{action}Response>{result}</{action}Response>".encode())

    def read(self, config, **env):
        """The error of a read under this ~/.aws/config."""
        (self.home / ".aws").mkdir(exist_ok=True)
        (self.home / ".aws/config").write_text(config)
        (self.home / ".aws/credentials").write_text(KEYS)
        env = {
            "HOME": str(self.home),
            "AWS_CONFIG_FILE": str(self.home / ".aws/config"),
            "AWS_SHARED_CREDENTIALS_FILE": str(self.home / ".aws/credentials"),
            "AWS_ACCESS_KEY_ID": "",
            "AWS_SECRET_ACCESS_KEY": "",
            "AWS_PROFILE": "work",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"http://127.0.0.1:{self.port}/container",
        } | env
        return run("history", "s3://lake/t", env=env, status=1).stderr


@pytest.fixture
def aws(tmp_path):
    mock = Aws(tmp_path)
    with listening(mock) as mock.port:
        yield mock


ENVIRONMENT = {"AWS_ACCESS_KEY_ID": "ENVIRONMENT", "AWS_SECRET_ACCESS_KEY": "environment-secret"}
PROCESS = json.dumps({"Version": 1, "AccessKeyId": "PROCESS", "SecretAccessKey": "secret"})
# The config, the environment, who asks for each role in turn, and who then calls S3.
PROFILES = {
    "role": (f"[profile work]\n{ROLE}A\nsource_profile = base", {}, ["BASE"], "A"),
    "default's role": (f"[default]\n{ROLE}A\nsource_profile = base", {"AWS_PROFILE": ""}, ["BASE"], "A"),
    "two roles": (
        f"[profile work]\n{ROLE}B\nsource_profile = hop\n[profile hop]\n{ROLE}A\nsource_profile = base",
        {},
        ["BASE", "A"],
        "B",
    ),
    "its own source": (
        f"[profile base]\n{ROLE}A\nsource_profile = base",
        {"AWS_PROFILE": "base"},
        ["BASE"],
        "A",
    ),
    "container's": (f"[profile work]\n{ROLE}A\ncredential_source = EcsContainer", {}, ["MACHINE"], "A"),
    "environment's": (
        f"[profile work]\n{ROLE}A\ncredential_source = Environment",
        ENVIRONMENT,
        ["ENVIRONMENT"],
        "A",
    ),
    "keys": ("", {"AWS_PROFILE": "base"}, [], "BASE"),
    "process": (f"[profile work]\ncredential_process = echo '{PROCESS}'", {}, [], "PROCESS"),
    "keys in the environment": (
        f"[profile work]\n{ROLE}A\nsource_profile = base",
        ENVIRONMENT,
        [],
        "ENVIRONMENT",
    ),
    "no profile": ("[default]\nregion = us-east-1", {"AWS_PROFILE": ""}, [], "MACHINE"),
}


@pytest.mark.parametrize("case", PROFILES)
def test_the_profile_decides_who_signs(aws, case):
    config, env, callers, signer = PROFILES[case]
    aws.read(config, **env)
    assert [form["caller"] for form in aws.assumed] == callers
    assert set(aws.signers) == {signer}


def test_a_role_is_assumed_as_the_profile_says(aws):
    (aws.home / "token").write_text("a-web-token\n")
    aws.read(
        f"[profile work]\n{ROLE}B\nsource_profile = web\nexternal_id = x1\nrole_session_name = night\n"
        f"duration_seconds = 900\n[profile web]\n{ROLE}A\nweb_identity_token_file = {aws.home}/token"
    )
    web, role = aws.assumed
    assert (web["WebIdentityToken"], web["caller"]) == ("a-web-token", None)
    assert [role[key] for key in ("ExternalId", "RoleSessionName", "DurationSeconds")] == [
        "x1",
        "night",
        "900",
    ]
    assert set(aws.signers) == {"B"}


def test_a_role_is_assumed_again_before_it_expires(aws):
    def stall():
        time.sleep(aws.lifetime / 2)
        return refusal(503, "SlowDown")

    aws.lifetime, aws.s3_replies = 4, [stall]
    aws.read(PROFILES["role"][0])
    assert len(aws.assumed) >= 2


BROKEN = {
    "it is in neither": "",
    "it has no key": "[profile work]\nregion = us-east-1",
    "not trusted": f"[profile work]\n{ROLE}FORBIDDEN\nsource_profile = base",
    "who is to assume": f"[profile work]\n{ROLE}A",
    "'gone': it is in neither": f"[profile work]\n{ROLE}A\nsource_profile = gone",
    "leads back to it": f"[profile work]\n{ROLE}A\nsource_profile = work",
    "MFA code": f"[profile work]\n{ROLE}A\nsource_profile = base\nmfa_serial = 1",
    "credential_process gave no": "[profile work]\ncredential_process = false",
    "Environment gave no": f"[profile work]\n{ROLE}A\ncredential_source = Environment",
    "aws sso login": "[profile work]\nsso_start_url = https://localhost\nsso_region = localhost:1/",
}


@pytest.mark.parametrize("complaint", BROKEN)
def test_a_profile_that_gives_nothing_is_an_error_and_never_the_machines_role(aws, complaint):
    error = aws.read(BROKEN[complaint])
    assert "cannot sign in with the AWS profile" in error and complaint in error
    assert not aws.signers


@pytest.mark.parametrize("is_due", [False, True], ids=["fresh token", "expired token"])
def test_single_sign_on_trusts_the_given_authorities(aws, tls, is_due):
    def answer(request):
        if request.method == "POST":
            return json_reply(accessToken="renewed", expiresIn=3600, refreshToken="next")
        key = request.headers["x-amz-sso_bearer_token"].upper()
        grant = {"accessKeyId": key, "secretAccessKey": "secret", "sessionToken": "t"}
        return json_reply(roleCredentials=grant | {"expiration": 4 * 10**12})

    with listening(answer, tls=tls[0]) as port:
        # The SDK puts the region into the host's name, and curl takes every *.localhost for loopback.
        region = f"localhost:{port}/"
        cache = aws.home / ".aws/sso/cache" / f"{sha1(b'firm').hexdigest()}.json"
        cache.parent.mkdir(parents=True)
        token = {"accessToken": "cached", "expiresAt": "2020-01-01T00:00:00Z" if is_due else LATER}
        client = {"refreshToken": "r", "clientId": "c", "clientSecret": "s", "region": region}
        cache.write_text(json.dumps(token | client | {"registrationExpiresAt": LATER}))
        config = "[profile work]\nsso_session = firm\nsso_account_id = 1\nsso_role_name = reader\n"
        config += f"[sso-session firm]\nsso_region = {region}\nsso_start_url = https://localhost\n"
        aws.read(config, AWS_CA_BUNDLE=tls[1])
    assert set(aws.signers) == {"RENEWED" if is_due else "CACHED"}


@pytest.mark.parametrize(
    ("allowed", "client", "identity"),
    [
        ("ManagedIdentityCredential", "chosen", "chosen"),
        ("", "chosen", "chosen"),
        ("ManagedIdentityCredential", "", "system"),
    ],
)
def test_azure_client_id_chooses_a_managed_identity(tls, allowed, client, identity):
    bearers = set()

    def answer(request):
        if not request.path.startswith("/identity"):
            bearers.add(request.headers["authorization"])
            return refusal(403, "AuthorizationPermissionMismatch")
        asked = dict(parse_qsl(urlsplit(request.path).query))
        return json_reply(access_token=asked.get("client_id", "system"), expires_in=3600)

    with listening(answer, tls=tls[0]) as port:
        env = {
            # With these two, the SDK asks App Service's endpoint, and never the machine's metadata address.
            "IDENTITY_ENDPOINT": f"https://127.0.0.1:{port}/identity",
            "IDENTITY_HEADER": "header",
            "AZURE_TOKEN_CREDENTIALS": allowed,
            "AZURE_CLIENT_ID": client,
            "AZURE_STORAGE_ACCOUNT_KEY": "",
            "AZURE_STORAGE_ENDPOINT": f"https://127.0.0.1:{port}/upriver",
            "CURL_CA_BUNDLE": tls[1],
        }
        run("history", "az://lake/t", env=env, status=1)
    assert bearers == {f"Bearer {identity}"}
