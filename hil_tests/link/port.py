"""Frames over any pyserial port or URL."""

import time
from contextlib import suppress
from types import TracebackType

import serial

from ballpass.codegen.errors import InputError, ToolError
from ballpass.hil_tests.link.frames import FrameDecoder, encode_frame

DEFAULT_BAUD = 115_200
_POLL_SECONDS = 0.001
_WRITE_SECONDS = 1.5
# The J-Link on Nordic's DKs can corrupt or drop a write of more than 64 bytes, unless its drive is disabled.
LONGEST_WRITE = 63
J_LINK_ADVICE = (
    "On a Nordic DK the J-Link's serial port can lose data: type MSDDisable in J-Link Commander (JLinkExe), "
    "and plug the board in again."
)


class FramePort:
    """A port that goes away, as a USB one does when its board resets, is opened again when next used."""

    def __init__(self, url: str, baud: int = DEFAULT_BAUD) -> None:
        self.url = url
        self.bytes_received = 0
        self._decoder = FrameDecoder()
        try:
            self._serial = serial.serial_for_url(url, baud, timeout=0, do_not_open=True)
            if not url.lower().startswith("rfc2217:"):  # which has no write timeout
                self._serial.write_timeout = _WRITE_SECONDS
            self._serial.open()
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(
                f"{url}: not a port that pyserial can use ({error}). "
                "Give one such as COM3, /dev/ttyACM0 or socket://host:4000."
            ) from error
        except OSError as error:
            raise ToolError(
                f"{url}: cannot open the port ({error}). Check that the board is connected, and that no "
                "other program holds it. `python -m serial.tools.list_ports` lists the ports."
            ) from error

    def send(self, payload: bytes) -> None:
        """A frame that cannot be sent is lost, like any other."""
        try:
            self._reopen()
            frame = encode_frame(payload)
            if self.url.lower().startswith(("socket:", "loop:")):
                self._serial.write(frame)
                return
            for start in range(0, len(frame), LONGEST_WRITE):
                written = self._serial.write(frame[start : start + LONGEST_WRITE]) or 0
                time.sleep(10 * written / self._serial.baudrate)  # or the driver would join the pieces again
        except serial.SerialTimeoutException:
            pass
        except OSError:
            self._drop()

    def receive(self) -> list[bytes]:
        """The payloads that have arrived. It waits only a moment."""
        try:
            self._reopen()
            data = self._serial.read(4096)
        except OSError:
            self._drop()
            return []
        if not data:
            time.sleep(_POLL_SECONDS)
        self.bytes_received += len(data)
        return self._decoder.feed(data)

    def _reopen(self) -> None:
        if not self._serial.is_open:
            self._serial.open()

    def _drop(self) -> None:
        self.close()
        time.sleep(0.1)

    def close(self) -> None:
        with suppress(OSError):
            self._serial.close()

    def __enter__(self) -> "FramePort":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()
