/* ---- Choosing what to send: how many elements, how finely, and which attributes ----
 *
 * The number of elements that fit changes little between rounds. So a node starts from the last round's,
 * takes the first message that fits, and seldom has to code a second.
 */

#define USUAL_STEP (-7) /* 0.3 of a spread. */
#define LAST_STEP 0

/* Nats an attribute. Two elements closer than this differ by chance alone, and are pooled to save bytes. */
#define NEGLIGIBLE_LOSS REAL(1.5)

/* Beyond the usual number, a message describes one attribute for so many bytes, and leaves out the others. */
#define USUAL_ATTRIBUTES 16
#define BYTES_AN_ATTRIBUTE 10

/* Aiming a little below the budget leaves room for the next round to differ. */
#define AIM_PERCENT 96

/* What the likelihood gains on one attribute from knowing the class, rounded so that noise cannot rank. */
static int32_t gain_of(const wsnmerge_node *node, int i)
{
    moments overall = {0, 0, 0};
    real within = 0;

    for (int c = 0; c < CLASSES; c++) {
        moments own = {0, 0, 0};
        for (int k = 0; k < node->elements; k++)
            add_moments(&own, &node->held.elements[k], i, node->held.elements[k].counts[c]);
        if (!(own.readings > 0)) continue;
        within += own.readings * in_bits(log2_of(variance_of(&own)));
        overall.readings += own.readings, overall.sum += own.sum, overall.squares += own.squares;
    }
    return nearest(65536 * (in_bits(log2_of(variance_of(&overall))) - within / overall.readings));
}

/* Of the attributes that are still `sent`, keep the `wanted` that tell most about the class. */
static void keep_attributes(wsnmerge_node *node, uint8_t *sent, int wanted)
{
    int32_t gains[ATTRIBUTES];
    int kept[ATTRIBUTES], size = 0, column = 0;

    for (int i = 0; i < node->size; i++) gains[i] = gain_of(node, i);
    for (int attribute = 0; attribute < ATTRIBUTES; attribute++) {
        int better = 0;

        if (!sent[attribute]) continue;
        for (int i = 0; i < node->size; i++)
            better += gains[i] > gains[column] || (gains[i] == gains[column] && i < column);
        sent[attribute] = better < wanted;
        if (sent[attribute]) kept[size++] = column;
        column++;
    }
    for (int k = 0; k < node->elements; k++) {
        element *e = &node->held.elements[k];
        for (int i = 0; i < size; i++) {
            e->mean[i] = e->mean[kept[i]];
            for (int j = 0; j <= i; j++) e->covariance[lower(i, j)] = e->covariance[lower(kept[i], kept[j])];
        }
    }
    node->size = size;
}

/* With nothing left to tell elements apart, the total of each class says it all. */
static void keep_totals(wsnmerge_node *node)
{
    census all;

    take_census(&all, node);
    node->elements = 0;
    for (int c = 0; c < CLASSES; c++) {
        element *e = &node->held.elements[node->elements];
        for (int label = 0; label < CLASSES; label++) e->counts[label] = label == c ? all.totals[c] : 0;
        node->elements += all.totals[c] > 0;
    }
}

static int write_within_budget(wsnmerge_node *node, uint8_t *message)
{
    int32_t length, wanted = most(USUAL_ATTRIBUTES, BUDGET / BYTES_AN_ATTRIBUTE);
    int step = USUAL_STEP;
    uint8_t sent[ATTRIBUTES];

    for (int i = 0; i < ATTRIBUTES; i++) sent[i] = 1;
    if (wanted < ATTRIBUTES) keep_attributes(node, sent, (int)wanted);

    do {
        pool(node, node->likely_size, NEGLIGIBLE_LOSS * (real)node->size);
        length = write_message(node, sent, step, message);
        wanted = node->elements * ((int32_t)BUDGET * AIM_PERCENT / 100) / length;
        node->likely_size = (int)clamp(wanted, length <= BUDGET ? node->elements : 1, MESSAGE_ELEMENTS);
    } while (length > BUDGET && node->elements > count_leads(node));

    /* One element a lead is still too long: they get coarser, and then lose attributes. */
    while (length > BUDGET && node->size) {
        if (++step > LAST_STEP) {
            keep_attributes(node, sent, 3 * node->size / 4);
            if (!node->size) keep_totals(node);
            step = node->size ? USUAL_STEP : LAST_STEP;
        }
        length = write_message(node, sent, step, message);
    }
    return length <= BUDGET ? (int)length : WSNMERGE_FULL;
}
