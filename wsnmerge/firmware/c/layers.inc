/* ---- Layers ----
 *
 * A Gaussian is sent as independent residuals and the links between them: attribute i is its own residual
 * plus a multiple of each earlier one. Few links matter, so this is short where a covariance is long.
 * One layer holds what all elements have in common, and each element has a layer on top of that.
 */

#define LOWEST_LEVEL (-48)
#define HIGHEST_LEVEL 12

typedef struct {
    int step;                  /* The level of the rounding step, in spreads of the residual. */
    int8_t levels[ATTRIBUTES]; /* The spread of each residual. */
    int32_t links[TRIANGLE], offsets[ATTRIBUTES];
} layer;

static int link_level(const layer *l, int i, int j) { return l->step + l->levels[i] - l->levels[j]; }

static real link_of(const layer *l, int i, int j)
{
    return (real)l->links[lower(i, j)] * size_of(link_level(l, i, j));
}

/* The multiple of `grain` nearest to the level of a spread. */
static int8_t level_of(real variance, int grain)
{
    logarithm level = 2 * log2_of(variance);

    if (level < LOWEST_LEVEL * DOUBLING) level = LOWEST_LEVEL * DOUBLING;
    if (level > HIGHEST_LEVEL * DOUBLING) level = HIGHEST_LEVEL * DOUBLING;
    return (int8_t)(grain * round_log(level / grain, 0));
}

/* Add `link` times axis j to axis i. Without a covariance, only the mean moves. */
static void shear(real *mean, real *covariance, int size, int i, int j, real link)
{
    real before;

    if (mean) mean[i] += link * mean[j];
    if (!covariance) return;
    before = covariance[lower(i, j)];
    for (int k = 0; k < size; k++)
        if (k != i) covariance[entry(i, k)] += link * covariance[entry(j, k)];
    covariance[lower(i, i)] += link * (before + covariance[lower(i, j)]);
}

/* From residuals to attributes. */
static void put_links_in(real *mean, real *covariance, int size, const layer *l)
{
    for (int i = size - 1; i > 0; i--)
        for (int j = 0; j < i; j++)
            if (l->links[lower(i, j)]) shear(mean, covariance, size, i, j, link_of(l, i, j));
}

/* From attributes to residuals. */
static void take_links_out(real *mean, real *covariance, int size, const layer *l)
{
    for (int i = 1; i < size; i++)
        for (int j = 0; j < i; j++)
            if (l->links[lower(i, j)]) shear(mean, covariance, size, i, j, -link_of(l, i, j));
}

/* Fit attribute i's links to the residuals before it, and give the variance that they leave. `left` gets
 * the covariances that they leave. A link that explains less than one step is left out, and each link is
 * fitted to what the rounded ones before it have left, so that rounding errors do not pile up. */
static real fit_links(layer *l, int i, int rounded, const real *covariance, const real *inverse,
                      real *left, int size)
{
    real variance = covariance[lower(i, i)], least_gain = rounded ? size_of(2 * (l->step + l->levels[i])) : 0;

    for (int k = 0; k < size; k++) left[k] = covariance[entry(i, k)];
    for (int j = 0; j < i; j++) {
        real link = left[j] * inverse[j], gain = link * left[j];

        l->links[lower(i, j)] = 0;
        if (gain <= least_gain || gain <= REAL(0.002) * variance) continue;
        if (rounded) {
            l->links[lower(i, j)] = nearest(in_sizes(link, link_level(l, i, j)));
            link = link_of(l, i, j);
            variance += link * (link * covariance[lower(j, j)] - 2 * left[j]);
            for (int k = 0; k < size; k++)
                if (k != i) left[k] -= link * covariance[entry(j, k)];
        } else { /* Only the variance is wanted. */
            variance -= gain;
            for (int k = j + 1; k < i; k++) left[k] -= link * covariance[lower(k, j)];
        }
    }
    return variance;
}

/* Fill in a layer's levels and links. The covariance is used up. */
static void factor(layer *l, real *covariance, int size, int grain)
{
    real inverse[ATTRIBUTES], left[ATTRIBUTES];

    for (int i = 0; i < size; i++) {
        /* The links' codes depend on the residual's level, and that on them: start exact, and repeat. */
        real variance = fit_links(l, i, 0, covariance, inverse, left, size);

        l->levels[i] = level_of(variance, grain);
        for (int attempt = 1; i > 0; attempt++) {
            int8_t level;
            variance = fit_links(l, i, 1, covariance, inverse, left, size);
            level = level_of(variance, grain);
            if (attempt == 3 || level == l->levels[i]) break;
            l->levels[i] = level;
        }
        for (int k = 0; k < size; k++) covariance[entry(i, k)] = left[k];
        covariance[lower(i, i)] = greater(variance, REAL(1e-12));
        if (i + 1 < size) inverse[i] = 1 / covariance[lower(i, i)];
    }
}

/* The layer of the elements' typical covariance, at the step that it already has. */
static void find_common_layer(layer *common, const wsnmerge_node *node, const census *all)
{
    real usual[ATTRIBUTES] = {0}, typical[TRIANGLE] = {0}, per_reading = 1 / all->readings;
    int size = node->size;

    for (int k = 0; k < node->elements; k++) {
        const element *e = &node->held.elements[k];
        real weight = importance(e, all);
        for (int i = 0; i < size; i++) usual[i] += weight * e->covariance[lower(i, i)];
    }
    for (int i = 0; i < size; i++) usual[i] = all->readings / (usual[i] * (real)size);
    for (int k = 0; k < node->elements; k++) {
        /* A broad element counts for less, or its shape would hide those of all the narrow ones. */
        const element *e = &node->held.elements[k];
        real breadth = REAL(1e-12), weight;
        for (int i = 0; i < size; i++) breadth += e->covariance[lower(i, i)] * usual[i];
        weight = importance(e, all) * inverse_root(breadth);
        for (int ij = 0; ij < lower(size, 0); ij++) typical[ij] += weight * e->covariance[ij];
    }
    for (int ij = 0; ij < lower(size, 0); ij++) typical[ij] *= per_reading;
    factor(common, typical, size, 2);
}
