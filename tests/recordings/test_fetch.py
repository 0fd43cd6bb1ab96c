"""`fetch`, against a server on this machine."""

import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from scipy.io import savemat

from ballpass.trainer.recordings import fetching, read_dataset
from support.recording_files import vibration


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, name = self.server, self.path.lstrip("/")
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if site.resumes else 0
        site.requests.append((name, start))
        if name not in site.files or start >= len(site.files[name]):
            self.send_error(416 if name in site.files else 404)
            return
        rest = site.files[name][start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(rest)))
        self.end_headers()
        self.wfile.write(rest[: site.hangs_up_after])

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    """Serves stand-ins for the first three recordings, whose hashes replace the published ones."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.requests, server.resumes, server.hangs_up_after = {}, [], True, None
    rows = fetching.cwru_rows()[:3]
    for row in rows:
        content = io.BytesIO()
        variables = {f"X0{row['file'][:2]}_{end}_time": vibration(10_000) for end in ("DE", "FE")}
        savemat(
            content, {"X098_DE_time": np.zeros(100)} | variables if row["file"] == "99.mat" else variables
        )
        server.files[row["file"]] = content.getvalue()
        row["sha256"] = hashlib.sha256(content.getvalue()).hexdigest()
    monkeypatch.setattr(fetching, "cwru_rows", lambda: rows)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def fetch(site, ballpass, tmp_path):
    return lambda: ballpass(
        "fetch", "cwru", "--out", tmp_path, "--url", f"http://127.0.0.1:{site.server_port}"
    )


def test_the_list_has_the_papers_64_recordings():
    assert len({row["sha256"] for row in fetching.cwru_rows()}) == 64


def test_it_writes_a_data_set_and_downloads_nothing_twice(site, fetch, tmp_path):
    assert fetch().status == 0
    recordings = read_dataset(tmp_path)
    assert [r.channel for r in recordings] == ["X097_DE_time", "X098_DE_time", "X099_DE_time"]
    assert {(r.label, r.rate, r.unit) for r in recordings} == {("normal", 48000, "g")}
    edited = (tmp_path / "manifest.csv").read_text().replace("normal", "mine")
    (tmp_path / "manifest.csv").write_text(edited)
    assert fetch().status == 0
    assert len(site.requests) == 3
    assert (tmp_path / "manifest.csv").read_text() == edited


def test_it_resumes_after_a_broken_connection(site, fetch):
    site.hangs_up_after = 1 << 16
    assert fetch().status == 0
    assert site.requests[:3] == [("97.mat", 0), ("97.mat", 1 << 16), ("97.mat", 2 << 16)]


@pytest.mark.parametrize("resumes", [True, False])
@pytest.mark.parametrize("left", ["a good start", "a bad start", "too much"])
def test_it_copes_with_what_an_earlier_run_left(site, fetch, tmp_path, resumes, left):
    site.resumes, whole = resumes, site.files["97.mat"]
    partial = {"a good start": whole[:5000], "a bad start": bytes(5000), "too much": whole * 2}[left]
    (tmp_path / f".97.mat.{hashlib.sha256(whole).hexdigest()[:16]}.partial").write_bytes(partial)
    assert fetch().status == 0
    assert (tmp_path / "97.mat").read_bytes() == whole
    assert not list(tmp_path.glob("*.partial"))


@pytest.mark.parametrize(("fault", "status"), [("altered", 1), ("missing", 3), ("silent", 3)])
def test_a_failure_leaves_no_wrong_file_and_no_manifest(site, fetch, tmp_path, fault, status):
    if fault == "altered":
        site.files["97.mat"] += b"x"
    elif fault == "missing":
        del site.files["97.mat"]
    else:
        site.hangs_up_after = 0
    outcome = fetch()
    assert (outcome.status, "97.mat" in outcome.err) == (status, True)
    assert not (tmp_path / "97.mat").exists()
    assert not (tmp_path / "manifest.csv").exists()


def test_another_program_s_unfinished_download_is_left_alone(fetch, tmp_path):
    (tmp_path / "97.mat.partial").write_text("mine")
    assert fetch().status == 0
    assert (tmp_path / "97.mat.partial").read_text() == "mine"


def test_a_mirror_s_password_is_not_shown(site, ballpass, tmp_path):
    site.files.clear()
    outcome = ballpass(
        "fetch", "cwru", "--out", tmp_path, "--url", f"http://me:secret@127.0.0.1:{site.server_port}"
    )
    assert (outcome.status, "404" in outcome.err, "secret" in outcome.err) == (3, True, False)


def test_it_never_replaces_a_file_of_the_users(fetch, tmp_path):
    (tmp_path / "97.mat").write_text("mine")
    assert fetch().status == 2
    assert (tmp_path / "97.mat").read_text() == "mine"
