"""TCP roles and reassembly: ResolveSessionContext and TCPReassemble of the TCDM paper's Algorithm 1."""

from rareflow.capture import heap
from rareflow.capture.compiled import Row, compiled
from rareflow.capture.model import ACK, FIN, RST, SYN, Bytes, Exclusion, Rows
from rareflow.capture.stream import Stream, agrees, captured_bytes
from rareflow.capture.wire import ahead

_NEVER = 2**62


@compiled
def client_side(segments: Rows) -> int:
    """The side that opened the connection, or -1 if no handshake packet was captured."""
    side = -1
    for segment in segments:
        if segment.flags & (SYN | ACK) == SYN:
            side = segment.side
            break
        if segment.flags & SYN and side < 0:
            side = 1 - segment.side
    return side


@compiled
def find_anchor(segments: Rows, side: int) -> int:
    """The sequence number of a side's first byte.

    That follows its SYN; of several, the one that the peer went on to acknowledge. Without a SYN it is what
    the peer acknowledged in its own handshake packet, and otherwise the lowest number that the side sent.
    """
    acknowledged = peer_start = _NEVER
    in_handshake = False
    for segment in segments:
        if segment.side != side and segment.flags & (SYN | ACK) == SYN:
            peer_start = segment.sequence + 1
        elif segment.side != side and segment.flags & (ACK | RST) == ACK:
            acknowledged = segment.acknowledged
            in_handshake = segment.flags & SYN != 0 or (
                peer_start != _NEVER and ahead(segment.sequence, peer_start) == 0
            )
            break

    opening = lowest = _NEVER
    for segment in segments:
        if segment.side != side or segment.flags & RST:
            continue
        if segment.flags & SYN:
            start = segment.sequence + 1
            if opening == _NEVER or abs(ahead(acknowledged, start)) < abs(ahead(acknowledged, opening)):
                opening = start
        elif lowest == _NEVER or ahead(segment.sequence, lowest) < 0:
            lowest = segment.sequence
    if opening != _NEVER:
        return opening
    if in_handshake and (lowest == _NEVER or ahead(lowest, acknowledged) >= 0):
        return acknowledged
    return lowest


@compiled
def mark_idle_packets(segments: Rows, side: int, packets: Rows) -> None:
    """Mark one side's resets, repeated SYNs and FINs, and duplicate ACKs as redundant."""
    seen, acknowledged, window = 0, _NEVER, 0
    for index, segment in enumerate(segments):
        if segment.side != side:
            continue
        control = segment.flags & (SYN | FIN)
        if segment.flags & RST:
            packets[index].redundant = True
        elif segment.payload == 0:
            same_news = segment.acknowledged == acknowledged and segment.window == window
            packets[index].redundant = control & seen != 0 if control else same_news
        seen |= control
        if not segment.flags & SYN:
            acknowledged, window = segment.acknowledged, segment.window


@compiled
def reassemble(
    data: Bytes, spill: Bytes, segments: Rows, side: int, anchor: int, packets: Rows, work: Row, pieces: Rows
) -> tuple[Stream, Exclusion]:
    """One side's stream up to its first fault, and that fault. Marks packets that bring no new byte."""
    positions, waiting = work.keys, work.heap
    fault = Exclusion.NONE
    count = pending = released = highest = 0
    finish = _NEVER
    for step in range(len(segments) + 1):
        if step < len(segments):
            segment = segments[step]
            if segment.side != side or segment.flags & RST:
                continue
            opens = 1 if segment.flags & SYN else 0
            position = highest + ahead(segment.sequence + opens, anchor + highest)
            if segment.flags & FIN and position + segment.payload >= highest:
                finish = position + segment.payload
            if segment.payload == 0:
                continue
            # A keep-alive repeats the last sequence number, perhaps the FIN's, with a byte of any value.
            keep_alive = segment.payload == 1 and position in (highest - 1, finish)
            if keep_alive or (opens and position != 0):
                packets[step].redundant = True
                continue
            positions[step], highest = position, max(highest, position + segment.payload)
            heap.push(waiting, pending, positions, step)
            pending += 1

        # The extra last step steps over gaps, so that retransmissions beyond them are marked too.
        while pending and (positions[waiting[0]] <= released or step == len(segments)):
            index = heap.pop(waiting, pending, positions)
            pending -= 1
            segment, position = segments[index], positions[index]
            old = released - position
            packets[index].redundant = old >= segment.payload
            if fault == Exclusion.NONE:
                fault = _check(Stream(data, spill, pieces[:count]), segment, position, old)
                if fault in (Exclusion.NONE, Exclusion.SNAPLEN) and segment.captured > old:
                    piece = pieces[count]
                    piece.start, piece.size = released, segment.captured - old
                    piece.offset, piece.skipped = segment.payload_offset + old, old
                    piece.packet, piece.released = index, step
                    count += 1
            released = max(released, position + segment.payload)
    return Stream(data, spill, pieces[:count]), fault


@compiled
def _check(stream: Stream, segment: Row, position: int, old: int) -> Exclusion:
    """The fault, if any, in a segment whose first `old` bytes the stream already has."""
    if old < 0:
        return Exclusion.GAP
    early = max(-position, 0)
    overlap = min(old, segment.captured) - early
    if overlap > 0:
        again = captured_bytes(stream.data, stream.spill, segment.payload_offset + early, overlap)
        if not agrees(stream, position + early, again):
            return Exclusion.CONFLICT
    if segment.captured < segment.payload and old < segment.payload:
        return Exclusion.SNAPLEN
    return Exclusion.NONE
