/* ---- From bytes to elements ---- */

static real centre_of(const codes *m, int i)
{
    return (real)m->common.offsets[i] * size_of(centre_level(m, i));
}

/* The mean and covariance over the attributes that were sent. Whatever the bytes were, the result is a
 * Gaussian within the tamed tails, or the answer is 0. */
static int restore_shape(element *e, const codes *m)
{
    const layer *own = &m->own;
    real widest = TAIL * TAIL;

    for (int i = 0; i < m->size; i++) {
        for (int j = 0; j < i; j++) e->covariance[lower(i, j)] = 0;
        e->covariance[lower(i, i)] = size_of(2 * own->levels[i]);
        e->mean[i] = centre_of(m, i) + (real)own->offsets[i] * size_of(own->step + own->levels[i]);
    }
    put_links_in(NULL, e->covariance, m->size, own);
    put_links_in(e->mean, e->covariance, m->size, &m->common);
    for (int i = 0; i < m->size; i++) {
        real variance = e->covariance[lower(i, i)];
        if (!(variance >= 0 && variance < REAL(1e30))) return 0;
        widest = greater(widest, variance);
        e->mean[i] = lesser(greater(e->mean[i] + REAL(0.5), -TAIL), 1 + TAIL);
    }
    if (widest > TAIL * TAIL)
        for (int ij = 0; ij < lower(m->size, 0); ij++) e->covariance[ij] /= widest / (TAIL * TAIL);
    for (int i = 0; i < m->size; i++) e->covariance[lower(i, i)] += REAL(1e-9);
    return 1;
}

/* Move the attributes that were sent to their places, and spread the others evenly over their range. */
static void restore_attributes(element *e, const codes *m)
{
    int row = m->size;

    for (int i = ATTRIBUTES - 1; i >= 0; i--) {
        int column = row;

        row -= m->sent[i];
        e->mean[i] = m->sent[i] ? e->mean[row] : REAL(0.5);
        for (int j = i; j >= 0; j--) {
            column -= m->sent[j];
            if (m->sent[i] && m->sent[j]) e->covariance[lower(i, j)] = e->covariance[lower(row, column)];
            else e->covariance[lower(i, j)] = i == j ? EVEN : 0;
        }
    }
}

/* Until its lead's total is known, an element holds its classes' odds against the lead. */
static void restore_odds(element *e, const codes *m, int lead)
{
    for (int c = 0; c < CLASSES; c++) {
        e->counts[c] = c == lead ? 1 : 0;
        if (m->shares[c]) {
            real share = ((real)m->shares[c] + REAL(0.25)) / SHARE_CODES;
            e->counts[c] = share * share;
        }
    }
}

/* Divide a lead's total among its elements, whose drops wait in `rank`. */
static void restore_counts(wsnmerge_node *node, int first, int count, int total)
{
    const int32_t *drops = node->scratch.coding.rank;
    real readings = exp2_of(total * (DOUBLING / (1 << TOTAL_FRACTION))) / 16, parts = 0;

    for (int k = first; k < first + count; k++) parts += size_of(-2 * (int)drops[k]);
    for (int k = first; k < first + count; k++) {
        element *e = &node->held.elements[k];
        real scale = readings * size_of(-2 * (int)drops[k]) / parts / readings_of(e);
        for (int c = 0; c < CLASSES; c++) e->counts[c] *= scale;
    }
}

/* Returns the number of a message's elements, or an error. If there is `room` for them, they are put after
 * the node's own, but not yet counted among them. If not, the message is only checked. */
static int read_message(wsnmerge_node *node, const uint8_t *message, size_t length, int room)
{
    int next = node->elements;
    int32_t elements;
    codes m = {0};
    coder c;

    start_coder(&c, node, message, NULL, (int32_t)length);
    elements = code_heading(&c, &m);
    if (c.broken || elements == 0 || elements > ELEMENTS_A_BYTE * c.room) return WSNMERGE_MALFORMED;
    if (elements > MAX_ELEMENTS) return WSNMERGE_FULL;

    code_common_layer(&c, &m);
    for (int lead = 0; lead < CLASSES; lead++) {
        for (int place = 0; place < m.led[lead]; place++) {
            element spare, *e = elements <= room ? &node->held.elements[next + place] : &spare;

            code_counts(&c, &m, lead, place, 0);
            code_shape(&c, &m);
            if (c.broken || c.position >= c.room || !restore_shape(e, &m)) return WSNMERGE_MALFORMED;
            if (elements > room) continue;
            if (m.size < ATTRIBUTES) restore_attributes(e, &m);
            restore_odds(e, &m, lead);
            node->scratch.coding.rank[next + place] = m.drop;
        }
        if (elements <= room) restore_counts(node, next, m.led[lead], m.total);
        next += m.led[lead];
    }
    return (int)elements;
}
