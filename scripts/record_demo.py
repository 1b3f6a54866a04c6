"""Record the bundled demo captures: real TLS between this script's own clients and servers.

    sudo .venv/bin/python scripts/record_demo.py

Needs Linux and iproute2, takes under a minute and replaces the captures in
`resources/rareflow_resources/demo/`. It runs on the loopback of a network namespace of its own, so
no other traffic can be recorded. The messages are seeded; keys, ports and timing differ on each run.
"""

import os
import socket
import ssl
import struct
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from random import Random
from tempfile import NamedTemporaryFile

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from demo_behaviours import BEHAVIOURS, SERVERS, Client, Connection, Messages, Server

DEMO = Path(__file__).resolve().parents[1] / "resources" / "rareflow_resources" / "demo"
HTTPS_PORT = 443
TIMEOUT_SECONDS = 10
MESSAGE_GAP_SECONDS = 0.003
CONNECTION_GAP_SECONDS = 0.02

SNAP_LENGTH = 65535
LINKTYPE_ETHERNET = 1
PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, SNAP_LENGTH, LINKTYPE_ETHERNET)
TIMEVAL = struct.Struct("ll")

# Linux and OpenSSL constants that Python does not name.
SO_TIMESTAMP = 29
SO_RCVBUFFORCE = 33
OP_TLSEXT_PADDING = 0x10


def enter_private_network() -> None:
    os.unshare(os.CLONE_NEWNET)
    # One segment a packet, as on a wire; loopback would otherwise pass large writes on whole.
    subprocess.run(["ip", "link", "set", "lo", "up", "mtu", "1500", "gso_max_segs", "1"], check=True)
    # Timestamps cost 12 bytes a packet, and tail loss probes retransmit on a busy machine.
    for setting in ("tcp_timestamps", "tcp_early_retrans"):
        Path("/proc/sys/net/ipv4", setting).write_text("0")
    # Loopback queues packets per core, so only a single core keeps them in order.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def open_tap() -> socket.socket:
    # Bound to one protocol, the socket sees a loopback packet once, on its way in.
    tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    tap.bind(("lo", socket.ETHERTYPE_IP))
    tap.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMP, 1)
    tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 8 << 20)  # A whole visit waits here.
    tap.setblocking(False)
    return tap


def drain_as_pcap_records(tap: socket.socket) -> Iterator[bytes]:
    while True:
        try:
            frame, [(_, _, timeval)], _, _ = tap.recvmsg(SNAP_LENGTH, socket.CMSG_SPACE(TIMEVAL.size))
        except BlockingIOError:
            return
        yield struct.pack("<IIII", *TIMEVAL.unpack(timeval), len(frame), len(frame)) + frame


@cache
def certificate_and_key(server: Server) -> tuple[bytes, bytes]:
    key = (
        ed25519.Ed25519PrivateKey.generate()
        if server.uses_ed25519
        else ec.generate_private_key(ec.SECP256R1())
    )
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, server.name)])
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(1)
        .not_valid_before(now)
        .not_valid_after(now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(server.name)]), critical=False)
        .sign(key, None if server.uses_ed25519 else hashes.SHA256())
    )
    key_pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(serialization.Encoding.PEM), key_pem


@cache
def server_context(server: Server) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.maximum_version = server.newest_tls
    context.num_tickets = 1
    context.set_alpn_protocols(["h2", "http/1.1"])
    with NamedTemporaryFile(buffering=0) as pem:  # The ssl module reads keys from files only.
        pem.write(b"".join(certificate_and_key(server)))
        context.load_cert_chain(pem.name)
    return context


@cache
def client_context(client: Client) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.maximum_version = client.newest_tls
    context.options &= ~OP_TLSEXT_PADDING  # It would pad most ClientHellos to 512 bytes.
    context.set_ciphers(client.tls12_ciphers)
    context.set_alpn_protocols(client.protocols)
    for server in SERVERS:
        certificate, _ = certificate_and_key(server)
        context.load_verify_locations(cadata=certificate.decode())
    return context


def converse(tls: ssl.SSLSocket, messages: Messages) -> None:
    """Send the positive messages, one record each, and wait for the negative ones."""
    tls.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for size in messages:
        if size > 0:
            time.sleep(MESSAGE_GAP_SECONDS)
            tls.sendall(bytes(size))
        elif len(tls.recv(-size)) != -size:
            raise ConnectionError(f"A message of {-size} bytes did not arrive whole")


def serve(listener: socket.socket, context: ssl.SSLContext, messages: Messages) -> None:
    tcp, _ = listener.accept()
    with context.wrap_socket(tcp, server_side=True) as tls:
        converse(tls, [-size for size in messages])
        tls.recv(1)  # The client closes first.
        tls.unwrap()


def play(connection: Connection, tickets: dict[tuple[Client, Server], ssl.SSLSession | None]) -> None:
    client, server = connection.client, connection.server
    ticket = tickets.get((client, server)) if connection.tries_resumption else None
    address = (server.address, HTTPS_PORT)
    with socket.create_server(address) as listener, ThreadPoolExecutor(1) as pool:
        served = pool.submit(serve, listener, server_context(server), connection.messages)
        tcp = socket.create_connection(address, source_address=(client.address, 0))
        with client_context(client).wrap_socket(tcp, server_hostname=server.name, session=ticket) as tls:
            converse(tls, connection.messages)
            tickets[client, server] = tls.session
            tls.unwrap()
        served.result()
    time.sleep(CONNECTION_GAP_SECONDS)  # Also lets the last ACK reach the tap.


def main() -> None:
    enter_private_network()
    socket.setdefaulttimeout(TIMEOUT_SECONDS)
    for stale in DEMO.glob("*/*.pcap"):
        stale.unlink()
    tickets: dict[tuple[Client, Server], ssl.SSLSession | None] = {}
    with open_tap() as tap:
        for behaviour in BEHAVIOURS:
            folder = DEMO / behaviour.name
            folder.mkdir(parents=True, exist_ok=True)
            for number, visit in enumerate(behaviour.visits(Random(behaviour.name)), start=1):
                for connection in visit:
                    play(connection, tickets)
                capture = folder / f"{behaviour.name}-{number:02}.pcap"
                capture.write_bytes(PCAP_HEADER + b"".join(drain_as_pcap_records(tap)))
            sizes = [capture.stat().st_size for capture in folder.glob("*.pcap")]
            print(f"{behaviour.name}: {len(sizes)} captures, {sum(sizes):,} bytes")


if __name__ == "__main__":
    main()
