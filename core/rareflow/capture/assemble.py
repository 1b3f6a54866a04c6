"""The second pass: turn each flow's segments into a session, its packets and its TLS records."""

from typing import NamedTuple

from rareflow.capture import heap, limits, tcp
from rareflow.capture.compiled import Row, compiled, inlined, kernel
from rareflow.capture.hello import NAME_BYTES, server_name, starts_client_hello, starts_ssl2_hello
from rareflow.capture.model import HEAD_PACKETS, TCP, Batch, Bytes, Exclusion, Rows
from rareflow.capture.preamble import skip_preamble
from rareflow.capture.stream import Stream, captured_bytes, read, stream_size
from rareflow.capture.tls import NO_HEAD, Heads, merge_by_completion, read_records, starts_record
from rareflow.capture.wire import copy, peek, peek32

_QUIC_VERSIONS = (1, 0x6B3343CF)  # RFC 9000 and RFC 9369
_QUIC_FAMILIES = (0xFF00, 0x5130, 0xFACE)  # IETF drafts, Google's and Meta's


class Work(NamedTuple):
    """Room to work on one flow. The arrays before `records` hold a row for each segment of the largest."""

    segments: Rows
    keys: Rows
    heap: Rows
    origins: Rows
    client_pieces: Rows
    server_pieces: Rows
    records: Rows
    client_bytes: Bytes
    server_bytes: Bytes
    head_bytes: int  # kept of each packet


@kernel
def assemble(
    data: Bytes, spill: Bytes, segments: Rows, flows: Rows, work: Work, out: Batch, exclusions: Rows
) -> tuple[int, tuple[int, int, int, int, int]]:
    """Assemble flows until `out` is full. Returns how many, and how much of each array of `out` they fill."""
    done = sessions = packets = records = heads = text = 0
    for flow in flows:
        if flow.segments:
            rest = Batch(
                out.sessions[sessions:],
                out.packets[packets : packets + flow.segments],
                out.records[records:],
                out.heads[heads:],
                out.text[text:],
            )
            if not _has_room(rest, flow, work.head_bytes):
                break
            session = rest.sessions[0]
            _assemble_session(data, spill, _in_time_order(segments, flow, work), flow, work, rest)
            if session.records > len(rest.records):
                break
            exclusions[session.excluded] += 1
            sessions += 1
            packets += session.packets
            records += session.records
            heads += session.head_bytes
            text += session.name_bytes
            text += session.comment_bytes
        done += 1
    return done, (sessions, packets, records, heads, text)


@compiled
def _has_room(out: Batch, flow: Row, head_bytes: int) -> bool:
    return bool(
        len(out.sessions) > 0
        and len(out.packets) == flow.segments
        and len(out.heads) >= HEAD_PACKETS * head_bytes
        and len(out.text) >= NAME_BYTES + limits.COMMENT_BYTES
    )


@inlined
def _in_time_order(segments: Rows, flow: Row, work: Work) -> Rows:
    """A flow's segments by time, and then by their place in the capture."""
    count, number, in_order = flow.segments, flow.last_segment, True
    for index in range(count - 1, -1, -1):
        work.segments[index] = segments[number]
        work.origins[index], work.keys[index] = number, segments[number].time
        in_order &= index == count - 1 or work.keys[index] <= work.keys[index + 1]
        number = segments[number].previous
    if not in_order:
        for index in range(count):
            heap.push(work.heap, index, work.keys, index)
        for index in range(count):
            work.segments[index] = segments[work.origins[heap.pop(work.heap, count - index, work.keys)]]
    return work.segments[:count]


@compiled
def _assemble_session(data: Bytes, spill: Bytes, segments: Rows, flow: Row, work: Work, out: Batch) -> None:
    session = out.sessions[0]
    opener = tcp.client_side(segments)
    client = opener if opener >= 0 else _likely_client(flow, segments[0].side)
    _describe(session, flow, client, segments, out.packets)
    if flow.protocol == TCP:
        excluded = _assemble_tcp(data, spill, segments, client, opener >= 0, work, out)
    else:
        first = captured_bytes(data, spill, segments[0].payload_offset, segments[0].captured)
        excluded = Exclusion.QUIC if _starts_quic(first) else Exclusion.NOT_TCP
    session.excluded = excluded.value
    comment = data[flow.comment_offset : flow.comment_offset + flow.comment_bytes]
    session.comment_bytes = copy(comment, out.text[session.name_bytes :])


@compiled
def _likely_client(flow: Row, first_sender: int) -> int:
    """Without a handshake: the first sender, unless its port is a service's and its peer's is not."""
    own, peer = flow.port[first_sender], flow.port[1 - first_sender]
    answers = own < 1024 <= peer or (flow.protocol == TCP and own < 32768 <= peer)
    return 1 - first_sender if answers else first_sender


