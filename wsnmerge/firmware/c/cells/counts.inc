/* ---- Up to three attributes: each class's count in each cell of a shared grid. Merging is addition. ---- */

#define PLACES (CLASSES * 512u)
#define HEAVIEST 116 /* The weight of the most units that the table holds. Beyond it, the unit doubles. */
#define LARGEST_SHIFT 30
#define MOST_READINGS 20000u

/* Each count above 0 among the runs from `first` up to `last`. */
#define EACH_COUNT(cell, first, last)                        \
    for (unsigned run = (first); run < (last); run++)        \
        if (node->occupied[run])                             \
            for (u16 *cell = node->count + 16 * run, *end = cell + 16; cell < end; cell++) \
                if (*cell)

/* A coordinate's leading bits, spread out so that the cells are in Z order. */
#define TOP(j) (step_of(RANGES + j, words[j]) >> (8 - BITS))
#if D == 3
static const u8 SPREAD[8] = {0, 1, 8, 9, 64, 65, 72, 73};
#define CELL (4 * SPREAD[TOP(0)] + 2 * SPREAD[TOP(1)] + SPREAD[TOP(2)])
#elif D == 2
static const u8 SPREAD[16] = {0, 1, 4, 5, 16, 17, 20, 21, 64, 65, 68, 69, 80, 81, 84, 85};
#define CELL (2 * SPREAD[TOP(0)] + SPREAD[TOP(1)])
#else
#define CELL TOP(0)
#endif

void wsnmerge_init(wsnmerge_node *node)
{
    for (unsigned run = 0; run < CLASSES * 32; run++) node->occupied[run] = 1;
    node->stage = SENSING;
    wsnmerge_begin(node, 0);
}

void wsnmerge_begin(wsnmerge_node *node, uint32_t expected)
{
    for (unsigned run = 0; node->stage != SENT && run < CLASSES * 32; run++) {
        if (!node->occupied[run]) continue;
        node->occupied[run] = 0;
        for (int i = 0; i < 16; i++) node->count[16 * run + i] = 0;
    }
    for (int c = 0; c < CLASSES; c++) node->seen[c] = 0;
    node->total = node->mask = node->shift = node->turn = 0;
    for (; expected > 1023 && node->shift < 10; expected >>= 1) node->shift++, node->mask += node->mask + 1;
    node->stage = SENSING, node->room = MOST_READINGS;
}

int wsnmerge_add_reading(wsnmerge_node *node, const int16_t *words, int label)
{
    unsigned cell;

    if ((unsigned)label >= CLASSES) return WSNMERGE_BAD_LABEL;
    if (!node->room) return node->stage == SENSING ? WSNMERGE_FULL : WSNMERGE_OUT_OF_ORDER;
    if (node->mask && node->seen[label]++ & node->mask) return 0;
    node->room--, cell = 512u * label + CELL;
    node->count[cell]++, node->occupied[cell >> 4] = 1;
    return 0;
}

int wsnmerge_summarise(wsnmerge_node *node)
{
    int shift = 0;
    u16 unit = 1;

    if (node->stage != SENSING) return WSNMERGE_OUT_OF_ORDER;
    while ((MOST_READINGS - node->room) >> shift >= 2 * WSNMERGE_UNITS) shift++, unit += unit;
    node->room = 0;
    for (unsigned c = 0; c < CLASSES; c++) {
        u16 used = 0, lost = 0, lot = 0, carry = unit >> 1;
        int carries;

        EACH_COUNT(cell, 32 * c, 32 * c + 32) {
            used += *cell, lost += *cell < carry ? *cell : 0, lot += (cell - node->count) & 511;
        }
        /* Rounding would lose a thinly spread class. It keeps a unit or more, from cells by lot. */
        carries = lost > used >> 1;
        if (carries) carry = unit - 1 - WSNMERGE_HIGH((u16)(40503u * lot), used < unit ? used : unit);
        EACH_COUNT(cell, 32 * c, 32 * c + 32) {
            const u16 sum = *cell + carry;

            if (carries) carry = sum & (unit - 1);
            node->total += *cell = sum >> shift;
        }
    }
    node->shift += shift, node->stage = MERGING;
    return 0;
}

/* Times factor / 4096. The remainder is carried to the next count, so that the total is kept. */
static u16 scaled(u16 units, u32 factor, u16 *carry)
{
    const u32 sum = units * factor + *carry;

    *carry = sum & 4095;
    return (u16)(sum >> 12);
}

/* Gives the message's units, or 0 if it is malformed. With a node, it adds them, times factor / 4096. */
static u16 read_counts(reader from, wsnmerge_node *node, u32 factor)
{
    u16 total = 0, carry = 2048, at = 0;

    for (;; at++) {
        u16 number = get(&from, 1);

        if (number > PLACES - at) return 0;
        if ((at += number) == PLACES) return has_ended(&from) ? total : 0;
        if ((number = get(&from, 1)) >= 32767u - total) return 0;
        total += ++number;
        if (!node) continue;
        if (factor != 4096) number = scaled(number, factor, &carry);
        node->count[at] += number, node->total += number, node->occupied[at >> 4] = 1;
    }
}

int wsnmerge_merge(wsnmerge_node *node, const uint8_t *message, size_t length)
{
    reader from = {message, message, EMPTY};
    u16 sent, total;
    u32 factor = 4096;
    int shift;

    if (node->stage != MERGING) return WSNMERGE_OUT_OF_ORDER;
    if (!is_sealed(message, length)) return WSNMERGE_MALFORMED;
    from.end += length - 1;
    if ((sent = get(&from, 1)) > LARGEST_SHIFT || !(total = read_counts(from, NULL, 0))) return WSNMERGE_MALFORMED;
    shift = (int)sent;
    if (node->total) {
        const int held = lg(node->total) + 8 * node->shift, other = lg(total) + 8 * shift;
        const unsigned share = next_share(node);
        u16 carry = 2048;

        /* The finer unit loses nothing, so that the sum is the same on any tree. */
        if (node->shift < shift) shift = node->shift;
        while (lg_sum(held, other) - 8 * shift > HEAVIEST) shift++;
        factor = power(96 + (share ? move_of(held, other, 256 - share) : 0) + 8 * (node->shift - shift));
        if (factor != 4096) {
            node->total = 0;
            EACH_COUNT(cell, 0, CLASSES * 32) node->total += *cell = scaled(*cell, factor, &carry);
        }
        factor = power(96 + (share ? move_of(other, held, share) : 0) + 8 * ((int)sent - shift));
    }
    node->shift = (u8)(shift < LARGEST_SHIFT ? shift : LARGEST_SHIFT);
    read_counts(from, node, factor);
    return 0;
}

int wsnmerge_encode(wsnmerge_node *node, uint8_t *message)
{
    writer to = {message, 1};
    const u16 *after = node->count;

    if (node->stage != MERGING) return WSNMERGE_OUT_OF_ORDER;
    node->stage = SENT;
    if (!node->total) return 0;
    put(&to, node->shift, 1);
    EACH_COUNT(cell, 0, CLASSES * 32) {
        put(&to, (u16)(cell - after), 1);
        put(&to, *cell - 1, 1);
        after = cell + 1, *cell = 0, node->occupied[run] = 0; /* Which spares the next round clearing it. */
    }
    put(&to, (u16)(node->count + PLACES - after), 1);
    return seal(&to, message);
}
