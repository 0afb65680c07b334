/* ---- The tree ----
 *
 * A decision tree, grown by the best Gini cut first. Only its leaves are kept: each reading's `part`.
 */

typedef struct {
    int attribute; /* -1 if the leaf cannot be cut. */
    int16_t threshold;
    real gain;
} cut;

/* Shell's sort of the rows by one attribute. */
static void sort_rows(wsnmerge_node *node, int i)
{
    static const int gaps[] = {301, 132, 57, 23, 10, 4, 1};
    const wsnmerge_readings *readings = &node->scratch.readings;
    uint16_t *rows = node->held.sorted[i];

    for (int row = 0; row < node->readings; row++) rows[row] = (uint16_t)row;
    for (int pass = 0; pass < 7; pass++) {
        int gap = gaps[pass];
        for (int next = gap; next < node->readings; next++) {
            uint16_t row = rows[next];
            int place = next;
            for (; place >= gap && readings->x[rows[place - gap]][i] > readings->x[row][i]; place -= gap)
                rows[place] = rows[place - gap];
            rows[place] = row;
        }
    }
}

/* The readings of each class in a part, and their total. */
static uint32_t count_classes(const wsnmerge_node *node, int part, uint32_t *counts)
{
    const wsnmerge_readings *readings = &node->scratch.readings;
    uint32_t total = 0;

    for (int c = 0; c < CLASSES; c++) counts[c] = 0;
    for (int row = 0; row < node->readings; row++)
        if (readings->part[row] == part) counts[readings->label[row]]++, total++;
    return total;
}

/* A side's purity is the sum of its squared counts over its total. The purity of both sides is kept as a
 * fraction, so that cuts compare exactly and without a division. */
static cut best_cut(const wsnmerge_node *node, int leaf)
{
    const wsnmerge_readings *readings = &node->scratch.readings;
    uint32_t counts[CLASSES], total = count_classes(node, leaf, counts), squares = 0;
    uint32_t best_above = 0, best_below = 1;
    cut best = {-1, 0, -1};

    for (int c = 0; c < CLASSES; c++) squares += counts[c] * counts[c];
    if (squares == total * total) return best;

    for (int i = 0; i < ATTRIBUTES; i++) {
        uint32_t left_counts[CLASSES] = {0}, left = 0, left_squares = 0, right_squares = squares;
        int16_t last = 0;

        for (int place = 0; left < total; place++) {
            int row = node->held.sorted[i][place], label = readings->label[row];
            if (readings->part[row] != leaf) continue;
            if (left && readings->x[row][i] != last) {
                uint32_t above = left_squares * (total - left) + right_squares * left;
                uint32_t below = left * (total - left);
                if ((uint64_t)above * best_below > (uint64_t)best_above * below) {
                    best_above = above, best_below = below;
                    best.attribute = i, best.threshold = last;
                }
            }
            left_squares += 2 * left_counts[label] + 1;
            right_squares -= 2 * (counts[label] - left_counts[label]) - 1;
            left_counts[label]++, left++;
            last = readings->x[row][i];
        }
    }
    if (best.attribute >= 0) best.gain = (real)best_above / (real)best_below - (real)squares / (real)total;
    return best;
}

static void grow_tree(wsnmerge_node *node)
{
    wsnmerge_readings *readings = &node->scratch.readings;
    cut cuts[WSNMERGE_LEAVES];
    int leaves = 1;

    for (int i = 0; i < ATTRIBUTES; i++) sort_rows(node, i);
    for (int row = 0; row < node->readings; row++) readings->part[row] = 0;
    cuts[0] = best_cut(node, 0);
    while (leaves < WSNMERGE_LEAVES) {
        int chosen = 0, fresh = leaves;
        cut made;

        for (int leaf = 1; leaf < leaves; leaf++)
            if (cuts[leaf].gain > cuts[chosen].gain) chosen = leaf;
        made = cuts[chosen];
        if (made.attribute < 0) break;
        for (int row = 0; row < node->readings; row++)
            if (readings->part[row] == chosen && readings->x[row][made.attribute] > made.threshold)
                readings->part[row] = (wsnmerge_index)fresh;
        if (++leaves < WSNMERGE_LEAVES) {
            cuts[chosen] = best_cut(node, chosen);
            cuts[fresh] = best_cut(node, fresh);
        }
    }
    node->elements = leaves;
}
