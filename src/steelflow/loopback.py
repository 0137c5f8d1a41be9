"""The socket on which a server of steelflow's own listens."""

import socket


def listen(port: int) -> socket.socket:
    """Listen on this machine only. Port 0 is any free one."""
    listener = socket.create_server(("127.0.0.1", port))
    # Connections inherit this. asyncio sets it only on its own sockets, and without it answers wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
