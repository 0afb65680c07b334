/* ---- Exp-Golomb codes, highest bit first, and the checksum that ends a message. ---- */

static u8 checksum(const u8 *at, const u8 *end)
{
    u8 crc = WSNMERGE_MARK;

    while (at < end) crc = CRC[crc ^ *at++];
    return crc;
}

static int is_sealed(const u8 *message, size_t length)
{
    return length > 1 && checksum(message, message + length - 1) == message[length - 1];
}

/* `bits` holds those of the next byte so far, after a leading 1. */
typedef struct { u8 *at; unsigned bits; } writer;

/* The number plus `first`, which is 2 to the code's order, after a zero for each bit that this has more. */
static void put(writer *to, u16 number, u16 first)
{
    unsigned bits = to->bits, top = first;
    const unsigned code = number + first;

    ROLLED for (const unsigned half = code >> 1; top <= half; top <<= 1) {
        if ((bits <<= 1) > 255) *to->at++ = (u8)bits, bits = 1;
    }
    ROLLED do {
        bits <<= 1;
        if (code & top) bits++;
        if (bits > 255) *to->at++ = (u8)bits, bits = 1;
    } while (top >>= 1);
    to->bits = bits;
}

static int seal(writer *to, u8 *message)
{
    if (to->bits > 1) {
        while (to->bits < 256) to->bits <<= 1;
        *to->at++ = (u8)to->bits;
    }
    *to->at = checksum(message, to->at);
    return (int)(to->at - message) + 1;
}

/* `bits` holds the unread ones of a byte at its top, before a closing 1. */
typedef struct { const u8 *at, *end; u16 bits; } reader;
#define EMPTY 0x8000u
#define BAD 0xFFFFu /* Above every number that a message may hold. */

#define NEXT_BIT(bit)                           \
    if (bits == EMPTY) {                        \
        if (from->at == from->end) return BAD;  \
        bits = (u16)(*from->at++ * 256u + 128); \
    }                                           \
    bit = bits >= 0x8000u, bits = (u16)(bits << 1)

static u16 get(reader *from, u16 first)
{
    u16 bits = from->bits, code = 1, top = first;
    int bit;

    for (;;) {
        NEXT_BIT(bit);
        if (bit) break;
        if (top == 0x8000u) return BAD;
        top = (u16)(top << 1);
    }
    while (code < top) {
        NEXT_BIT(bit);
        code += code;
        if (bit) code++;
    }
    from->bits = bits;
    return (u16)(code - first);
}

/* Whether nothing is left but the zeros that fill the last byte. */
static int has_ended(const reader *from)
{
    return from->at == from->end && !(from->bits & (from->bits - 1u));
}
