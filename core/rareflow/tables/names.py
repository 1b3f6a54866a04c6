"""What the name of a file or a column says about it."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

type Cell = str | int | float | None

ADDRESS, PORT, TIME, IDENTIFIER = "an address", "a port", "a time", "an identifier"
THE_LABEL, SECOND_LABEL, BY_CHOICE = "the label", "a second label", "your choice"
NOT_EVERYWHERE, MOSTLY_MISSING = "not in every file", "over half of it is missing or infinite"
LABEL, SYNTHETIC = "label", "synthetic"  # what an exported table adds to its features
NEAREST_SESSION, NEAREST_DISTANCE = "nearest_session", "nearest_distance"

_SUFFIXES = {".csv", ".tsv", ".txt", ".data", ".log", ".labeled", ".binetflow", ".parquet", ".pq"}
_SOURCE, _TARGET = "src|source|client|orig", "dst|dest|destination|server|resp"
_END = f"{_SOURCE}|{_TARGET}|local|remote"
_LABELS = (  # the likeliest first
    "labels?",
    "class(es|ification|name)?",
    "attack(s|cat|category|type|name|class)?",
    ".*label.*",
    "category|traffictype|(malware)?family|threat|verdict|outcome|target|y",
    "(is)?(malicious|attack|anomaly|malware)|type",
)
_LEFT_OUT = {
    ADDRESS: f"(ipv[46])?({_END}|[sd])?((ip(v[46])?|mac|l2)(addr(ess)?)?|addr(ess)?|oui|host(name)?)"
    f"|(ip|ipv6|eth)?({_END})|id(orig|resp)h|[sd]a|sni|(requested)?servername|domain",
    PORT: f"(l4|tcp|udp)?({_END}|[sd]|ds)?port|port({_END})|id(orig|resp)p|[sd]p",
    TIME: "t[se]|date|(date|[sl])?time|.*timestamp.*|.*(first|last)(seen|switched)(ms)?"
    "|(flow)?(start|end)(time|date|ms|(milli)?seconds)?",
    IDENTIFIER: r"|u?u?id|no|idx|index(level\d+)?|row|unnamed\d*|seq|pkseqid|[sd]tcpb|tunnelparents"
    "|(flow|session|conn|connection|community|row|record|vlan)(id|no|number)|vlan|file(name)?|capture"
    "|synthetic|nearest(session|distance)",
    "a remark": "(remark|note|comment|description)s?",
    SECOND_LABEL: "|".join([*_LABELS, ".*category|difficulty(level)?|level|lastflag"]),
}
ENDPOINTS = {
    "client_ip": f"(ipv[46])?({_SOURCE}|s)(ip)?(addr(ess)?)?|idorigh",
    "client_port": f"(l4)?({_SOURCE}|s)port|idorigp",
    "server_ip": f"(ipv[46])?({_TARGET}|d)(ip)?(addr(ess)?)?|idresph",
    "server_port": f"(l4)?({_TARGET}|ds?)port|idrespp",
}
_HOST_RATES = "same_srv diff_srv same_src_port srv_diff_host serror srv_serror rerror srv_rerror"
_RATES = "serror srv_serror rerror srv_rerror same_srv diff_srv srv_diff_host"
NSL_KDD = (
    *re.findall(
        r"\w+",
        "duration protocol_type service flag src_bytes dst_bytes land wrong_fragment urgent hot "
        "num_failed_logins logged_in num_compromised root_shell su_attempted num_root num_file_creations "
        "num_shells num_access_files num_outbound_cmds is_host_login is_guest_login count srv_count",
    ),
    *(f"{name}_rate" for name in _RATES.split()),
    "dst_host_count",
    "dst_host_srv_count",
    *(f"dst_host_{name}_rate" for name in _HOST_RATES.split()),
    "label",
    "difficulty",
)


def is_table_name(path: Path) -> bool:
    return Path(path.name.lower().removesuffix(".gz")).suffix in _SUFFIXES


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def key(name: str) -> str:
    """Columns match if their names differ only in case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", folded(name))


def why_left_out(name: str) -> str | None:
    return next((why for why, pattern in _LEFT_OUT.items() if re.fullmatch(pattern, key(name))), None)


def first_match(keys: Iterable[str], *patterns: str) -> str | None:
    ordered = sorted(keys)  # the order of the columns must not matter
    return next((each for pattern in patterns for each in ordered if re.fullmatch(pattern, each)), None)


def likely_label(keys: Iterable[str]) -> str | None:
    return first_match(keys, *_LABELS)
