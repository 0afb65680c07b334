/* ---- Pooling ----
 *
 * Elements of one lead are pooled, the least harmful pair first. There is no memory for the loss of every
 * pair, so each element remembers only its best partner among the later ones. When that partner changes,
 * the old loss is still a lower bound, and the search is put off until that bound is the least of all.
 */

#define LINK_STEP (-12)

/* This share of the typical variance is added to each, so that very narrow elements do not take all room. */
#define BLUR REAL(0.3)

/* The lead of an element that has joined another. */
#define GONE 255

static void list_candidates(wsnmerge_node *node, const census *all)
{
    real per_reading = 1 / all->readings, origin[ATTRIBUTES], variance[ATTRIBUTES];
    int size = node->size;
    layer common;

    common.step = LINK_STEP;
    find_common_layer(&common, node, all);
    for (int k = 0; k < node->elements; k++) {
        candidate *c = &node->scratch.candidates[k];
        element e = node->held.elements[k];

        take_links_out(e.mean, e.covariance, size, &common);
        for (int i = 0; i < size; i++) {
            if (k == 0) origin[i] = e.mean[i];
            e.mean[i] = in_sizes(e.mean[i] - origin[i], common.levels[i]);
            variance[i] = in_sizes(e.covariance[lower(i, i)], 2 * common.levels[i]) + BLUR;
        }
        describe(c, importance(&e, all) * per_reading, e.mean, variance, size);
        c->lead = (uint8_t)lead_of(&e);
        c->partner = (wsnmerge_index)k; /* Its own partner: it has yet to search. */
        c->least_loss = -ENDLESS_LOSS;
    }
}

static void offer_partner(wsnmerge_node *node, int k, int partner)
{
    candidate *c = node->scratch.candidates;
    loss lost = pair_loss(&c[k], &c[partner], node->size);

    if (lost < c[k].least_loss) c[k].least_loss = lost, c[k].partner = (wsnmerge_index)partner;
}

/* The earlier element of the best pair, or -1 if no two share a lead. */
static int best_pair(wsnmerge_node *node)
{
    candidate *c = node->scratch.candidates;

    for (;;) {
        int best = 0;

        for (int k = 1; k < node->elements; k++)
            if (c[k].least_loss < c[best].least_loss) best = k;
        if (c[best].least_loss == ENDLESS_LOSS) return -1;
        if (c[best].partner != best) return best;
        c[best].least_loss = ENDLESS_LOSS;
        for (int k = best + 1; k < node->elements; k++)
            if (c[k].lead == c[best].lead) offer_partner(node, best, k);
    }
}

static void pool_pair(wsnmerge_node *node, int a, int b)
{
    candidate *c = node->scratch.candidates;

    absorb(&node->held.elements[a], &node->held.elements[b], node->size);
    join_candidates(&c[a], &c[b], node->size);
    c[a].least_loss = -ENDLESS_LOSS;
    c[b].least_loss = ENDLESS_LOSS, c[b].lead = GONE;
    for (int k = 0; k < b; k++) {
        if (c[k].lead != c[a].lead) continue;
        if (c[k].partner == a || c[k].partner == b) c[k].partner = (wsnmerge_index)k;
        if (k < a) offer_partner(node, k, a);
    }
}

/* Pool down to `wanted` elements, or one a lead; and further while no pair has lost `negligible` nats. */
static void pool(wsnmerge_node *node, int wanted, real negligible)
{
    int left = node->elements, harmless = negligible > 0;
    loss bound;
    census all;

    take_census(&all, node);
    list_candidates(node, &all);
    bound = loss_in_nats(negligible, &all);
    for (; left > wanted || harmless; left--) {
        int a = best_pair(node);
        if (a < 0) break;
        if (node->scratch.candidates[a].least_loss >= bound) harmless = 0;
        if (left <= wanted && !harmless) break;
        pool_pair(node, a, node->scratch.candidates[a].partner);
    }
    left = 0;
    for (int k = 0; k < node->elements; k++)
        if (node->scratch.candidates[k].lead != GONE) node->held.elements[left++] = node->held.elements[k];
    node->elements = left;
}
