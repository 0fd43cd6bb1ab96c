"""Downloading one pinned file from wherever pip is set to look, and as pip is set to connect.

`pip download` would run the package's build to learn its metadata, and pip may be another Python's.
"""

import configparser
import html
import os
import re
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import platformdirs

from ballpass.codegen.downloading import DownloadError, Site, redacted

__all__ = ["DownloadError", "download"]

_PYPI = "https://pypi.org/simple"


def download(project: str, filename: str, sha256: str) -> bytes:
    """An error names each place that was tried, and why it failed."""
    settings = _pip_settings()
    pages = settings.get("find-links", "").split()
    if settings.get("no-index", "").lower() not in ("1", "true", "yes", "on"):
        main = (
            settings.get("index-url") or os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
        )
        indexes = (main or _PYPI, *settings.get("extra-index-url", "").split())
        pages += [f"{index.rstrip('/')}/{project}/" for index in indexes]
    failures = []
    for page in pages:
        try:
            with _site(page, settings) as site, tempfile.TemporaryDirectory() as folder:
                site.save(_link(site, filename), path := Path(folder) / filename, sha256)
                return path.read_bytes()
        except (DownloadError, OSError) as error:
            failures.append(f"{redacted(page)}: {error}")
        except ValueError:
            failures.append(f"{redacted(page)}: a link or pip's timeout is malformed")
    raise DownloadError("; ".join(failures) or "pip is set to use no index")


def _site(page: str, settings: dict[str, str]) -> Site:
    paths = (settings.get(key) for key in ("cert", "client-cert"))
    certificates, client = (path and str(Path(path).expanduser()) for path in paths)
    trusted = settings.get("trusted-host", "").split()
    timeout = float(settings.get("timeout") or settings.get("default-timeout") or 20)
    return Site(page, settings.get("proxy"), certificates, client, trusted, timeout)


def _link(site: Site, filename: str) -> str:
    base, text = site.read_page(site.url)
    for link in map(html.unescape, re.findall(r"""href=["']([^"']+)""", text)):
        if unquote(urlsplit(link).path).rpartition("/")[2] == filename:
            return urljoin(base, link)
    raise DownloadError("it does not list the file")


def _pip_settings() -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    for path in _pip_files():
        try:
            parser.read(path)
        except (configparser.Error, UnicodeError):  # its text quotes the line, which may hold a password
            raise DownloadError(f"pip's settings in {path} are malformed") from None
    sections = filter(parser.has_section, ("global", "install", "download"))
    settings = [item for section in sections for item in parser.items(section)]
    settings += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {key.lower().replace("_", "-").lstrip("-"): value for key, value in settings if value}


def _pip_files() -> list[Path]:
    """Later ones overrule earlier ones, as in pip's manual."""
    chosen, home = os.environ.get("PIP_CONFIG_FILE"), Path.home()
    if chosen == os.devnull:
        return []
    folders = platformdirs.PlatformDirs("pip", appauthor=False, roaming=True, multipath=True)
    system = [*map(Path, folders.site_config_dir.split(os.pathsep)), Path("/etc")]
    user = [home / ("pip" if os.name == "nt" else ".pip"), folders.user_config_path]
    if sys.platform == "darwin" and not user[-1].is_dir():
        user[-1] = home / ".config" / "pip"
    if chosen and Path(chosen).exists():
        user = []
    name = "pip.ini" if os.name == "nt" else "pip.conf"
    return [folder / name for folder in (*system, *user, Path(sys.prefix))] + (
        [Path(chosen)] if chosen else []
    )
