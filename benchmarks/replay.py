"""Sends a topic's stored record batches to another. A real producer would take a third of the machine from the test."""

import socket
import struct

import google_crc32c

_PRODUCE, _VERSION, _LEADER_ONLY, _NO_NAME = 0, 3, 1, -1


def stored_batches(folder):
    """The batches in a partition's folder, each with its number of messages."""
    for segment in sorted(folder.glob("*.log")):
        data, at = memoryview(segment.read_bytes()), 0
        while at < len(data):
            end = at + 12 + struct.unpack_from(">i", data, at + 8)[0]
            yield data[at:end], struct.unpack_from(">i", data, at + 57)[0]
            at = end


def edited(batch, old, new):
    """With some bytes of its messages replaced by as many others."""
    checked = bytes(batch[21:]).replace(old, new)
    return b"".join([batch[:17], struct.pack(">I", google_crc32c.value(checked)), checked])


class Replayer:
    def __init__(self, address, topic):
        host, _, port = address.rpartition(":")
        self._socket, self._topic = socket.create_connection((host, int(port))), topic.encode()
        self._answers = self._socket.makefile("rb")

    def send(self, batch, partition):
        head = struct.pack(">hhihhhi", _PRODUCE, _VERSION, 0, _NO_NAME, _NO_NAME, _LEADER_ONLY, 30_000)
        place = struct.pack(f">ih{len(self._topic)}sii", 1, len(self._topic), self._topic, 1, partition)
        # The broker wants offsets to start at 0, and gives them its own.
        request = b"".join([head, place, struct.pack(">iq", len(batch), 0), batch[8:]])
        self._socket.sendall(struct.pack(">i", len(request)) + request)
        answer = self._answers.read(int.from_bytes(self._answers.read(4)))
        [error] = struct.unpack_from(">h", answer, 4 + len(place))
        assert error == 0, f"Kafka error {error}"
