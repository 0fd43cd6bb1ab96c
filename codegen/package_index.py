"""Downloading one pinned file from the Python package index that the user has configured.

`pip download` would run the package's build to learn its metadata, so the index is read directly.
"""

import ast
import hashlib
import html
import http.client
import os
import re
import ssl
import subprocess
import sys
import urllib.request
from urllib.parse import unquote, urljoin, urlsplit

_PYPI = "https://pypi.org/simple"
_TIMEOUT_S = 20
_LARGEST_BYTES = 64 * 2**20


class DownloadError(Exception):
    """Its message names each index that was tried, without credentials, and why it failed."""


def download(project: str, filename: str, sha256: str) -> bytes:
    settings = _pip_settings()
    if settings.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        raise DownloadError("pip is set to use no index")
    main = settings.get("index-url") or os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
    failures = []
    for index in (main or _PYPI, *settings.get("extra-index-url", "").split()):
        try:
            content = _download_from(index, project, filename, settings.get("cert"))
            if hashlib.sha256(content).hexdigest() == sha256:
                return content
            cause = "the file's SHA-256 is not the pinned one"
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = str(getattr(error, "reason", error))
        failures.append(f"{_without_credentials(index)}: {cause}")
    raise DownloadError("; ".join(failures))


def _pip_settings() -> dict[str, str]:
    """From pip's files, if pip is installed, and then from its environment variables."""
    listing = subprocess.run(
        [sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True, check=False
    ).stdout
    settings = {
        key: ast.literal_eval(value)
        for section in ("global", "install", "download")
        for key, value in re.findall(rf"^{section}\.([\w-]+)=(.*)$", listing, re.MULTILINE)
    }
    for variable, value in os.environ.items():
        if variable.startswith("PIP_"):
            settings[variable.removeprefix("PIP_").lower().replace("_", "-")] = value
    return settings


def _without_credentials(url: str) -> str:
    return re.sub(r"//[^/]*@", "//", url, count=1)


def _download_from(index: str, project: str, filename: str, certificates: str | None) -> bytes:
    page = f"{_without_credentials(index).rstrip('/')}/{project}/"
    parts = urlsplit(index)
    passwords = urllib.request.HTTPPasswordMgrWithPriorAuth()
    if parts.username:
        user, password = unquote(parts.username), unquote(parts.password or "")
        passwords.add_password(None, urljoin(page, "/"), user, password, is_authenticated=True)
    opener = urllib.request.build_opener(
        urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificates)),
        urllib.request.HTTPBasicAuthHandler(passwords),
    )
    with opener.open(f"{page}index.html" if parts.scheme == "file" else page, timeout=_TIMEOUT_S) as reply:
        base, listing = reply.url, reply.read(_LARGEST_BYTES).decode(errors="replace")
    for link in map(html.unescape, re.findall(r"""href=["']([^"']+)""", listing)):
        if urlsplit(link).path.rpartition("/")[2] == filename:
            with opener.open(urljoin(base, link), timeout=_TIMEOUT_S) as reply:
                return reply.read(_LARGEST_BYTES)
    raise ValueError("it does not list the file")
