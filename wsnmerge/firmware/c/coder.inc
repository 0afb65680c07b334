/* ---- The arithmetic coder ----
 *
 * The same calls write and read: each takes the value to write, and returns the value that is in the
 * message. So the format is stated once, and its two directions cannot drift apart.
 */

#define TALLIES_A_CONTEXT 8
#define LONGEST_PREFIX 28
#define WIDEST_NUMBER 28

typedef struct {
    uint32_t low, high, window;
    const uint8_t *in; /* NULL when it writes. */
    uint8_t *out;      /* Bytes beyond `room` are counted, but neither written nor read. */
    int32_t position, room;
    int broken; /* It has met an impossible number. */
    uint16_t (*tallies)[2];
} coder;

static uint32_t byte_at(const coder *c, int32_t place) { return place < c->room ? c->in[place] : 0; }

static void start_coder(coder *c, wsnmerge_node *node, const uint8_t *in, uint8_t *out, int32_t room)
{
    c->low = c->window = 0, c->high = UINT32_MAX;
    c->in = in, c->out = out;
    c->position = 0, c->room = room;
    c->broken = 0;
    c->tallies = node->scratch.coding.tallies;
    for (size_t t = 0; t < sizeof node->scratch.coding.tallies / sizeof *c->tallies; t++)
        c->tallies[t][0] = c->tallies[t][1] = 1;
    for (int place = 0; in && place < 4; place++) c->window = c->window << 8 | byte_at(c, place);
}

static void put_byte(coder *c, uint32_t byte)
{
    if (c->position < c->room) c->out[c->position] = (uint8_t)byte;
    c->position++;
}

/* One bit, for which a zero takes the first `width` of the interval. */
static int code_bit(coder *c, uint32_t width, int bit)
{
    uint32_t middle = c->low + width;

    if (c->in) bit = c->window > middle;
    if (bit) c->low = middle + 1;
    else c->high = middle;
    while (c->low >> 24 == c->high >> 24) {
        if (c->in) c->window = c->window << 8 | byte_at(c, 4 + c->position++);
        else put_byte(c, c->low >> 24);
        c->low <<= 8;
        c->high = c->high << 8 | 255;
    }
    return bit;
}

/* One bit, at the odds of those that a tally has counted. */
static int code_counted(coder *c, int tally, int bit)
{
    uint16_t *seen = c->tallies[tally];
    uint32_t range = c->high - c->low, total = (uint32_t)seen[0] + seen[1], quotient = range / total;

    /* range * zeros / total, without a product of more than 32 bits. */
    bit = code_bit(c, quotient * seen[0] + (range - quotient * total) * seen[0] / total, bit);
    if (total < UINT16_MAX) seen[bit]++;
    else c->broken = 1;
    return bit;
}

/* A number of `width` bits at even odds, highest first. */
static int32_t code_plain(coder *c, int width, int32_t value)
{
    int32_t found = 0;
    while (width--) found = 2 * found + code_bit(c, (c->high - c->low) / 2, (uint32_t)value >> width & 1);
    return found;
}

static int code_flag(coder *c, int context, int value)
{
    return code_counted(c, context * TALLIES_A_CONTEXT, value);
}

/* A number from 0 up: its bin in adaptive unary, its place in the bin, then its `shift` lowest bits. */
static int32_t code_natural(coder *c, int context, int shift, int32_t value)
{
    int32_t start = 0;
    int width = 0;

    if (c->in) value = 0;
    for (int passed = 0;; passed++) {
        int32_t next = start + ((int32_t)1 << width);
        int tally = context * TALLIES_A_CONTEXT + (int)least(passed, TALLIES_A_CONTEXT - 1);

        if (!code_counted(c, tally, value >> shift >= next)) break;
        start = next;
        width += passed >= 2;
        if (passed >= LONGEST_PREFIX || width + shift > WIDEST_NUMBER) {
            c->broken = 1;
            return 0;
        }
    }
    return (start << shift) + code_plain(c, width + shift, value - (start << shift));
}

static int32_t code_signed(coder *c, int context, int shift, int32_t value)
{
    int32_t size = code_natural(c, context, shift, magnitude(value));
    return size && code_plain(c, 1, value < 0) ? -size : size;
}

/* A number that was read, or `low` if it is out of bounds. */
static int checked(coder *c, int32_t value, int32_t low, int32_t high)
{
    if (low <= value && value <= high) return (int)value;
    c->broken = 1;
    return (int)low;
}
