/* ---- From elements to bytes. Each element is rounded as finely as it matters. ---- */

/* Counts are sorted by so many bits behind the point of their logarithm, so that noise cannot decide. */
#define RANK_FRACTION 10

static uint8_t share_code(const element *e, int label, int lead)
{
    real code;

    if (label == lead || !(e->counts[label] > 0)) return 0;
    code = REAL(SHARE_CODES - 0.01) * exp2_of(log2_of_ratio(e->counts[label], e->counts[lead]) / 2);
    return (uint8_t)clamp(nearest(code - REAL(0.25)), 0, SHARE_CODES - 1);
}

/* By lead, then by falling count, then by position. It fills in what the heading says of them. */
static void sort_elements(wsnmerge_node *node, codes *m)
{
    wsnmerge_coding *s = &node->scratch.coding;

    for (int k = 0; k < node->elements; k++) {
        const element *e = &node->held.elements[k];
        int lead = lead_of(e), place = k;

        s->lead[k] = (uint8_t)lead;
        s->rank[k] = round_log(log2_of(readings_of(e)), RANK_FRACTION);
        for (; place > 0; place--) {
            int before = s->order[place - 1];
            if (s->lead[before] < lead || (s->lead[before] == lead && s->rank[before] >= s->rank[k])) break;
            s->order[place] = (wsnmerge_index)before;
        }
        s->order[place] = (wsnmerge_index)k;
        m->led[lead]++;
        for (int c = 0; c < CLASSES && !m->mixed; c++) m->mixed = share_code(e, c, lead) > 0;
    }
}

/* The centre of the means and their reach around it, both on the common residuals. */
static void round_centre(const wsnmerge_node *node, codes *m)
{
    real origin[ATTRIBUTES], mean[ATTRIBUTES], sums[ATTRIBUTES] = {0}, squares[ATTRIBUTES] = {0};
    real per_element = 1 / (real)node->elements;

    for (int k = 0; k < node->elements; k++) {
        for (int i = 0; i < m->size; i++) mean[i] = node->held.elements[k].mean[i] - REAL(0.5);
        take_links_out(mean, NULL, m->size, &m->common);
        for (int i = 0; i < m->size; i++) {
            if (k == 0) origin[i] = mean[i]; /* Distances from one of them keep the squares small. */
            mean[i] -= origin[i];
            sums[i] += mean[i];
            squares[i] += mean[i] * mean[i];
        }
    }
    for (int i = 0; i < m->size; i++) {
        real centre = sums[i] * per_element;
        int reach = level_of(squares[i] * per_element - centre * centre, 2);

        m->reach[i] = (int8_t)most(reach, m->common.levels[i] - 12);
        m->common.offsets[i] = nearest(in_sizes(origin[i] + centre, centre_level(m, i)));
    }
}

/* An element's own layer, at the step that it already has. */
static void round_shape(codes *m, const element *exact)
{
    element e = *exact;
    layer *own = &m->own;
    real error[ATTRIBUTES];

    for (int i = 0; i < m->size; i++) e.mean[i] -= REAL(0.5);
    take_links_out(e.mean, e.covariance, m->size, &m->common);
    factor(own, e.covariance, m->size, grain_of(own->step));
    for (int i = 0; i < m->size; i++) {
        /* Following the links from the errors made so far keeps the rounded mean on the element's ridge. */
        real wanted = e.mean[i] - centre_of(m, i);
        int unit = own->step + own->levels[i];

        for (int j = 0; j < i; j++)
            if (own->links[lower(i, j)]) wanted += link_of(own, i, j) * error[j];
        own->offsets[i] = nearest(in_sizes(wanted, unit));
        error[i] = (real)own->offsets[i] * size_of(unit) - wanted;
    }
}

/* The elements of one lead, whose indices start at `order`. */
static void write_lead(coder *c, codes *m, const wsnmerge_node *node, const wsnmerge_index *order, int lead,
                       const census *all, int step)
{
    const element *elements = node->held.elements, *first = &elements[order[0]];
    real total = 0, first_readings = readings_of(first), average = all->readings / (real)node->elements;

    for (int place = 0; place < m->led[lead]; place++) total += readings_of(&elements[order[place]]);
    m->total = (int)clamp(round_log(log2_of(16 * total), TOTAL_FRACTION), 0, (1 << TOTAL_BITS) - 1);
    /* An error costs importance times its square, so the best step goes with 1 / sqrt(importance). */
    step -= (int)round_log(log2_of_ratio(importance(first, all), average), 1);
    m->first_step = (int)clamp(step, FINEST_STEP, COARSEST_STEP);

    for (int place = 0; place < m->led[lead]; place++) {
        const element *e = &elements[order[place]];
        int32_t drop = round_log(log2_of_ratio(first_readings, readings_of(e)), 1);

        for (int label = 0; label < CLASSES; label++) m->shares[label] = share_code(e, label, lead);
        code_counts(c, m, lead, place, (int)clamp(drop, m->drop, LARGEST_DROP));
        round_shape(m, e);
        code_shape(c, m);
    }
}

/* Write all of a node's elements, with one of average importance at `step`. Returns the message's length,
 * of which only the bytes within the budget are stored. */
static int32_t write_message(wsnmerge_node *node, const uint8_t *sent, int step, uint8_t *message)
{
    const wsnmerge_index *order = node->scratch.coding.order;
    codes m = {0};
    census all;
    coder c;

    m.size = node->size;
    for (int i = 0; i < ATTRIBUTES; i++) m.sent[i] = sent[i];
    take_census(&all, node);
    sort_elements(node, &m);
    m.common.step = (int)most(step + 2 - round_log(log2_of((real)node->elements), 1), FINEST_STEP);
    find_common_layer(&m.common, node, &all);
    round_centre(node, &m);

    start_coder(&c, node, NULL, message, BUDGET);
    code_heading(&c, &m);
    code_common_layer(&c, &m);
    for (int lead = 0; lead < CLASSES; order += m.led[lead++])
        if (m.led[lead]) write_lead(&c, &m, node, order, lead, &all, step);
    /* The top bytes of the two ends differ, so this byte followed by zeros lies between them. */
    put_byte(&c, (c.low >> 24) + 1);
    while (c.position * ELEMENTS_A_BYTE < node->elements) put_byte(&c, 0);
    return c.broken ? most(c.position, BUDGET + 1) : c.position;
}
