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


def frames(size: int) -> list[int]:
    """The sizes on air of the frames that carry a message."""
    if size <= PAYLOAD:
        return [size + OVERHEAD]
    full, rest = divmod(size + NETWORK, FRAGMENT)
    first, *later = [FRAGMENT] * full + [rest] * (rest > 0)
    return [LINK + FIRST_FRAGMENT + first, *(LINK + LATER_FRAGMENT + part for part in later)]
