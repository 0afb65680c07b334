/* ---- The loss of pooling two elements ----
 *
 * Runnalls' bound on the log-likelihood that is lost: the weight of the pooled element times the logarithm
 * of its volume, less the same for the two. Thousands of pairs are compared in a round, so the float build
 * does it in whole numbers.
 */

typedef wsnmerge_candidate candidate;
typedef wsnmerge_loss loss;

#if WSNMERGE_DOUBLE

#define ENDLESS_LOSS HUGE_VAL

static loss loss_in_nats(real nats, const census *all) { return nats / all->readings; }

static void measure_volume(candidate *c, int size)
{
    c->volume = 0;
    for (int i = 0; i < size; i++) c->volume += log(c->variance[i]) / 2;
}

static void describe(candidate *c, real share, const real *mean, const real *variance, int size)
{
    c->weight = share;
    for (int i = 0; i < size; i++) c->mean[i] = mean[i], c->variance[i] = variance[i];
    measure_volume(c, size);
}

static void join_candidates(candidate *a, const candidate *b, int size)
{
    real share = b->weight / (a->weight + b->weight);

    for (int i = 0; i < size; i++) {
        real apart = b->mean[i] - a->mean[i];
        a->variance[i] += share * (b->variance[i] - a->variance[i] + (1 - share) * apart * apart);
        a->mean[i] += share * apart;
    }
    a->weight += b->weight;
    measure_volume(a, size);
}

static loss pair_loss(const candidate *a, const candidate *b, int size)
{
    candidate both = *a;
    join_candidates(&both, b, size);
    return a->weight * (both.volume - a->volume) + b->weight * (both.volume - b->volume);
}

#else

#define ENDLESS_LOSS INT32_MAX

/* Means and spreads are in 128ths of the typical spread, and weights add up to about ALL_WEIGHT. */
#define SPREAD_UNIT 128
#define ALL_WEIGHT 60000
#define LOSS_UNIT 4096

static loss loss_in_nats(real nats, const census *all)
{
    return nearest(nats / all->readings * REAL(2 / LN_2 * ALL_WEIGHT * DOUBLING / LOSS_UNIT));
}

static uint32_t square(int32_t x) { return (uint32_t)x * (uint32_t)x; }

/* x times a fraction of 16 bits. */
static uint32_t part_of(uint32_t x, uint32_t fraction)
{
    return (x >> 16) * fraction + ((x & 65535) * fraction >> 16);
}

static uint32_t share_of(const candidate *a, const candidate *b)
{
    return ((uint32_t)b->weight << 16) / ((uint32_t)a->weight + b->weight);
}

static uint32_t joint_variance(const candidate *a, const candidate *b, int i, uint32_t share)
{
    uint32_t apart = part_of(square((int32_t)b->mean[i] - a->mean[i]), share);
    return part_of(square(a->spread[i]) + apart, 65536 - share) + part_of(square(b->spread[i]), share);
}

static void set_spread(candidate *c, int i, logarithm log_variance)
{
    c->spread[i] = (uint16_t)clamp(nearest(exp2_of(log_variance / 2)), SPREAD_UNIT / 2, 32767);
}

static void measure_volume(candidate *c, int size)
{
    c->volume = 0;
    for (int i = 0; i < size; i++) c->volume += log2_of_whole(square(c->spread[i]));
}

static void describe(candidate *c, real share, const real *mean, const real *variance, int size)
{
    c->weight = (uint16_t)clamp(nearest(share * ALL_WEIGHT), 1, ALL_WEIGHT);
    for (int i = 0; i < size; i++) {
        c->mean[i] = (int16_t)clamp(nearest(mean[i] * SPREAD_UNIT), -32767, 32767);
        set_spread(c, i, log2_of(variance[i]) + log2_of_whole(square(SPREAD_UNIT)));
    }
    measure_volume(c, size);
}

static void join_candidates(candidate *a, const candidate *b, int size)
{
    uint32_t share = share_of(a, b);

    for (int i = 0; i < size; i++) {
        int32_t apart = (int32_t)b->mean[i] - a->mean[i];
        set_spread(a, i, log2_of_whole(joint_variance(a, b, i, share)));
        a->mean[i] = (int16_t)(a->mean[i] + apart * (int32_t)(share / 2) / 32768);
    }
    a->weight = (uint16_t)(a->weight + b->weight);
    measure_volume(a, size);
}

static loss pair_loss(const candidate *a, const candidate *b, int size)
{
    uint32_t share = share_of(a, b);
    logarithm volume = 0;
    int64_t lost;

    for (int i = 0; i < size; i++) volume += log2_of_whole(joint_variance(a, b, i, share));
    lost = (int64_t)a->weight * (volume - a->volume) + (int64_t)b->weight * (volume - b->volume);
    return (loss)(lost / LOSS_UNIT);
}

#endif
