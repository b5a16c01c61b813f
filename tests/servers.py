"""A real JupyterLab, for the tests that need one."""

import re
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from threading import Thread


@contextmanager
def serving(command, **options):
    """Start a lab on a free port, and yield its address and its token."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*map(str, command), "--no-browser", "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as server:
        log = Thread(target=server.stderr.read)  # a full pipe would stall the server
        try:
            pattern = r"(http://127.0.0.1:(\d+))/lab\S*?(?:\?token=(\w+))?$"
            found = (re.search(pattern, line) for line in server.stderr)
            address, port, token = next(match for match in found if match).groups()
            log.start()
            for _ in range(1200):  # it prints its address before it listens
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield address, token
        finally:
            server.terminate()
            if log.is_alive():
                log.join(timeout=60)
