"""Writing the "newc" cpio archives that the kernel unpacks as its initramfs."""

import os
import stat


class Writer:
    """Everything belongs to root in the archive, whoever owns it on the host."""

    def __init__(self, stream):
        self._stream = stream

    def add_directory(self, name, permissions=0o755):
        self._add(name, stat.S_IFDIR | permissions)

    def add_file(self, name, data, permissions=0o644):
        self._add(name, stat.S_IFREG | permissions, data)

    def add_tree(self, name, source):
        """Add `source` and all below it, except sockets, pipes and devices."""
        status = source.lstat()
        mode, mtime = status.st_mode, int(status.st_mtime)
        if stat.S_ISLNK(mode):
            self._add(name, mode, os.fsencode(os.readlink(source)), mtime)
        elif stat.S_ISREG(mode):
            self._add(name, mode, source.read_bytes(), mtime)
        elif stat.S_ISDIR(mode):
            self._add(name, mode, b"", mtime)
            for child in sorted(source.iterdir()):
                self.add_tree(os.path.join(name, child.name), child)

    def finish(self):
        self._add("TRAILER!!!", 0)

    def _add(self, name, mode, data=b"", mtime=0):
        name = (os.fsencode(name).lstrip(b"/") or b".") + b"\0"
        # inode, mode, uid, gid, links, mtime, size, two device pairs, name size, checksum
        fields = (0, mode, 0, 0, 1, mtime % 2**32, len(data), 0, 0, 0, 0, len(name), 0)
        header = b"070701" + b"".join(b"%08x" % field for field in fields)
        for part in (header + name, data):
            self._stream.write(part)
            self._stream.write(bytes(-len(part) % 4))
