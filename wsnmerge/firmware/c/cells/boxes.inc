/* ---- Four attributes or more. A node's own readings become weighted centres of one class each. ---- */

#define HEAVIEST 250
#define MOST_NODES 128

typedef wsnmerge_centre centre;
typedef wsnmerge_box box;

/* The centres of a message: size x (classes seen + 32 / D) x nodes^(3/8). */
static int allowed(const wsnmerge_node *node)
{
    u16 eighths = 256 / D;
    u32 most;

    for (int c = 0; c < CLASSES; c++) eighths += node->total[c] ? 8 : 0;
    most = power(lg(eighths) - 24 + WSNMERGE_LG_SIZE + (3 * LG[node->nodes] >> 3));
    return most < 100 ? (int)most : 100;
}

void wsnmerge_init(wsnmerge_node *node) { wsnmerge_begin(node, 0); }

void wsnmerge_begin(wsnmerge_node *node, uint32_t expected)
{
    node->rows = node->centres = node->nodes = node->turn = 0;
    for (node->stride = 1; expected > WSNMERGE_AIM && node->stride < 65535u; expected -= WSNMERGE_AIM) node->stride++;
    for (int c = 0; c < CLASSES; c++) {
        node->tally[c] = node->wait[c] = node->kept[c] = node->total[c] = 0;
        for (int j = 0; j < D; j++) node->variance[c][j] = 0;
    }
    node->stage = SENSING;
}

APART int keep(wsnmerge_node *node, const int16_t *words, int label)
{
    const u32 half = ++node->tally[label] >> 1;
    u8 *row = node->table + node->rows * (D + 1);

    /* A class is thinned more and more from its first reading on, so that a rare one keeps most. */
    node->wait[label] = half < node->stride ? (u16)half : node->stride - 1;
    node->tally[label] += node->wait[label]; /* In advance, so that skipping a reading takes one step. */
    if (node->rows >= WSNMERGE_ROWS - CLASSES && node->kept[label]) return 0;
    UNROLLED for (int j = 0; j < D; j++) row[j] = (u8)step_of(RANGES + j, words[j]);
    row[D] = (u8)label, node->rows++, node->kept[label]++;
    return 0;
}

int wsnmerge_add_reading(wsnmerge_node *node, const int16_t *words, int label)
{
    if (node->stage != SENSING) return WSNMERGE_OUT_OF_ORDER;
    if ((unsigned)label >= CLASSES) return WSNMERGE_BAD_LABEL;
    if (!node->wait[label]) return keep(node, words, label);
    node->wait[label]--;
    return 0;
}

/* What a box's rows add up to in two neighbouring columns, which share the cost of finding the rows. */
typedef struct { unsigned left, right; } pair;

APART void add_up(const u8 *column, const u16 *row, const u16 *end, pair *sum)
{
    unsigned left = 0, right = 0;

    ROLLED do {
        const u8 *at = column + *row++;

        left += at[0], right += at[1];
    } while (row != end);
    sum->left = left, sum->right = right;
}

/* The same, with each value raised to the one that `sum` holds at first. */
APART void add_up_from(const u8 *column, const u16 *row, const u16 *end, pair *sum)
{
    const unsigned least_left = sum->left, least_right = sum->right;
    unsigned left = 0, right = 0;

    ROLLED do {
        const u8 *at = column + *row++;

        left += at[0] > least_left ? at[0] : least_left;
        right += at[1] > least_right ? at[1] : least_right;
    } while (row != end);
    sum->left = left, sum->right = right;
}

static inline void note_spread(box *b, int j, unsigned raised)
{
    const u16 above = (u16)(raised - (unsigned)b->rows * b->mean[j]);

    b->deviation[j] = (u8)WSNMERGE_HIGH((u16)(above + above + (b->rows >> 1)), INVERSE[b->rows]);
    if (above > b->score) b->score = above, b->widest = (u8)j;
}

static void measure(const wsnmerge_node *node, box *b)
{
    const u16 *first = node->order + b->first, *end = first + b->rows;
    const u16 inverse = INVERSE[b->rows], half = (b->rows >> 1) + 1;
    pair sum;

    b->score = 0;
    for (int j = 0; j < D; j += 2) {
        const int has_right = D % 2 == 0 || j + 1 < D; /* Otherwise that column holds the labels. */

        add_up(node->table + j, first, end, &sum);
        b->mean[j] = (u8)(sum.left = WSNMERGE_HIGH((u16)(sum.left + half), inverse));
        if (has_right) b->mean[j + 1] = (u8)(sum.right = WSNMERGE_HIGH((u16)(sum.right + half), inverse));
        add_up_from(node->table + j, first, end, &sum);
        note_spread(b, j, sum.left);
        if (has_right) note_spread(b, j + 1, sum.right);
    }
}

/* From a box for each class, the widest is cut at its mean. Gives the end of the boxes. */
static box *cut_boxes(wsnmerge_node *node, int most)
{
    u8 next[CLASSES], first = 0;
    box *end = node->box;

    for (int c = 0; c < CLASSES; first += node->kept[c++]) {
        next[c] = first;
        if (node->kept[c]) end->label = (u8)c, end->first = first, end->rows = node->kept[c], end++;
    }
    for (u16 at = 0; first--; at += D + 1) node->order[next[node->table[at + D]]++] = at;
    for (box *b = node->box; b < end; b++) measure(node, b), most--;
    for (; most > 0; most--) {
        box *cut = node->box;
        u16 *low, *last;

        for (box *b = cut + 1; b < end; b++) cut = b->score > cut->score ? b : cut;
        if (cut->score < 8u * cut->rows) break; /* Its mean deviation is under 16. */
        low = node->order + cut->first, last = low + cut->rows;
        for (u16 *row = low; row < last; row++) {
            const u16 at = *row;

            if (node->table[at + cut->widest] <= cut->mean[cut->widest]) *row = *low, *low++ = at;
        }
        end->label = cut->label, end->first = (u8)(low - node->order), end->rows = (u8)(last - low);
        cut->rows -= end->rows;
        measure(node, cut), measure(node, end++);
    }
    return end;
}

int wsnmerge_summarise(wsnmerge_node *node)
{
    if (node->stage != SENSING) return WSNMERGE_OUT_OF_ORDER;
    node->stage = MERGING;
    if (!node->rows) return 0;
    node->nodes = 1;
    for (int c = 0; c < CLASSES; c++) {
        u32 tally = node->tally[c] - node->wait[c];
        int weight = 8; /* Readings count double, so that a weight of 0 can mean none. */

        for (; tally > 255; tally >>= 1) weight += 8;
        weight += LG[tally];
        node->total[c] = (u8)(!tally ? 0 : weight < HEAVIEST ? weight : HEAVIEST);
    }
    for (const box *b = node->box, *end = cut_boxes(node, allowed(node)); b < end; b++) {
        centre *e = node->centre + node->centres++;
        const int fall = LG[node->kept[b->label]] - LG[b->rows];
        const u16 factor = FALL[fall] + (FALL[fall] >> 2); /* A bell's deviation is 1.25 times its mean one. */
        u16 *variance = node->variance[b->label];

        e->label = b->label, e->weight = (u8)(node->total[b->label] - fall);
        for (int j = 0; j < D; j++) {
            const u16 width = (u16)(b->deviation[j] * factor) >> 8;

            e->at[j] = b->mean[j], variance[j] += width * width;
        }
    }
    return 0;
}
