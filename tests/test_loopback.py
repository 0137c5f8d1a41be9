import socket

from steelflow.loopback import listen


def test_connections_are_local_and_send_at_once():
    with (
        listen(0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as served,
    ):
        assert listener.getsockname()[0] == "127.0.0.1"
        assert served.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