@compiled
def _starts_quic(payload: Bytes) -> bool:
    version = peek32(payload, 1)
    return bool(peek(payload, 0) & 0x80 and (version in _QUIC_VERSIONS or version >> 16 in _QUIC_FAMILIES))


@compiled
def _describe(session: Row, flow: Row, client: int, segments: Rows, packets: Rows) -> None:
    server = 1 - client
    session.client_high, session.client_low = flow.high[client], flow.low[client]
    session.server_high, session.server_low = flow.high[server], flow.low[server]
    session.client_port, session.server_port = flow.port[client], flow.port[server]
    session.protocol, session.vlan = flow.protocol, flow.vlan
    session.start, session.end, session.packets = segments[0].time, segments[-1].time, len(segments)
    session.bytes = session.records = session.head_bytes = session.name_bytes = session.first_sequence = 0
    for index, segment in enumerate(segments):
        packet = packets[index]
        packet.time, packet.direction = segment.time, 1 if segment.side == client else -1
        packet.frame_offset, packet.frame_bytes = segment.frame_offset, segment.frame_bytes
        packet.length, packet.payload, packet.link = segment.length, segment.payload, segment.link
        packet.flags, packet.window = segment.flags, segment.window
        packet.head_bytes, packet.redundant = 0, False
        session.bytes += segment.length


@compiled
def _assemble_tcp(
    data: Bytes, spill: Bytes, segments: Rows, client: int, opened: bool, work: Work, out: Batch
) -> Exclusion:
    session, packets, server = out.sessions[0], out.packets, 1 - client
    tcp.mark_idle_packets(segments, client, packets)
    tcp.mark_idle_packets(segments, server, packets)
    session.first_sequence = anchor = tcp.find_anchor(segments, client)
    sent, sent_fault = tcp.reassemble(
        data, spill, segments, client, anchor, packets, work, work.client_pieces
    )
    anchor = tcp.find_anchor(segments, server)
    received, fault = tcp.reassemble(data, spill, segments, server, anchor, packets, work, work.server_pieces)
    if not opened:
        return Exclusion.MID_STREAM
    if sent_fault != Exclusion.NONE:
        fault = sent_fault
    if stream_size(sent) + stream_size(received) == 0 and fault == Exclusion.NONE:
        return Exclusion.NO_DATA
    if _is_one_sided(segments):
        return Exclusion.ONE_SIDED

    client_start = server_start = 0
    opening = read(sent, 0, work.client_bytes[:6])
    if not starts_client_hello(opening):
        if len(opening) < 6 and sent_fault != Exclusion.NONE:
            return sent_fault
        if starts_record(opening):  # the hello rode on a SYN that was not captured
            return Exclusion.MID_STREAM
        if starts_ssl2_hello(opening):
            return Exclusion.SSL2
        client_start, server_start = skip_preamble(
            read(sent, 0, work.client_bytes), read(received, 0, work.server_bytes)
        )
        if client_start < 0:
            return Exclusion.NOT_TLS
    session.name_bytes = copy(server_name(sent, client_start, work.client_bytes), out.text)
    return _assemble_tls(sent, client_start, received, server_start, fault, segments, work, out)


@compiled
def _is_one_sided(segments: Rows) -> bool:
    sides = 0
    for segment in segments:
        sides |= 1 << segment.side
    return sides != 3


@compiled
def _assemble_tls(
    sent: Stream,
    client_start: int,
    received: Stream,
    server_start: int,
    fault: Exclusion,
    segments: Rows,
    work: Work,
    out: Batch,
) -> Exclusion:
    session, offsets, header = out.sessions[0], work.keys, work.client_bytes
    heads = Heads(out.heads, offsets, work.head_bytes)
    session.head_bytes = _blank_heads(segments, out.packets, heads)
    first, first_fault = read_records(sent, client_start, 1, work.records, header, heads)
    rest = work.records[first:]
    second, second_fault = read_records(received, server_start, -1, rest, header, heads)
    for found in (fault, first_fault, second_fault):
        if found != Exclusion.NONE:
            return found
    session.records = min(first + second, limits.RECORDS_PER_SESSION + 1)
    if session.records <= len(out.records):
        merge_by_completion(work.records[:first], rest[:second], out.packets, out.records)
    return Exclusion.NONE if session.records else Exclusion.NO_RECORD


@compiled
def _blank_heads(segments: Rows, packets: Rows, heads: Heads) -> int:
    """Give each packet of the payload image a blank head, and return their total size."""
    size = rows = 0
    for index, segment in enumerate(segments):
        heads.offsets[index] = NO_HEAD
        if rows < HEAD_PACKETS and not packets[index].redundant:
            heads.offsets[index] = size
            packets[index].head_bytes = min(segment.captured, heads.longest)
            size += packets[index].head_bytes
            rows += 1
    heads.data[:size] = 0
    return size
