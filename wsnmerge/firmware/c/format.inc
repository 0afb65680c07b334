/* ---- The format of a message: a heading, the common layer, then the elements by lead ---- */

#define SKETCH_TAG 4
#define FINEST_STEP (-26)
#define COARSEST_STEP 5
#define TOTAL_BITS 12
#define TOTAL_FRACTION 7 /* Bits behind the point of its logarithm. Code 0 is a sixteenth of a reading. */
#define LARGEST_DROP 60
#define SHARE_CODES 6
#define ELEMENTS_A_BYTE 2

/* The coder's contexts. The last four each start a range. */
enum { IS_SENT, SIZE, COMMON_LEVEL, REACH, CENTRE, DROP, SHARE, IS_LINKED };
enum { LEVEL = 8, OFFSET = 12, COMMON_LINK = 16, LINK = 32 };

/* The whole numbers of a message: what its elements share, and one element at a time. */
typedef struct {
    uint8_t sent[ATTRIBUTES];
    int8_t reach[ATTRIBUTES]; /* The level of the means' distance from their centre. */
    int8_t usual[ATTRIBUTES]; /* A running mean of the elements' levels. */
    int16_t led[CLASSES];     /* The elements that each class leads. */
    int size;                 /* The attributes that are sent. */
    int mixed;                /* Whether any element has a share of another class. */
    layer common;             /* Its offsets are the centre of the means. */

    int total, first_step; /* Of the current lead. */
    int drop;              /* Half-doublings by which the element has fewer readings than its lead's first. */
    uint8_t shares[CLASSES];
    layer own;
} codes;

/* The levels between two spreads that an element at this step can have. */
static int grain_of(int step) { return step < -4 ? 1 : step < -1 ? 2 : step < 2 ? 3 : 4; }

/* The level of the unit in which the centre of the means is coded. */
static int centre_level(const codes *m, int i)
{
    return (int)most(m->reach[i], m->common.step + m->common.levels[i]);
}

/* Returns the number of elements. */
static int32_t code_heading(coder *c, codes *m)
{
    int32_t elements = 0;
    int partial;

    checked(c, code_plain(c, 4, SKETCH_TAG), SKETCH_TAG, SKETCH_TAG);
    partial = (int)code_plain(c, 1, m->size < ATTRIBUTES);
    m->size = 0;
    for (int i = 0; i < ATTRIBUTES; i++) {
        m->sent[i] = (uint8_t)(!partial || code_flag(c, IS_SENT, m->sent[i]));
        m->size += m->sent[i];
    }
    for (int lead = 0; lead < CLASSES; lead++) {
        int32_t led = code_natural(c, SIZE, 0, m->led[lead]);
        m->led[lead] = (int16_t)checked(c, led, 0, ELEMENTS_A_BYTE * c->room);
        elements += m->led[lead];
    }
    return elements;
}

static int code_step(coder *c, int step) { return FINEST_STEP + (int)code_plain(c, 5, step - FINEST_STEP); }

/* A level, as its distance from an expected one, in grains. Both are multiples of the grain. */
static int8_t code_level(coder *c, int context, int shift, int expected, int grain, int level)
{
    int surprise = checked(c, code_signed(c, context, shift, (level - expected) / grain), -128, 128);
    return (int8_t)checked(c, expected + grain * surprise, LOWEST_LEVEL, HIGHEST_LEVEL);
}

/* Row i of a layer's links. One is likelier in an early column, and beside or below another. */
static void code_links(coder *c, int context, int columns, layer *l, int i)
{
    int32_t *row = l->links + lower(i, 0);

    for (int j = 0; j < i; j++) {
        int neighbours = (j > 0 && row[j - 1]) + 2 * (j < i - 1 && l->links[lower(i - 1, j)]);
        row[j] = code_signed(c, context + 4 * (int)least(j, columns - 1) + neighbours, 0, row[j]);
    }
}

static void code_common_layer(coder *c, codes *m)
{
    layer *l = &m->common;

    m->mixed = (int)code_plain(c, 1, m->mixed);
    l->step = code_step(c, l->step);
    for (int i = 0; i < m->size; i++) {
        m->usual[i] = l->levels[i] = code_level(c, COMMON_LEVEL, 2, -16, 2, l->levels[i]);
        m->reach[i] = code_level(c, REACH, 0, l->levels[i], 2, m->reach[i]);
        l->offsets[i] = code_signed(c, CENTRE, (int)most((-centre_level(m, i) - 10) / 4, 0), l->offsets[i]);
        code_links(c, COMMON_LINK, 4, l, i);
    }
}

/* An element's count and class shares. A writer gives the drop of this element, while `m` still has that
 * of the one before. */
static void code_counts(coder *c, codes *m, int lead, int place, int drop)
{
    if (place == 0) {
        m->total = (int)code_plain(c, TOTAL_BITS, m->total);
        m->first_step = code_step(c, m->first_step);
        m->drop = 0;
    } else {
        m->drop = checked(c, m->drop + code_natural(c, DROP, 0, drop - m->drop), 0, LARGEST_DROP);
    }
    m->own.step = (int)least(m->first_step + m->drop, COARSEST_STEP);
    for (int label = 0; label < CLASSES; label++) {
        int32_t share = m->mixed && label != lead ? code_natural(c, SHARE, 0, m->shares[label]) : 0;
        m->shares[label] = (uint8_t)checked(c, share, 0, SHARE_CODES - 1);
    }
}

/* An element's own layer. */
static void code_shape(coder *c, codes *m)
{
    layer *l = &m->own;
    int grain = grain_of(l->step), context = LEVEL, linked = 0;

    for (int i = 1; i < m->size; i++) {
        for (int j = 0; j < i; j++) {
            if (c->in) l->links[lower(i, j)] = 0;
            linked |= l->links[lower(i, j)] != 0;
        }
    }
    linked = code_flag(c, IS_LINKED, linked);
    for (int i = 0; i < m->size; i++) {
        int expected = grain * floor_divide(2 * m->usual[i] + grain, 2 * grain), bits;

        l->levels[i] = code_level(c, context, 0, expected, grain, l->levels[i]);
        context = LEVEL + 1 + (l->levels[i] != expected) + (magnitude(l->levels[i] - expected) > grain);
        m->usual[i] = (int8_t)floor_divide(3 * m->usual[i] + l->levels[i] + 2, 4);
        if (linked) code_links(c, LINK, 2, l, i);
        bits = floor_divide(m->reach[i] - l->step - l->levels[i], 4);
        l->offsets[i] =
            code_signed(c, OFFSET + (int)clamp(bits + 2, 0, 3), (int)most(bits - 1, 0), l->offsets[i]);
    }
}
