/* ---- Footprints ----
 *
 * The leaves of the tree are divided further into parts, and each part becomes an element. Sums over the
 * readings are in whole numbers.
 */

/* A part with more readings is halved, since one bell fits a large cloud badly. With many readings,
 * halving stops at about USUAL_PARTS instead. */
#define READINGS_A_PART 20
#define USUAL_PARTS 48

/* Dividing leaves room for each class to get an element of its own. */
#define MOST_PARTS (MAX_ELEMENTS - CLASSES)

/* In shares of the range: added to every spread, and to that of a 0/1 attribute. */
#define LEAST_SPREAD 0.004
#define NOMINAL_SPREAD 0.3

static const uint8_t is_nominal[ATTRIBUTES] = WSNMERGE_NOMINAL;

typedef struct {
    int32_t readings, sums[ATTRIBUTES], centre[ATTRIBUTES];
} cloud;

static void find_centre(cloud *found, const wsnmerge_node *node, int part)
{
    const wsnmerge_readings *readings = &node->scratch.readings;

    found->readings = 0;
    for (int i = 0; i < ATTRIBUTES; i++) found->sums[i] = 0;
    for (int row = 0; row < node->readings; row++) {
        if (readings->part[row] != part) continue;
        found->readings++;
        for (int i = 0; i < ATTRIBUTES; i++) found->sums[i] += readings->x[row][i];
    }
    for (int i = 0; i < ATTRIBUTES; i++)
        found->centre[i] = (found->sums[i] + found->readings / 2) / most(found->readings, 1);
}

/* The sum over a part of the products of two attributes' distances from its centre. */
static real scatter(const wsnmerge_node *node, int part, const cloud *around, int i, int j)
{
    const wsnmerge_readings *readings = &node->scratch.readings;
    int64_t sum = 0;

    for (int row = 0; row < node->readings; row++)
        if (readings->part[row] == part)
            sum += (readings->x[row][i] - around->centre[i]) * (readings->x[row][j] - around->centre[j]);
    /* In two halves, which spares the flash of a 64-bit conversion. */
    return (real)(int32_t)(sum / 65536) * 65536 + (real)(int32_t)(sum % 65536);
}

/* Cut a part across its longest direction, and tell whether that moved any reading. One step of the
 * power method from the widest attribute is near enough to that direction. */
static int halve(wsnmerge_node *node, int part, const cloud *around)
{
    wsnmerge_readings *readings = &node->scratch.readings;
    int32_t direction[ATTRIBUTES];
    int widest = 0, first_side = -1, moved = 0;
    real largest = 0, scale;

    for (int i = 0; i < ATTRIBUTES; i++) {
        real own = is_nominal[i] ? 0 : scatter(node, part, around, i, i);
        if (own > largest) largest = own, widest = i;
    }
    if (!(largest > 0)) return 0;
    scale = 16384 / largest;
    for (int i = 0; i < ATTRIBUTES; i++)
        direction[i] = is_nominal[i] ? 0 : nearest(scale * scatter(node, part, around, i, widest));

    for (int row = 0; row < node->readings; row++) {
        int64_t along = 0;
        if (readings->part[row] != part) continue;
        for (int i = 0; i < ATTRIBUTES; i++)
            along += direction[i] * (readings->x[row][i] - around->centre[i]);
        if (first_side < 0) first_side = along > 0;
        if ((along > 0) != first_side) readings->part[row] = (wsnmerge_index)node->elements, moved = 1;
    }
    node->elements += moved;
    return moved;
}

static int commonest_class(const wsnmerge_node *node, int part, uint32_t *counts)
{
    int lead = 0;
    count_classes(node, part, counts);
    for (int c = 1; c < CLASSES; c++)
        if (counts[c] > counts[lead]) lead = c;
    return lead;
}

/* Wherever a class is outnumbered, its readings get a part of their own; all the same one, once room
 * is short. */
