import pytest

import rareflow
from rareflow.project.times import parse_time
from tests.building import EPOCH


@pytest.mark.parametrize(
    ("expression", "ids"),
    [
        ("", [0, 1, 2, 3, 4]),
        ("label == WEB", [0, 1]),
        ("not tls", [4]),
        ("sni matches '*.test' and not (label = mail and port == 443)", [1, 2]),
        ("sni contains shop or protocol == udp and port == 53", [0, 4]),
        ("ip in 10.9.0.0/16", [1, 3]),
        ("ip != 10.0.0.1", [2]),
        ("server_ip in 2001:db8::/32", [2]),
        ("server_port in 50-443", [0, 1, 3, 4]),
        ("records >= 3", [0, 2]),
        ('time >= "2023-11-15"', [2, 3, 4]),
        ("file == monday.pcap", [0, 1]),
        ("excluded contains udp", [4]),
        ("shared > 1", [1, 3]),
        ("""label == "x'); drop table captures; --" """, []),
    ],
)
def test_filter(office, expression, ids):
    assert [session.id for session, _ in rareflow.sessions(office, expression)] == ids


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("colour == red", "no field 'colour'"),
        ("port ==", "needs a value"),
        ("port == web", "needs a number"),
        ("ip in 10.0.0/8", "not an IP address"),
        ("sni > 3", "cannot compare"),
        ("(tls", "closing parenthesis"),
        ("sni == 'x", "unclosed quote"),
        ("tls tls", "Expected 'and' or 'or'"),
        pytest.param("(" * 5000, "nested too deeply", id="deep"),
        ("time > 01/02/2024", "day first or month first"),
        ("time > 09:30", "no whole date"),
    ],
)
def test_a_bad_filter_names_its_fault(office, expression, cause):
    with pytest.raises(rareflow.RareflowError, match=cause):
        list(rareflow.sessions(office, expression))


@pytest.mark.parametrize(
    "text",
    [
        *("1700000000", "1700000000000", "1700000000,0", "2023-11-14T22:13:20Z", "2023-11-14 23:13:20+01:00"),
        *(
            "14.11.2023 22:13:20",
            "11/14/2023 10:13:20 PM",
            "Nov 14, 2023 22:13:20",
            "2023-11-14 23:13:20 UTC+1",
        ),
    ],
)
def test_spellings_of_one_time(text):
    assert parse_time(text) == EPOCH
