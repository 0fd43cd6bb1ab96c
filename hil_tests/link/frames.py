"""Frames on a serial link: a payload and its CRC-32, escaped and delimited as in SLIP (RFC 1055)."""

import zlib

LONGEST_FRAME = 1 << 20
_END, _ESCAPE, _ESCAPED_END, _ESCAPED_ESCAPE = b"\xc0", b"\xdb", b"\xdb\xdc", b"\xdb\xdd"


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(4, "little")


def encode_frame(payload: bytes) -> bytes:
    body = (payload + _checksum(payload)).replace(_ESCAPE, _ESCAPED_ESCAPE).replace(_END, _ESCAPED_END)
    return _END + body + _END


class FrameDecoder:
    """Finds the sound frames in a stream, and drops all else: boot messages, noise and damaged frames."""

    def __init__(self) -> None:
        self._unfinished = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        """The payloads that these bytes complete."""
        *endings, rest = data.split(_END)
        payloads = []
        for ending in endings:
            body = (
                bytes(self._unfinished + ending).replace(_ESCAPED_END, _END).replace(_ESCAPED_ESCAPE, _ESCAPE)
            )
            self._unfinished.clear()
            if len(body) > 4 and body[-4:] == _checksum(body[:-4]):
                payloads.append(body[:-4])
        self._unfinished += rest
        if len(self._unfinished) > LONGEST_FRAME:
            self._unfinished.clear()
        return payloads
