/* ---- Classifying ----
 *
 * Each element votes for its classes with its readings times its density at the point. A bell holds that
 * in whole numbers: a whitening that turns the distance from the mean into doublings of the vote.
 */

/* Later readings leave narrow clouds, so each covariance is drawn toward the average one by this share. */
#define SMOOTHING REAL(WSNMERGE_STUDENT ? 0.03 : 0.2)

/* The root of log2(e) / 2, which turns a squared distance in spreads into doublings. */
#define TO_DOUBLINGS 0.8493218002880191

/* Student's degrees of freedom, and the same as a squared distance in 256ths of a doubling. */
#define FREEDOM 5
#define FREEDOM_DISTANCE 923

/* A vote that is this many doublings below the greatest so far does not count. */
#define FAINT 14

/* Replace a covariance by the inverse of its Cholesky factor. */
static void whiten(real *matrix)
{
    for (int i = 0; i < ATTRIBUTES; i++) {
        real *row = matrix + lower(i, 0), variance = row[i];

        for (int j = i - 1; j >= 0; j--) { /* The factor's row, from the rows that are already inverted. */
            real sum = 0;
            for (int k = 0; k <= j; k++) sum += matrix[lower(j, k)] * row[k];
            row[j] = sum;
            variance -= sum * sum;
        }
        row[i] = inverse_root(greater(variance, REAL(1e-12)));
        for (int j = 0; j < i; j++) {
            real sum = 0;
            for (int k = j; k < i; k++) sum += row[k] * matrix[lower(k, j)];
            row[j] = -sum * row[i];
        }
    }
}

/* Row i gives a distance in 256ths. Its entries add up to 15 bits at most, so that no sum can overflow. */
static void round_row(wsnmerge_bell *bell, const real *whitening, int i)
{
    const real unit = REAL(TO_DOUBLINGS * 256 / WSNMERGE_ONE), *row = whitening + lower(i, 0);
    int32_t room = INT16_MAX;
    real sum = 0, scale;

    for (int j = 0; j <= i; j++) sum += greater(row[j], -row[j]);
    bell->shift[i] = (uint8_t)clamp(round_log(log2_of_ratio(23000, sum * unit), 0), 0, 24);
    scale = unit * size_of(4 * bell->shift[i]);
    for (int j = 0; j <= i; j++) {
        int32_t code = clamp(nearest(row[j] * scale), -room, room);
        bell->whitening[lower(i, j)] = (int16_t)code;
        room -= magnitude(code);
    }
}

static void cast_bells(wsnmerge_model *model, const wsnmerge_node *node)
{
    real average[TRIANGLE] = {0}, all_readings = 0;

    for (int k = 0; k < node->elements; k++) {
        const element *e = &node->held.elements[k];
        real readings = readings_of(e);
        all_readings += readings;
        for (int ij = 0; ij < TRIANGLE; ij++) average[ij] += readings * e->covariance[ij];
    }
    for (int ij = 0; ij < TRIANGLE && node->elements; ij++) average[ij] /= all_readings;

    for (int k = 0; k < node->elements; k++) {
        wsnmerge_bell *bell = &model->bells[k];
        element e = node->held.elements[k];
        real readings = readings_of(&e), per_reading = 32768 / readings;
        logarithm peak = log2_of(readings);

        for (int ij = 0; ij < TRIANGLE; ij++)
            e.covariance[ij] += SMOOTHING * (average[ij] - e.covariance[ij]);
        whiten(e.covariance);
        for (int i = 0; i < ATTRIBUTES; i++) {
            bell->mean[i] = within_tails(nearest(e.mean[i] * WSNMERGE_ONE));
            round_row(bell, e.covariance, i);
            peak += log2_of(e.covariance[lower(i, i)]);
        }
        bell->peak = round_log(peak, 8);
        for (int c = 0; c < CLASSES; c++)
            bell->shares[c] = (uint16_t)clamp(nearest(e.counts[c] * per_reading), 0, 32768);
    }
    model->count = node->elements;
}

/* The logarithm of a bell's vote in 256ths of a doubling, or anything below `lowest` if it is below that. */
static int32_t log_vote(const wsnmerge_bell *bell, const int32_t *x, int32_t lowest)
{
    const int16_t *weight = bell->whitening;
    int32_t far = 0, apart[ATTRIBUTES];

    /* With few attributes, the loops cost as much as their work. A compiler may ignore the hints. */
#pragma GCC unroll 4
    for (int i = 0; i < ATTRIBUTES; i++) {
        int32_t sum = 0;
        uint32_t distance;

        apart[i] = x[i] - bell->mean[i];
#pragma GCC unroll 4
        for (int j = 0; j <= i; j++) sum += *weight++ * apart[j];
        distance = (uint32_t)magnitude(sum) >> bell->shift[i];
        if (distance >> 16) distance = 65535;
        far += (int32_t)(distance * distance >> 8);
        if (!WSNMERGE_STUDENT && bell->peak - far < lowest) break;
    }
    if (WSNMERGE_STUDENT)
        far = (FREEDOM + ATTRIBUTES) * (log2_of_whole((uint32_t)far + FREEDOM_DISTANCE) >> 4) >> 5;
    return bell->peak - far;
}

/* 2^15 times a half to the power of `below` 256ths. A parabola gives the fraction to 0.3%. */
static uint32_t faded(uint32_t below)
{
    uint32_t fraction = below & 255;
    return (32768 - (fraction * (22016 - 22 * fraction) >> 8)) >> (below >> 8);
}

int wsnmerge_classify(const wsnmerge_model *model, const int16_t *tamed, uint16_t *shares)
{
    int32_t x[ATTRIBUTES], top = INT32_MIN + 256 * FAINT; /* Votes are in units of this, a whole doubling. */
    uint32_t votes[CLASSES] = {0}, total = 0;
    int likeliest = 0;

    if (model->count < 1) return -1;
    for (int i = 0; i < ATTRIBUTES; i++) x[i] = within_tails(tamed[i]);
    for (const wsnmerge_bell *bell = model->bells; bell < model->bells + model->count; bell++) {
        int32_t score = log_vote(bell, x, top - 256 * FAINT);
        uint32_t vote;

        if (score < top - 256 * FAINT) continue;
        if (score > top) {
            int32_t raised = score + (int32_t)(-(uint32_t)score & 255);
            uint32_t doublings = ((uint32_t)raised - (uint32_t)top) >> 8;
            for (int c = 0; c < CLASSES; c++) votes[c] = doublings < 32 ? votes[c] >> doublings : 0;
            top = raised;
        }
        vote = faded((uint32_t)(top - score));
        for (int c = 0; c < CLASSES; c++) votes[c] += vote * bell->shares[c] >> 15;
    }
    for (int c = 0; c < CLASSES; c++) {
        total += votes[c];
        if (votes[c] > votes[likeliest]) likeliest = c;
    }
    if (shares) {
        int shift = 0;
        while (total >> shift > UINT16_MAX) shift++;
        total = total ? total >> shift : 1;
        for (int c = 0; c < CLASSES; c++) shares[c] = (uint16_t)((votes[c] >> shift) * WSNMERGE_ONE / total);
    }
    return likeliest;
}
