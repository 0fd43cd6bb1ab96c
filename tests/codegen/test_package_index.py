"""Downloading works where pip works. Every server here is the test's own, on the loopback interface."""

import base64
import hashlib
import os
import ssl
import subprocess
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from ballpass.codegen.package_index import DownloadError, download

NAME, CONTENT = "thing-1.0.tar.gz", b"the archive"
LOGIN = f"Basic {base64.b64encode(b'me:s@cret').decode()}"


def fetched():
    return download("thing", NAME, hashlib.sha256(CONTENT).hexdigest())


def failure():
    with pytest.raises(DownloadError) as error:
        fetched()
    assert "cret" not in "".join(traceback.format_exception(error.value))
    return str(error.value)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers))
        answer = self.server.pages.get(urlsplit(self.path).path)
        if self.server.private and self.headers["Authorization"] != LOGIN:
            self.send_error(401)
        elif answer is None:
            self.send_error(404)
        elif isinstance(answer, str):
            self.send_response(302)
            self.send_header("Location", answer)
            self.end_headers()
        else:
            self.send_response(200)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    def log_message(self, *_):
        pass


def listing(link):
    return f'<a href="{link}#sha256=0">{NAME}</a>'.encode()


@pytest.fixture(autouse=True)
def no_settings(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_", "SSL_CERT")) or name.upper().endswith(
            ("_PROXY", "_BUNDLE")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_INDEX_URL", str(tmp_path / "no index"))
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    """One file with a key and a certificate that signs itself, for both ends."""
    path = tmp_path_factory.mktemp("tls") / "identity.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout -"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    path.write_bytes(subprocess.run([*command.split(), *names], capture_output=True, check=True).stdout)
    return str(path)


@pytest.fixture
def serve(identity):
    """Starts an index. A text among its `pages` is a redirection."""
    servers = []

    def start(private=False, tls=False, asks_certificate=False):
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.pages = {"/simple/thing/": listing(f"../../files/{NAME}"), f"/files/{NAME}": CONTENT}
        server.private, server.seen = private, []
        server.url = f"http{'s' * tls}://127.0.0.1:{server.server_port}"
        server.with_login = server.url.replace("//", "//me:s%40cret@")
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=identity)
            context.load_cert_chain(identity)
            context.verify_mode = ssl.CERT_REQUIRED if asks_certificate else ssl.CERT_NONE
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize("variable", ["PIP_PROXY", "http_proxy", "ALL_PROXY"])
def test_it_goes_through_a_proxy(serve, monkeypatch, variable):
    index, proxy, other = serve(), serve(), serve()
    monkeypatch.setenv("PIP_INDEX_URL", f"{index.url}/simple")
    if variable == "PIP_PROXY":
        monkeypatch.setenv("http_proxy", other.url)
    monkeypatch.setenv(variable, proxy.with_login)
    assert fetched() == CONTENT
    assert [path for path, _ in proxy.seen] == [f"{index.url}/simple/thing/", f"{index.url}/files/{NAME}"]
    assert {headers["Proxy-Authorization"] for _, headers in proxy.seen} == {LOGIN}
    assert not index.seen + other.seen


def test_no_proxy_is_heeded(serve, monkeypatch):
    index, proxy = serve(), serve()
    for name, value in (("PIP_INDEX_URL", f"{index.url}/simple"), ("http_proxy", proxy.url)):
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert (fetched(), proxy.seen) == (CONTENT, [])


def test_a_proxy_that_refuses_is_named_without_its_password(serve, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"{serve(tls=True).with_login}/simple")
    monkeypatch.setenv("PIP_PROXY", serve().with_login)  # which opens no tunnels
    assert "the proxy" in failure()


@pytest.mark.parametrize("variable", ["PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"])
def test_a_private_authority_is_trusted_only_when_named(serve, identity, monkeypatch, variable):
    monkeypatch.setenv("PIP_INDEX_URL", f"{serve(tls=True).with_login}/simple")
    assert "certificate was not accepted" in failure()
    monkeypatch.setenv(variable, identity)
    assert fetched() == CONTENT


def test_the_client_s_certificate_is_offered(serve, identity, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"{serve(tls=True, asks_certificate=True).url}/simple")
    monkeypatch.setenv("PIP_CERT", identity)
    assert failure()
    monkeypatch.setenv("PIP_CLIENT_CERT", identity)
    assert fetched() == CONTENT


