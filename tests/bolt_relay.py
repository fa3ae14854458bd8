"""A relay on loopback in front of a Bolt server, which can break the connection or drop a row."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def relay(port, on_request=lambda data: data, on_reply=lambda data: data):
    """Its port. Each function returns the bytes to pass on, or None to close the connection."""

    def pump(source, sink, edit):
        with suppress(OSError):
            while (data := source.recv(1 << 20)) and (data := edit(data)) is not None:
                sink.sendall(data)
        for end in source, sink:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server:
                replies = threading.Thread(target=pump, args=(server, self.request, on_reply))
                replies.start()
                pump(self.request, server, on_request)
                replies.join()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield listener.server_address[1]
        finally:
            listener.shutdown()
