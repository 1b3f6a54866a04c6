import pytest

import rareflow
from tests.building import EPOCH, conversation, datagram, pcap


@pytest.fixture
def office(tmp_path):
    """Sessions 0 and 1 are in web/monday.pcap, and 2, 3 and 4 in mail/tuesday.pcap, a day later."""
    shop = conversation(name="shop.example.com")
    ads = conversation([200, -9], "ads.test", client=("10.0.0.1", 40001), server=("10.9.0.1", 443))
    mail = conversation(name="mail.test", client=("2001:db8::1", 50000), server=("2001:db8::2", 993))
    for name, packets, days in (
        ("web/monday", shop + ads, 0),
        ("mail/tuesday", [*mail, *ads, datagram(b"x")], 1),
    ):
        path = tmp_path / "in" / f"{name}.pcap"
        path.parent.mkdir(parents=True)
        path.write_bytes(pcap(packets, start=EPOCH + days * 86_400 * 10**9))
        rareflow.import_captures(tmp_path / "office", path.parent)
    return tmp_path / "office"


@pytest.fixture
def labels(office):
    """Applies an edit, if one is given, and lists the labels."""

    def after(edit=None):
        if edit:
            rareflow.apply_labels(office, edit)
        return ["(ignore)" if session.ignored else session.label for session, _ in rareflow.sessions(office)]

    return after
