"""Both ends of the link under random bytes. The board's end runs on the host, with only its two functions."""

import random
import struct
import subprocess
import zlib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ballpass.codegen import BallpassError
from ballpass.codegen.graph.model_file import model_id
from ballpass.codegen.vectors.golden import with_expected
from ballpass.codegen.vectors.windows import example_windows
from ballpass.hil_tests.link.frames import LONGEST_FRAME, FrameDecoder, encode_frame
from ballpass.hil_tests.link.harness import Harness
from ballpass.hil_tests.link.requests import Kind, Link
from support.firmware import WARNINGS
from support.projects import make_project, run, small_model, streaming_model

OWN_FIRMWARE = """
#include <stdio.h>
#include "ballpass_harness.h"
int ballpass_read_byte(void) { return getchar(); }
void ballpass_write_byte(uint8_t byte) { putchar(byte); }
int main(void) { ballpass_harness_poll(); return 0; }
"""
awkward_bytes = st.lists(st.sampled_from(b"\xc0\xdb\xdc\xdd\x00") | st.integers(0, 255), min_size=1).map(
    bytes
)


@given(st.lists(st.tuples(awkward_bytes, awkward_bytes)), st.integers(1, 50))
def test_frames_are_found_among_noise_however_they_are_cut(pairs, size):
    stream, decoder = b"".join(noise + encode_frame(payload) for noise, payload in pairs), FrameDecoder()
    found = [frame for start in range(0, len(stream), size) for frame in decoder.feed(stream[start:][:size])]
    assert found == [payload for _, payload in pairs]


@given(awkward_bytes, st.data())
def test_a_damaged_frame_is_never_taken_for_another(payload, data):
    frame = bytearray(encode_frame(payload))
    frame[data.draw(st.integers(0, len(frame) - 1))] ^= data.draw(st.integers(1, 255))
    assert FrameDecoder().feed(bytes(frame)) in ([], [payload])


def test_endless_noise_is_not_kept():
    decoder = FrameDecoder()
    assert decoder.feed(b"x" * (LONGEST_FRAME + 1)) == []
    assert decoder.feed(encode_frame(b"ok")[1:]) == [b"ok"]


class BabblingPort:
    """Answers in sound frames, with random contents that often begin as the real ones do."""

    url, bytes_received = "babble", 0

    def __init__(self, seed, identity):
        self.random, self.identity, self.replies = random.Random(seed), identity, []

    def send(self, request):
        choose = self.random.choice
        words = [choose([0, 1, 2, 64, self.identity, self.random.getrandbits(32)]) for _ in range(9)]
        body = struct.pack("<9I", *words)[: choose([0, 3, 4, 12, 16, 36])]
        kind = choose([request[0] | 0x80] * 8 + [Kind.REJECTED, Kind.FAULT])
        self.replies = [self.random.randbytes(choose([1, 4, 9])), bytes([kind]) + request[1:4] + body]

    def receive(self):
        return self.replies


def test_the_host_holds_under_random_replies():
    model = small_model()
    vector = next(with_expected(model, example_windows(model)))
    for seed in range(300):
        harness = Harness(Link(BabblingPort(seed, model_id(model)), patience=0.005), model)
        for request in (harness.greet, harness.self_test, harness.step_costs):
            with suppress(BallpassError):
                request()
        with suppress(BallpassError):
            assert harness.diagnose(vector.window).results != (vector.expected,)


class LatePort:
    """Answers only once three copies of the first block have come, as on a line that is slow to start."""

    url, bytes_received = "late", 0

    def __init__(self):
        self.held, self.replies, self.requests = b"", [], 0

    def send(self, request):
        offset, block = 2 * struct.unpack_from("<I", request, 4)[0], request[12:]
        if offset <= len(self.held):
            self.held = self.held[:offset] + block
        self.requests += 1
        self.replies.append(
            bytes([request[0] | 0x80]) + request[1:4] + struct.pack("<I", len(self.held) // 2)
        )

    def receive(self):
        return [self.replies.pop(0)] if self.requests >= 3 and self.replies else []


def test_a_signal_arrives_whole_though_a_shorter_copy_of_its_first_block_came_last():
    port, signal = LatePort(), random.Random(0).randbytes(400)
    assert Harness(Link(port, 60), small_model()).hold(signal)
    assert port.held == signal


def random_request(chance, window):
    offset = chance.choice([0, 0, 512, window - 1, window, 2**32 - 1, chance.randrange(window)])
    header = struct.pack(
        "<3I", chance.choice([*Kind, 2, 2, 2, 0x82]), offset, chance.choice([0, 1, 1, 32, 2**31])
    )
    payload = (header + chance.randbytes(1100))[
        : chance.choice([1, 4, 13, 16, 1036, 1037, chance.randrange(1100)])
    ]
    frame = encode_frame(payload)
    return chance.choice([frame, frame, frame[: chance.randrange(len(frame))], chance.randbytes(2000)])


@pytest.mark.parametrize("model", [small_model, streaming_model])
def test_the_harness_holds_under_random_bytes_and_sanitizers(tmp_path, model):
    model, chance = model(), random.Random(0)
    make_project(tmp_path, model, portable=True)
    (tmp_path / "own.c").write_text(OWN_FIRMWARE)
    sources = [
        path for files in ("*.c", "cmsis_dsp/*.c", "harness/ballpass_*.c") for path in tmp_path.glob(files)
    ]
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    run("gcc", *WARNINGS, *sanitizers, "-I.", "-Iharness", *sources, "-o", "own", cwd=tmp_path)

    vector = next(with_expected(model, example_windows(model)))
    raw = vector.window.samples.tobytes()
    requests = [random_request(chance, model.window) for _ in range(4000)]
    for start in range(0, model.window, 64):
        requests.append(encode_frame(struct.pack("<3I", Kind.LOAD, start, 1) + raw[2 * start :][:128]))
    for checksum in (zlib.crc32(raw) ^ 1, zlib.crc32(raw)):
        requests.append(encode_frame(struct.pack("<4I", Kind.RUN, vector.window.centi_rpm, checksum, 2)))
    done = subprocess.run([tmp_path / "own"], input=b"".join(requests), capture_output=True)

    assert (done.returncode, done.stderr) == (0, b"")
    *_, refusal, result = FrameDecoder().feed(done.stdout)
    assert refusal[0] == Kind.REJECTED
    assert struct.unpack(f"<{len(vector.expected)}i", result[20:-4]) == vector.expected
