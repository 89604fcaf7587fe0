"""The command on a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import termios
import time
from pathlib import Path

ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z@]")


class Terminal:
    def __init__(self, upriver, *args, width=100, env=None):
        self.screen, device = pty.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("HHHH", 40, width, 0, 0))
        self.process = upriver.start(
            *args,
            env={"TERM": "xterm", **(env or {})},
            stdin=device,
            stdout=device,
            stderr=device,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),  # So that Ctrl-C is a signal.
        )
        os.close(device)
        self.unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.screen)

    def type(self, keys):
        os.write(self.screen, keys.encode())

    def receive(self):
        assert select.select([self.screen], [], [], 60)[0], f"nothing more came after {self.unread}"
        try:
            chunk = os.read(self.screen, 65536)
        except OSError:  # Linux's way of saying that the other end is closed.
            chunk = b""
        self.unread += chunk
        return chunk

    def until(self, text):
        """What is shown up to and including the next `text`."""
        while text.encode() not in self.unread:
            assert self.receive(), f"ended without {text!r} after {self.unread}"
        shown, _, self.unread = self.unread.partition(text.encode())
        return shown.decode().replace("\r\n", "\n") + text

    def until_waiting_for_keys(self):
        """libedit shows its prompt before it takes over the terminal, so early control keys are lost."""
        status = Path(f"/proc/{self.process.pid}/status")
        deadline = time.monotonic() + 60
        while termios.tcgetattr(self.screen)[3] & termios.ICANON or "(sleeping)" not in status.read_text():
            assert time.monotonic() < deadline, "the shell does not read keys"
            time.sleep(0.005)

    def finish(self, code=0):
        """All the rest that is shown."""
        while self.receive():
            pass
        assert self.process.wait() == code, self.unread
        return self.unread.decode().replace("\r\n", "\n")


def shown(upriver, *args, width=100, colour=False, code=0):
    """What a command shows on a terminal, without any progress line."""
    with Terminal(upriver, *args, width=width, env={} if colour else {"NO_COLOR": "1"}) as terminal:
        return re.sub(r"(\r\x1b\[K[^\r\n]*)*\r\x1b\[K", "", terminal.finish(code))