@pytest.mark.filterwarnings("error::urllib3.exceptions.InsecureRequestWarning")
def test_a_trusted_host_lends_its_trust_to_no_other(serve, monkeypatch):
    index, other = serve(tls=True), serve(tls=True)
    monkeypatch.setenv("PIP_INDEX_URL", f"{index.url}/simple")
    monkeypatch.setenv("PIP_TRUSTED_HOST", f"127.0.0.1:{index.server_port}")
    assert fetched() == CONTENT
    index.pages[f"/files/{NAME}"] = f"{other.url}/files/{NAME}"
    assert "certificate was not accepted" in failure()
    monkeypatch.setenv("PIP_TRUSTED_HOST", "127.0.0.1")
    assert fetched() == CONTENT


def test_netrc_gives_the_password_unless_the_address_does(serve, monkeypatch, tmp_path):
    index = serve(private=True)
    monkeypatch.setenv("PIP_INDEX_URL", f"{index.url}/simple")
    assert "401" in failure()
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password s@cret\n")
    assert fetched() == CONTENT
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password old\n")
    monkeypatch.setenv("PIP_INDEX_URL", f"{index.with_login}/simple")
    index.pages["/simple/thing/"] = listing(f"{index.url}/files/{NAME}")
    assert fetched() == CONTENT


@pytest.mark.parametrize("by", ["link", "redirected file", "redirected page"])
def test_the_password_goes_to_no_other_server(serve, monkeypatch, by):
    index, store = serve(private=True), serve()
    monkeypatch.setenv("PIP_INDEX_URL", f"{index.with_login}/simple")
    index.pages |= {
        "link": {"/simple/thing/": listing(f"{store.url}/files/{NAME}")},
        "redirected file": {f"/files/{NAME}": f"{store.url}/files/{NAME}"},
        "redirected page": {"/simple/thing/": f"{store.url}/simple/thing/"},
    }[by]
    assert fetched() == CONTENT
    assert {headers["Authorization"] for _, headers in store.seen} == {None}


@pytest.mark.parametrize("login", ["me:s%40cret@", "secret@", "me:se/cret@", "me:[secret@"])
def test_no_message_shows_a_password(serve, monkeypatch, login):
    index = serve()
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", f"//{login}") + "/missing")
    assert f"{index.url}/missing/thing/: " in failure()


@pytest.mark.parametrize("as_url", [True, False])
def test_a_folder_serves_as_an_index_or_as_links(monkeypatch, tmp_path, as_url):
    def place(folder):
        return folder.as_uri() if as_url else str(folder)

    (folder := tmp_path / "simple" / "thing").mkdir(parents=True)
    (folder / "index.html").write_bytes(listing(f"../../{NAME}"))
    (tmp_path / NAME).write_bytes(CONTENT)
    monkeypatch.setenv("PIP_INDEX_URL", place(folder.parent))
    assert fetched() == CONTENT
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert "no index" in failure()
    monkeypatch.setenv("PIP_FIND_LINKS", place(tmp_path))
    assert fetched() == CONTENT


def test_a_wrong_file_is_passed_over_for_the_next_index(serve, monkeypatch):
    first, second = serve(), serve()
    first.pages[f"/files/{NAME}"] = b"another archive"
    monkeypatch.setenv("PIP_INDEX_URL", f"{first.url}/simple")
    assert "SHA-256" in failure()
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{second.url}/simple")
    assert fetched() == CONTENT


def test_pip_s_files_are_read_in_pip_s_order(serve, identity, monkeypatch, tmp_path):
    index, user, site = serve(tls=True), tmp_path / ".pip" / "pip.conf", tmp_path / "pip.conf"
    for variable in ("PIP_CONFIG_FILE", "PIP_INDEX_URL"):
        monkeypatch.delenv(variable)
    for variable in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    user.parent.mkdir()
    places = "".join(f"{key} = {tmp_path}\n" for key in ("index-url", "extra-index-url", "find-links"))
    user.write_text(f"[global]\ncert = {identity}\n{places}")  # so that none of this computer's applies
    site.write_text(f"[global]\nindex_url = {index.with_login}/simple\n")
    assert fetched() == CONTENT
    site.write_text(f"index-url = {index.with_login}\n")
    assert f"{site} are malformed" in failure()
