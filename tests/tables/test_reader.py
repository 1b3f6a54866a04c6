import contextlib
import gzip

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import csv, parquet

from rareflow.errors import TableError
from rareflow.tables import reader
from rareflow.tables.matching import cells_of
from rareflow.tables.names import NSL_KDD, key, why_left_out
from rareflow.tables.reader import read_sheet
from tests.flows import HEADER, changed, flows, write

ROWS = flows("web", 8) + flows("scan", 4, 1)
EXPECTED = {key(name): [row[place] for row in ROWS] for place, name in enumerate(HEADER)}
PLAIN = "".join(",".join(map(str, row)) + "\n" for row in [HEADER, *ROWS])
TITLE, *BODY = PLAIN.splitlines(keepends=True)


def contents(path):
    return {name: cells_of(column) for name, column in read_sheet(path).columns.items()}


def saved(tmp_path, text, name="flows.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path / name


def with_column(name, values):
    return "".join(f"{line},{each}\n" for line, each in zip(PLAIN.splitlines(), [name, *values], strict=True))


def decimal_commas(separator):
    return "".join(
        separator.join(str(c).replace(".", ",") if isinstance(c, float) else str(c) for c in row) + "\n"
        for row in [HEADER, *ROWS]
    )


SPELLINGS = {
    "plain": PLAIN,
    "spaces": PLAIN.replace(",", ", "),
    "byte-order mark": "\ufeff" + PLAIN,
    "windows lines": PLAIN.replace("\n", "\r\n"),
    "old mac lines": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "other names": TITLE.upper().replace(" ", "_") + "".join(BODY),
    "title": "Flows of Monday, 2024\n\n" + PLAIN,
    "padded title": "Flows,2024" + "," * 13 + "\n" + "," * 14 + "\n" + PLAIN,
    "empty rows": TITLE + "\n" + "".join(BODY[:3]) + "," * 14 + "\n  \n" + "".join(BODY[3:]) + "\n\n",
    "repeated header": TITLE + "".join(BODY[:5]) + "\ufeff" + TITLE + "".join(BODY[5:]),
    "repeated title": "Flows\n" + TITLE + "".join(BODY[:5]) + "Flows\n" + TITLE + "".join(BODY[5:]),
    "protocols in capitals": PLAIN.replace("tcp", "TCP", 2),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "semicolons and decimal commas": decimal_commas(";"),
    "quoted": "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in [HEADER, *ROWS]),
    "separator at the end": PLAIN.replace("\n", ",\n"),
    "row index": "".join(f"{n or ''},{line}" for n, line in enumerate([TITLE, *BODY])),
    "repeated column": with_column("Packets", EXPECTED["packets"]),
    "repeated column, numbered": with_column("Packets.1", EXPECTED["packets"]),
    "reversed columns": "".join(",".join(map(str, row[::-1])) + "\n" for row in [HEADER, *ROWS]),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, spelling):
    assert contents(saved(tmp_path, SPELLINGS[spelling])) == EXPECTED


@pytest.mark.parametrize("spelling", ["plain", "windows lines", "old mac lines", "repeated header"])
def test_a_file_read_in_pieces_loses_no_row(tmp_path, monkeypatch, spelling):
    monkeypatch.setattr(reader, "_PIECE", 300)
    assert contents(saved(tmp_path, SPELLINGS[spelling])) == EXPECTED


def test_gzip_and_parquet_read_as_the_text_does(tmp_path):
    parquet.write_table(csv.read_csv(saved(tmp_path, PLAIN)), tmp_path / "flows.parquet")
    assert contents(saved(tmp_path, gzip.compress(PLAIN.encode()), "flows.csv.gz")) == EXPECTED
    assert contents(tmp_path / "flows.parquet") | {"timestamp": 0} == EXPECTED | {"timestamp": 0}


def test_parquet_types_become_numbers_or_text(tmp_path):
    columns = {
        "size": pa.array([1, None], pa.uint8()),
        "local": [True, False],
        "kind": pa.array(["a", None]).dictionary_encode(),
        "steps": [[1], [2, 3]],
    }
    parquet.write_table(pa.table(columns), tmp_path / "flows.parquet")
    expected = {"size": [1, None], "local": ["true", "false"], "kind": ["a", "-"], "steps": [None, None]}
    assert contents(tmp_path / "flows.parquet") == expected


def test_missing_and_infinite_numbers_are_counted(tmp_path):
    odd = dict(enumerate(["Infinity", "NaN", "", "-inf", "1e300", "?", " N/A"]))
    path = write(tmp_path / "flows.csv", changed(ROWS, "Bytes/s", odd))
    assert contents(path)["bytess"][:8] == ["inf", None, None, "-inf", "inf", None, None, ROWS[7][7]]
    assert read_sheet(path).missing["bytess"] == 7


def test_a_windows_dash_is_a_dash(tmp_path):
    text = PLAIN.replace(",scan", ",Web \N{EN DASH} XSS").encode("cp1252")
    assert contents(saved(tmp_path, text))["label"][-1] == "Web - XSS"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        (TITLE, "no row with a number"),
        ("".join(BODY), "no header row"),
        ("Just some notes\nabout nothing\n", "is no table"),
        ('{"ts": 1, "uid": 2}\n', "is JSON"),
        (PLAIN.encode("utf-16"), "not UTF-8"),
        (PLAIN.replace(",scan", ",é").encode("cp1252"), "not UTF-8"),
        (PLAIN + "1,2,3\n", "a row of 3 cells under a header of 15.*'1,2,3'"),
        (with_column("packets", range(12)), "two columns named 'packets'"),
        (with_column("Size", [*range(11), "12 kB"]), "'12 kB' among the numbers of 'Size'"),
        (with_column("Size", ["12 ms"] * 12), "'12 ms' among the numbers"),
        (with_column("Size", ["1-"] * 12), "'1-' among the numbers"),
        (with_column("Size", ['"1,234.5"'] * 12), "'1,234.5' among the numbers"),
        (with_column("Size", ['"1,5"'] * 12), "1,5 in 'Size', beside numbers with a point"),
        ("Size;Label\n1,234;a\n12;b\n", "decimals or thousands"),
        (b"PAR1 and then nothing", "is damaged"),
    ],
)
def test_what_is_ambiguous_or_broken_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(TableError, match=cause):
        read_sheet(saved(tmp_path, text))


