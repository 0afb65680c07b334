/* ---- Elements ---- */

/* Tamed coordinates reach this many ranges beyond each end. */
#define TAIL 4

/* The variance of an even spread over the range. It marks an attribute that was not sent. */
#define EVEN REAL(1.0 / 12)

static int16_t within_tails(int32_t tamed)
{
    return (int16_t)clamp(tamed, -TAIL * WSNMERGE_ONE, (1 + TAIL) * WSNMERGE_ONE);
}

/* The place of an entry in a lower triangle, for j <= i. */
static int lower(int i, int j) { return (int)((unsigned)(i * (i + 1)) / 2) + j; }

/* The same for any entry of a symmetric matrix. */
static int entry(int i, int j) { return j <= i ? lower(i, j) : lower(j, i); }

static real readings_of(const element *e)
{
    real sum = e->counts[0];
    for (int c = 1; c < CLASSES; c++) sum += e->counts[c];
    return sum;
}

/* An element's lead is its commonest class. Of those that are equal but for rounding, the first leads. */
static int lead_of(const element *e)
{
    int lead = 0;
    for (int c = 1; c < CLASSES; c++)
        if (e->counts[c] > e->counts[lead] && REAL(1 - 1e-6) * e->counts[c] > e->counts[lead]) lead = c;
    return lead;
}

/* Only elements of one lead are pooled, so this is the fewest that can be left. */
static int count_leads(const wsnmerge_node *node)
{
    uint8_t leads[CLASSES] = {0};
    int count = 0;
    for (int k = 0; k < node->elements; k++) leads[lead_of(&node->held.elements[k])] = 1;
    for (int c = 0; c < CLASSES; c++) count += leads[c];
    return count;
}

/* Make `a` the element that the readings of both would give. */
static void absorb(element *a, const element *b, int size)
{
    real readings = readings_of(b), share = readings / (readings_of(a) + readings), apart[ATTRIBUTES];

    for (int i = 0; i < size; i++) {
        real weighted;
        apart[i] = b->mean[i] - a->mean[i];
        weighted = (1 - share) * apart[i];
        for (int j = 0; j <= i; j++) {
            int ij = lower(i, j);
            a->covariance[ij] += share * (b->covariance[ij] - a->covariance[ij] + weighted * apart[j]);
        }
        a->mean[i] += share * apart[i];
    }
    for (int c = 0; c < CLASSES; c++) a->counts[c] += b->counts[c];
}

/* An element matters by its readings, and those of a rare class count for more. */
typedef struct {
    real totals[CLASSES], weights[CLASSES];
    real readings; /* Of all elements, which is also the sum of their importance. */
} census;

static void take_census(census *all, const wsnmerge_node *node)
{
    real weighted = 0, scale;

    all->readings = 0;
    for (int c = 0; c < CLASSES; c++) {
        real total = 0;
        for (int k = 0; k < node->elements; k++) total += node->held.elements[k].counts[c];
        all->totals[c] = total;
        all->weights[c] = total > 0 ? inverse_root(total) : 0;
        all->readings += total;
        weighted += total * all->weights[c];
    }
    scale = all->readings / weighted;
    for (int c = 0; c < CLASSES; c++) all->weights[c] *= scale;
}

static real importance(const element *e, const census *all)
{
    real sum = e->counts[0] * all->weights[0];
    for (int c = 1; c < CLASSES; c++) sum += e->counts[c] * all->weights[c];
    return sum;
}

/* The readings, mean and variance of several elements on one attribute. */
typedef struct {
    real readings, sum, squares;
} moments;

static void add_moments(moments *m, const element *e, int i, real readings)
{
    m->readings += readings;
    m->sum += readings * e->mean[i];
    m->squares += readings * (e->mean[i] * e->mean[i] + e->covariance[lower(i, i)]);
}

static real variance_of(const moments *m)
{
    real mean = m->sum / m->readings;
    return greater(m->squares / m->readings - mean * mean, REAL(1e-12));
}

static int is_unsent(const wsnmerge_node *node, int from, int to, int i)
{
    for (int k = from; k < to; k++)
        if (node->held.elements[k].covariance[lower(i, i)] != EVEN) return 0;
    return 1;
}

/* Elements from `split` on have just arrived. Where one side lacks an attribute, it takes the other
 * side's overall mean and variance, which favours no class. */
static void fill_in_unsent(wsnmerge_node *node, int split)
{
    element *elements = node->held.elements;

    for (int i = 0; i < ATTRIBUTES; i++) {
        int earlier_lack = is_unsent(node, 0, split, i);
        moments known = {0, 0, 0};

        if (earlier_lack == is_unsent(node, split, node->elements, i)) continue;
        for (int k = 0; k < node->elements; k++)
            if ((k < split) != earlier_lack) add_moments(&known, &elements[k], i, readings_of(&elements[k]));
        for (int k = 0; k < node->elements; k++) {
            if ((k < split) != earlier_lack) continue;
            elements[k].mean[i] = known.sum / known.readings;
            elements[k].covariance[lower(i, i)] = variance_of(&known);
        }
    }
}
