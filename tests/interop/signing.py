"""Requests to MinIO as its owner, signed with AWS's version 4."""

import hashlib
import hmac
import time
from urllib.parse import parse_qsl, quote, unquote

from interop.conftest import SECRET
from interop.proxy import Request

# The rest of a client's signature.
REPLACED = ("authorization", "x-amz-security-token", "x-amz-s3session-token")


def forward_as_owner(request, service="s3"):
    """Forwards the request under a new signature, whoever signed it and whenever."""
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    headers = {name.lower(): value for name, value in request.headers.items() if name.lower() not in REPLACED}
    digest = hashlib.sha256(request.body).hexdigest()
    headers |= {"host": f"127.0.0.1:{request.port}", "x-amz-content-sha256": digest, "x-amz-date": stamp}
    names = sorted(name for name in headers if name == "host" or name.startswith("x-amz-"))
    path, _, query = request.path.partition("?")
    fields = sorted(parse_qsl(query, keep_blank_values=True))
    canonical = [
        request.method,
        quote(unquote(path)),
        "&".join(f"{name}={quote(value, safe='')}" for name, value in fields),
        "".join(f"{name}:{headers[name]}\n" for name in names),
        ";".join(names),
        digest,
    ]
    scope, key = f"{stamp[:8]}/us-east-1/{service}/aws4_request", f"AWS4{SECRET}".encode()
    text = ["AWS4-HMAC-SHA256", stamp, scope, hashlib.sha256("\n".join(canonical).encode()).hexdigest()]
    for part in [*scope.split("/"), "\n".join(text)]:
        key = hmac.digest(key, part.encode(), "sha256")
    headers["authorization"] = (
        f"AWS4-HMAC-SHA256 Credential=upriver/{scope}, SignedHeaders={';'.join(names)}, Signature={key.hex()}"
    )
    return Request(request.method, request.path, headers, request.body, request.port).forward()


def signed_put(minio, path, body=b""):
    reply = forward_as_owner(Request("PUT", path, {}, body, minio.port))
    assert reply.status == 200, reply.body
