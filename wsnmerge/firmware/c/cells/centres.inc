/* ---- Messages of centres. ---- */

#define FIRST_LEVEL 8
#define FIRST_WEIGHT 28
#define STEP (256 >> BITS)

/* 0, -1, 1, -2... as 0, 1, 2, 3... */
static inline u16 folded(int change) { return (u16)(change < 0 ? -change - change - 1 : change + change); }

/* A number that was sent as its folded change. What went wrong comes out as too large. */
static inline u16 changed(reader *from, u16 before, u16 first)
{
    const u16 change = get(from, first);

    return (u16)(before + (change & 1 ? ~(change >> 1) : change >> 1));
}

/* A child's message, apart from its centres, which wait behind the node's own. */
typedef struct {
    u8 nodes, centres, total[CLASSES];
    u16 variance[D];
} arrival;

static int read_centres(reader *from, arrival *child, centre *e)
{
    u8 sent[CLASSES], cell[D];
    u16 number, first, level = FIRST_LEVEL, weight = FIRST_WEIGHT;

    if ((number = get(from, 1)) >= MOST_NODES || (first = get(from, 2)) > 2) return 0;
    child->nodes = (u8)(number + 1), child->centres = 0, first = 1u << first;
    for (int c = 0; c < CLASSES; c++) {
        if ((number = get(from, 2)) > (u16)(WSNMERGE_MOST - child->centres)) return 0;
        child->centres += sent[c] = (u8)number;
    }
    for (int j = 0; j < D; j++) {
        if ((level = changed(from, level, 1)) < 3 || level > 15) return 0;
        child->variance[j] = 1u << level, cell[j] = 1 << (BITS - 1);
    }
    for (int c = 0; c < CLASSES; c++) {
        u8 total = 0;

        for (; sent[c]--; e++) {
            if ((weight = changed(from, weight, 4)) < 1 || weight > HEAVIEST / 2) return 0;
            e->label = (u8)c, e->weight = (u8)(2 * weight);
            total = total ? heavier(total, e->weight) : e->weight;
            for (int j = 0; j < D; j++) {
                if ((number = changed(from, cell[j], first)) >= 1 << BITS) return 0;
                cell[j] = (u8)number, e->at[j] = (u8)(number * STEP + STEP / 2);
            }
        }
        child->total[c] = total;
    }
    return child->centres && has_ended(from);
}

static int weight_of(const u8 *total)
{
    u8 sum = 0;

    for (int c = 0; c < CLASSES; c++) {
        if (total[c]) sum = sum ? heavier(sum, total[c]) : total[c];
    }
    return sum;
}

static u8 moved(int weight) { return (u8)(weight < 2 ? 2 : weight > HEAVIEST ? HEAVIEST : weight); }

static void reweigh(centre *e, int centres, u8 *total, int move)
{
    for (; centres--; e++) e->weight = moved(e->weight + move);
    for (int c = 0; c < CLASSES; c++) total[c] = total[c] ? moved(total[c] + move) : 0;
}

int wsnmerge_merge(wsnmerge_node *node, const uint8_t *message, size_t length)
{
    reader from = {message, message, EMPTY};
    centre *const waiting = node->centre + node->centres;
    arrival child;
    unsigned share;

    if (node->stage != MERGING) return WSNMERGE_OUT_OF_ORDER;
    if (!is_sealed(message, length)) return WSNMERGE_MALFORMED;
    from.end += length - 1;
    if (!read_centres(&from, &child, waiting)) return WSNMERGE_MALFORMED;
    if (node->nodes && (share = next_share(node))) {
        const int held = weight_of(node->total), other = weight_of(child.total);

        reweigh(node->centre, node->centres, node->total, move_of(held, other, 256 - share));
        reweigh(waiting, child.centres, child.total, move_of(other, held, share));
    }
    for (int c = 0; c < CLASSES; c++) {
        const u8 own = node->total[c], other = child.total[c];
        const u16 pull = own ? part_of(own, other) : 256, part = pull > 255 ? 65535u : (u16)(pull << 8);
        u16 *variance = node->variance[c];

        if (!other) continue;
        for (int j = 0; j < D; j++) {
            variance[j] += WSNMERGE_HIGH(child.variance[j], part) - WSNMERGE_HIGH(variance[j], part);
        }
        node->total[c] = own ? heavier(own, other) : other;
    }
    node->nodes = (u8)(node->nodes + child.nodes < MOST_NODES ? node->nodes + child.nodes : MOST_NODES);
    node->centres += child.centres;
    pool(node, WSNMERGE_ROOM - WSNMERGE_MOST);
    return 0;
}

/* Turns each coordinate into its folded change, class by class. Gives the order of the code that suits them. */
static int differ(wsnmerge_node *node, u8 *sent)
{
    u8 before[D];
    u16 sizes[5] = {0, 0, 0, 0, 0}, wider;

    for (int j = 0; j < D; j++) before[j] = 1 << (BITS - 1);
    for (int c = 0; c < CLASSES; c++) {
        sent[c] = 0;
        for (centre *e = node->centre, *end = e + node->centres; e < end; e++) {
            if (e->label != c) continue;
            sent[c]++;
            for (int j = 0; j < D; j++) {
                const u8 cell = e->at[j] >> (8 - BITS), change = (u8)folded(cell - before[j]);

                e->at[j] = change, before[j] = cell, sizes[change < 4 ? change : 4]++;
            }
        }
    }
    wider = sizes[2] + sizes[3] + (sizes[4] >> 1);
    return sizes[0] + 2 * sizes[2] > sizes[1] + wider ? 0 : sizes[0] + sizes[1] > wider ? 1 : 2;
}

int wsnmerge_encode(wsnmerge_node *node, uint8_t *message)
{
    writer to = {message, 1};
    u8 sent[CLASSES];
    int order, classes = 0, level = FIRST_LEVEL, weight = FIRST_WEIGHT;
    u16 first;

    if (node->stage != MERGING) return WSNMERGE_OUT_OF_ORDER;
    node->stage = SENT;
    if (!node->nodes) return 0;
    pool(node, allowed(node));
    order = differ(node, sent), first = 1u << order;
    put(&to, node->nodes - 1, 1), put(&to, (u16)order, 2);
    for (int c = 0; c < CLASSES; c++) put(&to, sent[c], 2), classes += sent[c] > 0;
    for (int j = 0; j < D; j++) {
        u16 mean = 8;
        int now;

        for (int c = 0; c < CLASSES; c++) mean += WSNMERGE_HIGH(node->variance[c][j], INVERSE[classes]);
        now = (lg(mean) + 4) >> 3, now = now < 15 ? now : 15;
        put(&to, folded(now - level), 1), level = now;
    }
    for (int c = 0; c < CLASSES; c++) {
        for (const centre *e = node->centre; sent[c]; e++) {
            /* Halves go to the even side, or weights would grow with every hop. */
            const int now = (e->weight + (e->weight >> 1 & 1)) >> 1;

            if (e->label != c) continue;
            put(&to, folded(now - weight), 4), weight = now, sent[c]--;
            for (int j = 0; j < D; j++) put(&to, e->at[j], first);
        }
    }
    return seal(&to, message);
}
