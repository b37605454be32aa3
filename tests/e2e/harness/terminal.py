"""A pseudo-terminal for a child to run in."""

import fcntl
import os
import struct
import termios

ROWS, COLUMNS = 50, 100
CTRL_C = "\x03"
COLOUR = r"\x1b\[[0-9;]*m"


class Terminal:
    def __init__(self):
        self.master, self.slave = (open(fd, "r+b", buffering=0) for fd in os.openpty())
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        # Tests read back only what programs print, and all of it.
        modes = termios.tcgetattr(self.slave)
        modes[1] &= ~termios.OPOST
        modes[3] = modes[3] & ~termios.ECHO | termios.NOFLSH
        termios.tcsetattr(self.slave, termios.TCSANOW, modes)
