/* ---- Joining the centres of a class. ---- */

#define GONE 255
#define NEVER 32767

/* b's share of a + b, of 256. */
static u16 part_of(int a, int b)
{
    const int gap = a > b ? a - b : b - a;
    const u16 lesser = gap < 72 ? SHARE[gap] : 0;

    return a >= b ? lesser : 256 - lesser;
}

static u8 heavier(int a, int b)
{
    const int both = lg_sum(a, b);

    return (u8)(both < HEAVIEST ? both : HEAVIEST);
}

static inline u16 distance(const u8 *a, const u8 *b)
{
    unsigned sum = 1;

    for (int j = 0; j < D; j++) sum += a[j] > b[j] ? a[j] - b[j] : b[j] - a[j];
    return (u16)sum;
}

/* The cheapest join with a later centre. */
static void find_partner(wsnmerge_node *node, centre *e, int place)
{
    const int last = node->centres;
    const u8 label = e->label;
    int least = NEVER;

    for (const centre *other = e + 1; ++place < last; other++) {
        int cost;

        if (other->label != label) continue;
        cost = e->weight + other->weight - lg_sum(e->weight, other->weight) + 2 * lg(distance(e->at, other->at));
        if (cost < least) least = cost, e->partner = (u8)place;
    }
    if (least == NEVER) e->partner = 0;
    e->cost = (int16_t)(least == NEVER ? NEVER : least - (node->total[label] >> 1)), e->stale = 0;
}

/* The weighted mean. What the class loses in scatter goes to its variances. */
static void join(wsnmerge_node *node, centre *a, centre *b)
{
    const int fall = node->total[a->label] - (a->weight + b->weight - lg_sum(a->weight, b->weight));
    const u16 pull = part_of(a->weight, b->weight), factor = fall < 16 ? 128 : fall < 128 ? FALL[fall] : 0;
    u16 *variance = node->variance[a->label];

    for (int j = 0; j < D; j++) {
        const int up = b->at[j] > a->at[j];
        const u16 gap = up ? b->at[j] - a->at[j] : a->at[j] - b->at[j];
        const u16 step = (u16)(gap * pull + 128) >> 8, width = (u16)(gap * factor + 128) >> 8;

        a->at[j] = (u8)(up ? a->at[j] + step : a->at[j] - step);
        if (variance[j] < 32768u) variance[j] += width * width;
    }
    a->weight = heavier(a->weight, b->weight), b->label = GONE, b->cost = NEVER;
}

/* Join the cheapest pairs until `most` centres are left, or one a class. A centre whose partner has changed
 * looks again only once it seems the cheapest. */
static void pool(wsnmerge_node *node, int most)
{
    centre *const first = node->centre, *const end = first + node->centres, *to = first;
    int left = node->centres;

    if (left <= most) return;
    for (int place = 0; place < left; place++) find_partner(node, first + place, place);
    while (left > most) {
        int least = NEVER, one = 0, place = 0, other;
        centre *a;

        for (const centre *e = first; e < end; e++, place++) {
            if (e->cost < least) least = e->cost, one = place;
        }
        if (least == NEVER) break;
        a = first + one, other = a->partner;
        if (a->stale) {
            find_partner(node, a, one);
            continue;
        }
        join(node, a, first + other), left--;
        for (centre *e = first, *b = first + other; e < b; e++) {
            if (e->partner == one || e->partner == other) e->stale = 1;
        }
    }
    for (const centre *e = first; e < end; e++) {
        if (e->label == GONE) continue;
        if (to != e) {
            to->label = e->label, to->weight = e->weight;
            for (int j = 0; j < D; j++) to->at[j] = e->at[j];
        }
        to++;
    }
    node->centres = (u8)left;
}
