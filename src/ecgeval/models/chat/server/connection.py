"""One try of one request, over HTTP."""

from collections.abc import Mapping
from typing import Any, Protocol

import httpx
from pydantic_core import to_json

from ecgeval.models.chat.protocol import Reply
from ecgeval.models.chat.server.address import Address
from ecgeval.models.chat.server.responses import ServerFault, read_response, unreachable
from ecgeval.models.user.objects import describe
from ecgeval.support.errors import EcgevalError

_CONNECT_TIMEOUT_S = 15


class Connection(Protocol):
    """Carries requests in the Chat Completions form, from many threads."""

    def send(self, request: Mapping[str, Any]) -> Reply | ServerFault: ...

    def close(self) -> None: ...


class HttpConnection:
    def __init__(self, address: Address, timeout: float) -> None:
        self._url, self._timeout = address.completions_url, timeout
        headers = {"Content-Type": "application/json", **address.headers()}
        try:
            self._client = httpx.Client(
                headers=headers,
                timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECT_TIMEOUT_S)),
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
            )
        except (ValueError, OSError, httpx.InvalidURL) as error:
            raise EcgevalError(
                f"the proxy or the certificates cannot be used ({describe(error)})",
                cure="Check HTTPS_PROXY and ALL_PROXY, which begin with http://, https:// or "
                "socks5://, and SSL_CERT_FILE.",
            ) from error

    def send(self, request: Mapping[str, Any]) -> Reply | ServerFault:
        content = to_json(request)  # On a picture it is eight times as fast as `json.dumps`.
        try:
            response = self._client.post(self._url, content=content)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            return unreachable(str(error))
        except httpx.TimeoutException:
            return ServerFault("broken", f"no response in {self._timeout:g} s")
        except httpx.HTTPError as error:
            return ServerFault("broken", f"the connection failed ({error})")
        # Its spent stream points back at it, which would keep each call's picture alive until
        # Python next looks for cycles: gigabytes, in a long run.
        response.stream = httpx.ByteStream(b"")
        return read_response(response)

    def close(self) -> None:
        self._client.close()
