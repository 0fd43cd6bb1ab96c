"""Downloading files that are pinned by their SHA-256."""

import hashlib
import io
import re
import ssl
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit
from urllib.request import url2pathname

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InsecureRequestWarning

_ATTEMPTS = 4
_CHUNK_BYTES = 1 << 16
_LARGEST_BYTES = 64 << 20
# The errors' own texts quote addresses, which may hold passwords and tokens.
_CAUSES = {
    requests.exceptions.ProxyError: "the proxy cannot be reached, or refused",
    requests.exceptions.SSLError: "a TLS certificate was not accepted",
    requests.Timeout: "the server did not answer in time",
    ValueError: "the address is malformed",
    requests.RequestException: "the connection failed",
    FileNotFoundError: "there is no such file or folder",
    OSError: "a file or certificate cannot be read",
}


class DownloadError(Exception):
    """Its message never holds credentials."""

    def __init__(self, cause: str, transient: bool = False) -> None:
        super().__init__(cause)
        self.transient = transient


class HashError(DownloadError):
    """The file arrived, and is not the pinned one."""


def redacted(url: str) -> str:
    return re.sub(r"[?#].*", "", re.sub(r"^(\w+://)?.*(@|%40)", r"\1", url))


class Site(requests.Session):
    """A server or a folder. The credentials in its address go to that host alone."""

    def __init__(
        self,
        url: str,
        proxy: str | None = None,
        certificates: str | None = None,
        client_certificate: str | None = None,
        trusted_hosts: Collection[str] = (),
        timeout: float = 30,
    ) -> None:
        super().__init__()
        with _explained():
            parts = urlsplit(
                url if re.match(r"\w+://|file:", url) else Path(url).expanduser().absolute().as_uri()
            )
        self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        self._login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        # These go with each request, because the environment would overrule a session's own.
        self._proxies = {"http": proxy, "https": proxy} if proxy else {}
        self._options: dict[str, Any] = {
            "verify": certificates,
            "cert": client_certificate,
            "timeout": timeout,
        }
        self.mount("https://", _Https(trusted_hosts))
        self.mount("file:", _Files())

    def read_page(self, url: str) -> tuple[str, str]:
        """The address after any redirection, and the text."""
        with self._open(url, {"Accept": "text/html"}) as response:
            return response.url, b"".join(_chunks(response)).decode(errors="replace")

    def save(
        self, url: str, path: Path, sha256: str, progress: Callable[[float], None] = lambda share: None
    ) -> None:
        """Resumes what an earlier call left. `path` appears only when it is whole and right."""
        partial = path.with_name(f".{path.name}.{sha256[:16]}.partial")
        failures = 0
        while not has_hash(partial, sha256):
            had = _size(partial)
            try:
                self._resume(url, partial, progress)
            except DownloadError as error:
                failures += _size(partial) <= had
                if failures >= _ATTEMPTS or not error.transient:
                    raise
                continue
            if not has_hash(partial, sha256):
                partial.unlink()
                failures += 1
                if not had or failures >= _ATTEMPTS:  # what was resumed may have begun badly
                    raise HashError(f"the file's SHA-256 is not the pinned {sha256}")
        partial.replace(path)

    def _resume(self, url: str, partial: Path, progress: Callable[[float], None]) -> None:
        have = _size(partial)
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
        with self._open(url, headers) as response:
            if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return
            if response.status_code != HTTPStatus.PARTIAL_CONTENT:
                have = 0
            length = response.headers.get("Content-Length", "")
            total = have + (int(length) if length.isdigit() else _LARGEST_BYTES)
            with partial.open("ab" if have else "wb") as file:
                for chunk in _chunks(response, have):
                    file.write(chunk)
                    progress(min(1, file.tell() / total))

    def _open(self, url: str, headers: dict[str, str]) -> requests.Response:
        with _explained(), warnings.catch_warnings():
            warnings.simplefilter("ignore", InsecureRequestWarning)  # only trusted hosts give it
            login = None if self.should_strip_auth(self.url, url) else self._login
            response = self.get(
                url, headers=headers, auth=login, proxies=dict(self._proxies), stream=True, **self._options
            )
        status = response.status_code
        if not response.ok and not (
            status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and "Range" in headers
        ):
            response.close()
            raise DownloadError(f"the server answered {status} {response.reason}", transient=status >= 500)
        return response


def has_hash(path: Path, sha256: str) -> bool:
    return 0 < _size(path) <= _LARGEST_BYTES and hashlib.sha256(path.read_bytes()).hexdigest() == sha256


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _chunks(response: requests.Response, size: int = 0) -> Iterator[bytes]:
    """Stops at a size that no pinned file has."""
    with _explained():
        for chunk in response.iter_content(_CHUNK_BYTES):
            yield chunk
            if (size := size + len(chunk)) > _LARGEST_BYTES:
                return


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = next(text for kind, text in _CAUSES.items() if isinstance(error, kind))
        raise DownloadError(cause, transient=not isinstance(error, ValueError)) from None


class _Https(HTTPAdapter):
    """Trusts what pip does: the system's certificates too, and any certificate of a trusted host."""

    def __init__(self, trusted_hosts: Collection[str]) -> None:
        super().__init__()
        self._trusted = {host.lower() for host in trusted_hosts}

    @cached_property
    def _context(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def send(self, request: Any, *arguments: Any, **options: Any) -> requests.Response:
        parts = urlsplit(request.url)
        if self._trusted & {parts.hostname, f"{parts.hostname}:{parts.port or 443}"}:
            options["verify"] = False
        return super().send(request, *arguments, **options)

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        return host, {**pool, "ssl_context": self._context} if verify else pool


class _Files(HTTPAdapter):
    """A folder gives its index.html, or else a page of links to its files."""

    def send(self, request: Any, *arguments: Any, **options: Any) -> requests.Response:
        response, path = requests.Response(), Path(url2pathname(urlsplit(request.url).path))
        response.url, response.status_code = request.url, HTTPStatus.OK
        if path.is_dir():
            response.url, path = f"{request.url.rstrip('/')}/", path / "index.html"
            if not path.exists():
                links = (f'<a href="{quote(file.name)}"></a>' for file in path.parent.iterdir())
                response.raw = io.BytesIO("".join(links).encode())
        response.raw = response.raw or path.open("rb")
        return response
