"""What the demo's clients and servers say to each other; `record_demo.py` plays and records it.

Every behaviour draws on the same clients, servers and exchanges, only in different proportions,
so no single handshake or message gives its class away.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from random import Random
from ssl import TLSVersion

# Plaintext sizes in the order sent: positive from the client, negative from the server.
Messages = list[int]
# Takes the size of the request header, which stays the same throughout a visit.
Exchange = Callable[[Random, int], Messages]

LARGEST_MESSAGE = 4000
RESUMPTION_CHANCE = 0.4


@dataclass(frozen=True)
class Client:
    address: str
    newest_tls: TLSVersion
    tls12_ciphers: str
    protocols: tuple[str, ...]
    header_size: int


@dataclass(frozen=True)
class Server:
    name: str
    address: str
    newest_tls: TLSVersion
    uses_ed25519: bool


@dataclass(frozen=True)
class Connection:
    client: Client
    server: Server
    tries_resumption: bool
    messages: Messages


@dataclass(frozen=True)
class Behaviour:
    """Each mapping gives the relative weights of its keys."""

    name: str
    connection_count: int
    exchanges_per_connection: tuple[int, int]
    clients: Mapping[Client, int]
    servers: Mapping[Server, int]
    exchanges: Mapping[Exchange, int]

    def visits(self, rng: Random) -> Iterator[list[Connection]]:
        remaining = self.connection_count
        while remaining:
            count = min(remaining, rng.randint(2, 4))
            remaining -= count
            client = pick(rng, self.clients)
            header = around(rng, client.header_size, spread=0.2)
            yield [self.connection(rng, client, header) for _ in range(count)]

    def connection(self, rng: Random, client: Client, header: int) -> Connection:
        exchanges = [pick(rng, self.exchanges) for _ in range(rng.randint(*self.exchanges_per_connection))]
        messages = [size for exchange in exchanges for size in exchange(rng, header)]
        return Connection(client, pick(rng, self.servers), rng.random() < RESUMPTION_CHANCE, messages)


def pick[T](rng: Random, weights: Mapping[T, int]) -> T:
    return rng.choices(list(weights), list(weights.values()))[0]


def around(rng: Random, median: int, spread: float = 0.4) -> int:
    return min(math.ceil(rng.lognormvariate(math.log(median), spread)), LARGEST_MESSAGE)


def fetch(rng: Random, header: int) -> Messages:
    return [header + around(rng, 30), -around(rng, 90, spread=0.2), -around(rng, 240, spread=0.9)]


def poll(rng: Random, header: int) -> Messages:
    return [header + rng.randint(8, 16), -rng.choice((42, 42, 58, around(rng, 110)))]


def report(rng: Random, header: int) -> Messages:
    return [header + rng.randint(20, 28), around(rng, 150), -rng.choice((42, 58))]


def upload(rng: Random, header: int) -> Messages:
    chunk = rng.choices((256, 512, 2048), (12, 4, 1))[0]
    whole_chunks = [chunk] * rng.randint(1, 2)
    return [header + around(rng, 30), *whole_chunks, rng.randint(1, 256), -around(rng, 60, spread=0.2)]


def send_text(rng: Random, header: int) -> Messages:
    return [around(rng, 70, spread=0.6), -rng.choice((18, 42))]


def receive_text(rng: Random, header: int) -> Messages:
    return [-around(rng, 80, spread=0.6), 18]


def ping(rng: Random, header: int) -> Messages:
    return [17, -17]


def take_order(rng: Random, header: int) -> Messages:
    return [header + rng.randint(8, 16), -around(rng, 110), around(rng, 120, spread=0.7), -42]


BROWSER = Client("127.0.1.11", TLSVersion.TLSv1_3, "ECDHE+AESGCM:ECDHE+CHACHA20", ("h2", "http/1.1"), 110)
LIBRARY = Client("127.0.1.12", TLSVersion.TLSv1_3, "ECDHE+AESGCM", ("http/1.1",), 85)
LEGACY = Client("127.0.1.13", TLSVersion.TLSv1_2, "ECDHE+AES128", (), 70)

WWW = Server("www.portal.example", "127.0.2.21", TLSVersion.TLSv1_3, uses_ed25519=False)
API = Server("api.cloud.example", "127.0.2.22", TLSVersion.TLSv1_3, uses_ed25519=True)
EDGE = Server("edge.cdn.test", "127.0.2.23", TLSVersion.TLSv1_2, uses_ed25519=False)
STORE = Server("store.cloud.example", "127.0.2.24", TLSVersion.TLSv1_2, uses_ed25519=True)
SERVERS = (WWW, API, EDGE, STORE)

BEHAVIOURS = (
    Behaviour(
        "browsing",
        connection_count=156,
        exchanges_per_connection=(1, 4),
        clients={BROWSER: 7, LIBRARY: 1, LEGACY: 2},
        servers={WWW: 4, API: 1, EDGE: 4, STORE: 1},
        exchanges={fetch: 14, poll: 2, report: 1, ping: 1},
    ),
    Behaviour(
        "chat",
        connection_count=136,
        exchanges_per_connection=(3, 8),
        clients={BROWSER: 4, LIBRARY: 4, LEGACY: 2},
        servers={WWW: 2, API: 4, EDGE: 3, STORE: 1},
        exchanges={send_text: 7, receive_text: 7, ping: 3, poll: 2, fetch: 1},
    ),
    Behaviour(
        "telemetry",
        connection_count=144,
        exchanges_per_connection=(1, 4),
        clients={BROWSER: 2, LIBRARY: 4, LEGACY: 4},
        servers={WWW: 1, API: 4, EDGE: 3, STORE: 2},
        exchanges={report: 14, poll: 3, ping: 1, fetch: 1},
    ),
    Behaviour(
        "file-sync",
        connection_count=112,
        exchanges_per_connection=(2, 4),
        clients={BROWSER: 2, LIBRARY: 5, LEGACY: 3},
        servers={WWW: 1, API: 2, EDGE: 2, STORE: 5},
        exchanges={upload: 6, fetch: 4, poll: 6, report: 1},
    ),
    Behaviour(
        "beacon",
        connection_count=42,
        exchanges_per_connection=(2, 5),
        clients={BROWSER: 2, LIBRARY: 3, LEGACY: 5},
        servers={WWW: 2, API: 2, EDGE: 5, STORE: 1},
        exchanges={poll: 12, take_order: 4, report: 1, ping: 1},
    ),
    Behaviour(
        "exfiltration",
        connection_count=44,
        exchanges_per_connection=(2, 3),
        clients={BROWSER: 1, LIBRARY: 5, LEGACY: 4},
        servers={WWW: 1, API: 3, EDGE: 2, STORE: 4},
        exchanges={upload: 12, report: 3, take_order: 2, poll: 1},
    ),
)
