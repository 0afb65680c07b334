"""The sizes of frames that carry UDP over IPv6, compressed and fragmented by 6LoWPAN (RFC 6282, RFC 4944)."""

LINK = 6 + 23
"""The headers of the physical layer and of the MAC, with addresses of 8 bytes and the checksum."""
NETWORK = 2 + 1 + 8 + 8 + 4
"""The compressed header, the hop limit, the two interface identifiers of a relayed packet, and UDP's."""
FIRST_FRAGMENT, LATER_FRAGMENT = 4, 5
FRAGMENT = 96
"""The most that fits beside those in 127 bytes, as a multiple of 8."""

OVERHEAD = LINK + NETWORK
PAYLOAD = 6 + 127 - OVERHEAD
"""The most that needs no fragments."""
DATAGRAM = 1280 - 48
"""The most that fits Contiki-NG's buffer for a packet, beside the whole headers of IPv6 and UDP."""


def frames(size: int) -> list[int]:
    """The sizes on air of the frames that carry a message."""
    if size <= PAYLOAD:
        return [size + OVERHEAD]
    whole = size + NETWORK
    first, *later = (min(whole - sent, FRAGMENT) for sent in range(0, whole, FRAGMENT))
    return [LINK + FIRST_FRAGMENT + first, *(LINK + LATER_FRAGMENT + part for part in later)]


def largest(buffers: int) -> int:
    """The largest message that a stack with so many queue buffers sends."""
    return min(max((buffers - 1) * FRAGMENT - NETWORK, PAYLOAD), DATAGRAM)