static void set_apart(wsnmerge_node *node, int label)
{
    wsnmerge_readings *readings = &node->scratch.readings;
    int parts = node->elements;
    uint32_t counts[CLASSES];

    for (int part = 0; part < parts; part++) {
        if (commonest_class(node, part, counts) == label || !counts[label]) continue;
        if (node->elements == parts || node->elements < MOST_PARTS) node->elements++;
        for (int row = 0; row < node->readings; row++)
            if (readings->part[row] == part && readings->label[row] == label)
                readings->part[row] = (wsnmerge_index)(node->elements - 1);
    }
}

static void divide_leaves(wsnmerge_node *node)
{
    int32_t largest = most(READINGS_A_PART, node->readings / USUAL_PARTS);
    uint8_t leads[CLASSES] = {0};
    uint32_t counts[CLASSES];
    cloud around;

    if (WSNMERGE_BY_CLASS)
        for (int c = 0; c < CLASSES; c++) set_apart(node, c);
    for (int part = 0; part < node->elements; part++) {
        do find_centre(&around, node, part);
        while (around.readings > largest && node->elements < MOST_PARTS && halve(node, part, &around));
    }
    /* Every class that was seen must lead an element, or pooling could erase it. */
    for (int part = 0; part < node->elements; part++) leads[commonest_class(node, part, counts)] = 1;
    for (int c = 0; c < CLASSES; c++)
        if (!leads[c]) set_apart(node, c);
}

/* An element whose `covariance` is still the sum over its readings. */
static void measure_part(wsnmerge_node *node, int part)
{
    const real unit = REAL(1.0 / WSNMERGE_ONE);
    element *e = &node->held.elements[part];
    uint32_t counts[CLASSES];
    real per_reading = unit / (real)count_classes(node, part, counts);
    cloud around;

    find_centre(&around, node, part);
    for (int c = 0; c < CLASSES; c++) e->counts[c] = (real)counts[c];
    for (int i = 0; i < ATTRIBUTES; i++) {
        e->mean[i] = (real)around.sums[i] * per_reading;
        for (int j = 0; j <= i; j++)
            e->covariance[lower(i, j)] = scatter(node, part, &around, i, j) * (unit * unit);
    }
}

/* The covariance within the parts, plus a tenth of that between them. */
static void find_usual_covariance(const wsnmerge_node *node, real *usual)
{
    real within = 1 / (real)most(node->readings - node->elements, 1), per_reading = 1 / (real)node->readings;
    real centre[ATTRIBUTES], apart[ATTRIBUTES];

    for (int i = 0; i < ATTRIBUTES; i++) {
        int32_t sum = 0;
        for (int row = 0; row < node->readings; row++) sum += node->scratch.readings.x[row][i];
        centre[i] = (real)sum * per_reading / WSNMERGE_ONE;
    }
    for (int ij = 0; ij < TRIANGLE; ij++) usual[ij] = 0;
    for (int part = 0; part < node->elements; part++) {
        const element *e = &node->held.elements[part];
        real between = REAL(0.1) * per_reading * readings_of(e);
        for (int i = 0; i < ATTRIBUTES; i++) {
            apart[i] = e->mean[i] - centre[i];
            for (int j = 0; j <= i; j++)
                usual[lower(i, j)] += within * e->covariance[lower(i, j)] + between * apart[i] * apart[j];
        }
    }
}

/* Each covariance is drawn toward the usual one, as if two more readings had shown that. */
static void measure_footprints(wsnmerge_node *node)
{
    real usual[TRIANGLE];

    divide_leaves(node);
    for (int part = 0; part < node->elements; part++) measure_part(node, part);
    find_usual_covariance(node, usual);
    for (int part = 0; part < node->elements; part++) {
        element *e = &node->held.elements[part];
        real per_reading = 1 / (readings_of(e) + 2);
        for (int ij = 0; ij < TRIANGLE; ij++)
            e->covariance[ij] = (e->covariance[ij] + 2 * usual[ij]) * per_reading;
        for (int i = 0; i < ATTRIBUTES; i++) {
            e->covariance[lower(i, i)] += REAL(LEAST_SPREAD * LEAST_SPREAD);
            if (is_nominal[i]) e->covariance[lower(i, i)] += REAL(NOMINAL_SPREAD * NOMINAL_SPREAD);
        }
    }
}