def test_limits_are_refused(tmp_path, monkeypatch):
    wide = write(tmp_path / "wide.csv", [[1] * 2001], [f"c{n}" for n in range(2001)])
    with pytest.raises(TableError, match="2,001 columns"):
        read_sheet(wide)
    monkeypatch.setattr(reader, "MAX_BYTES", 1000)
    with pytest.raises(TableError, match="is larger than"):
        read_sheet(wide)


@pytest.mark.parametrize("width", [41, 42, 43, 44])
def test_nsl_kdd_needs_no_header(tmp_path, width):
    row = [7, "tcp", "http", "SF", *range(37), "neptune", 21, ""][:width]
    found = contents(write(tmp_path / "KDDTrain+.txt", [row, row], header=None))
    assert list(found) == [key(name) for name in NSL_KDD[:width]]
    assert (found["service"], found["count"], found["dsthostsrvrerrorrate"]) == (
        ["http"] * 2,
        [18] * 2,
        [36] * 2,
    )


@pytest.mark.parametrize("before_labels", ["\t", "   "])
def test_a_zeek_log_keeps_connections_that_sent_nothing(tmp_path, before_labels):
    lines = [
        "#separator \\x09",
        "#set_separator\t,",
        "#fields\tts\tid.orig_h\tservice\tduration\torig_bytes\tresp_bytes\tconn_state\ttunnel_parents|label",
        "#types\ttime\taddr\tstring\tinterval\tcount\tcount\tstring\tset[string]|string",
        "1.5\t10.0.0.1\tssl,http\t0.25\t10\t20\tSF\t-|Benign",
        "2.5\t10.0.0.2\t-\t-\t-\t-\tS0\t(empty)|Scan",
        "#close\t2024-01-01",
    ]
    found = contents(saved(tmp_path, ("\n".join(lines).replace("|", before_labels) + "\n") * 2, "conn.log"))
    assert found["duration"] == [0.25, 0] * 2
    assert (found["service"], found["label"]) == (["ssl,http", "-"] * 2, ["Benign", "Scan"] * 2)


@pytest.mark.parametrize(
    ("why", "names"),
    [
        ("an address", "Src IP, Source IP, id.resp_h, srcip, IPV4_DST_ADDR, src_mac, ip.src, DstAddr"),
        ("a port", " Destination Port, Dst Port, id.orig_p, sport, dsport, L4_SRC_PORT, tcp.srcport"),
        ("a time", "Timestamp, ts, StartTime, Stime, bidirectional_first_seen_ms"),
        ("an identifier", "id, Flow ID, uid, Unnamed: 0, community_id"),
        ("a second label", "Attempted Category, difficulty, detailed-label, attack_cat"),
        (None, "orig_ip_bytes, dst_host_count, dst_host_same_src_port_rate, Total TCP Flow Time, ICMP Type"),
        (None, "protocol_type, is_host_login, duration, src_bytes, Flow IAT Mean, local_orig, service"),
    ],
)
def test_names_tell_what_is_no_feature(why, names):
    assert {why_left_out(name) for name in names.split(",")} == {why}


def test_values_tell_what_is_no_feature_under_any_name(tmp_path):
    rows = [[f"10.0.0.{n % 3}", "03/07/2017 08:55", f"x{n}", n + 5, n % 7, "a"] for n in range(120)]
    sheet = read_sheet(write(tmp_path / "flows.csv", rows, ["wer", "wann", "was", "zeile", "menge", "art"]))
    assert sheet.left_out == {
        "wer": "an address",
        "wann": "a time",
        "was": "an identifier",
        "zeile": "an identifier",
    }


@given(
    st.lists(st.tuples(st.floats(-1e30, 1e30), st.integers(-(10**9), 10**9)), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_numbers_survive_exactly(tmp_path_factory, rows, separator):
    path = write(tmp_path_factory.getbasetemp() / "numbers.csv", rows, ["rate", "size"], delimiter=separator)
    assert list(zip(*contents(path).values(), strict=True)) == rows


@given(st.integers(0, len(PLAIN)), st.integers(0, 40), st.text(',;"\n\t#-.0a\ufeff\0é', max_size=6))
def test_damage_gives_a_table_or_a_table_error(tmp_path_factory, start, length, noise):
    path = saved(tmp_path_factory.getbasetemp(), PLAIN[:start] + noise + PLAIN[start + length :])
    with contextlib.suppress(TableError):
        assert len({len(column) for column in read_sheet(path).columns.values()}) == 1
