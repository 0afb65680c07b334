/* The wsnmerge library. wsnmerge.h says how to use it, and the manual's page on wire formats gives the
 * message to the bit. Each part below uses only those before it. */
#include "wsnmerge.h"

#define ATTRIBUTES WSNMERGE_ATTRIBUTES
#define CLASSES WSNMERGE_CLASSES
#define TRIANGLE WSNMERGE_TRIANGLE
#define MAX_ELEMENTS WSNMERGE_MAX_ELEMENTS

/* A message may begin with the mark of its schema. BUDGET is what that leaves. */
#define MARK_BYTES 2
#define BUDGET (WSNMERGE_BUDGET - (WSNMERGE_SEND_MARK ? MARK_BYTES : 0))

/* A message fills at most two thirds of a node, so that its parent always has room for it. */
#define MESSAGE_ELEMENTS (2 * MAX_ELEMENTS / 3)

#if ATTRIBUTES < 1 || ATTRIBUTES > 100 || CLASSES < 1 || CLASSES > 250
#error "There must be 1 to 100 attributes and 1 to 250 classes."
#endif
#if MAX_ELEMENTS < 3 * CLASSES || MAX_ELEMENTS < WSNMERGE_LEAVES + CLASSES || MAX_ELEMENTS > 400
#error "WSNMERGE_MAX_ELEMENTS must be 3 a class, the leaves and 1 a class, or more; and at most 400."
#endif
#if WSNMERGE_MAX_READINGS < 1 || WSNMERGE_MAX_READINGS > 2000
#error "WSNMERGE_MAX_READINGS must be 1 to 2000."
#endif
#if BUDGET < 8 + 4 * CLASSES + ATTRIBUTES / 8 || WSNMERGE_BUDGET > 8192
#error "WSNMERGE_BUDGET is too small for the attributes and classes, or above 8192."
#endif

typedef wsnmerge_real real;
typedef wsnmerge_element element;

enum { SENSING, MERGING, SENT };

#include "maths.inc"
#include "elements.inc"
#include "tree.inc"
#include "footprints.inc"
#include "layers.inc"
#include "losses.inc"
#include "pooling.inc"
#include "coder.inc"
#include "format.inc"
#include "decoding.inc"
#include "rounding.inc"
#include "fitting.inc"
#include "classifier.inc"

/* ---- The round ---- */

/* NaN is told by its bits, since -Ofast lets a compiler assume that no float is one. */
static int is_missing(const float *reading)
{
    float_bits seen;

    seen.value = *reading;
    return (seen.bits & 0x7fffffff) > 0x7f800000;
}

int wsnmerge_screen(float *readings)
{
    static const struct { int attribute; float code; } codes[] = WSNMERGE_CODES;
    float_bits missing;

    missing.bits = 0x7fc00000;
    for (int k = 0; codes[k].attribute >= 0; k++)
        if (readings[codes[k].attribute] == codes[k].code) readings[codes[k].attribute] = missing.value;
    for (int i = 0; i < WSNMERGE_SENSORS; i++)
        if (!is_missing(readings + i)) return 1;
    return 0;
}

/* Linear within the range and logarithmic beyond, so that a wild reading cannot stretch a bell. */
int16_t wsnmerge_tame(int attribute, float reading)
{
    static const real low[] = WSNMERGE_LOW, high[] = WSNMERGE_HIGH, typical[] = WSNMERGE_TYPICAL;
    real share, end, beyond;

    if (attribute < 0 || attribute >= ATTRIBUTES) return 0;
    share = (is_missing(&reading) ? typical[attribute] : (real)reading) - low[attribute];
    share /= high[attribute] - low[attribute];
    if (share < 0 || share > 1) {
        end = share > 1 ? 1 : 0;
        beyond = lesser(4 * (share > 1 ? share - 1 : -share), REAL(1e7));
        beyond = lesser(in_bits(log2_of(beyond + root(beyond * beyond + 1))) * REAL(LN_2 / 4), TAIL);
        share = share > 1 ? end + beyond : end - beyond;
    }
    return (int16_t)nearest(share * WSNMERGE_ONE);
}

void wsnmerge_init(wsnmerge_node *node)
{
    node->likely_size = MESSAGE_ELEMENTS;
    wsnmerge_begin(node);
}

void wsnmerge_begin(wsnmerge_node *node)
{
    node->readings = node->elements = 0;
    node->size = ATTRIBUTES;
    node->stage = SENSING;
}

int wsnmerge_add_reading(wsnmerge_node *node, const int16_t *tamed, int label)
{
    wsnmerge_readings *readings = &node->scratch.readings;

    if (node->stage != SENSING) return WSNMERGE_OUT_OF_ORDER;
    if (label < 0 || label >= CLASSES) return WSNMERGE_BAD_LABEL;
    if (node->readings == WSNMERGE_MAX_READINGS) return WSNMERGE_FULL;
    for (int i = 0; i < ATTRIBUTES; i++) readings->x[node->readings][i] = within_tails(tamed[i]);
    readings->label[node->readings] = (uint8_t)label;
    return ++node->readings;
}

int wsnmerge_summarise(wsnmerge_node *node)
{
    if (node->stage != SENSING) return WSNMERGE_OUT_OF_ORDER;
    if (node->readings) {
        grow_tree(node);
        measure_footprints(node);
    }
    node->stage = MERGING;
    return node->elements;
}

/* Merging needs the memory of the readings, so they must have been summarised. */
static int can_merge(const wsnmerge_node *node)
{
    return node->stage == MERGING || (node->stage == SENSING && !node->readings);
}

int wsnmerge_merge(wsnmerge_node *node, const uint8_t *message, size_t length)
{
    int arriving, held = node->elements;

    if (!can_merge(node)) return WSNMERGE_OUT_OF_ORDER;
    if (!message || length < 1 || length > 8192) return WSNMERGE_MALFORMED;
    if (length >= MARK_BYTES && message[0] >> 4 == WSNMERGE_MARK >> 12) {
        if (((unsigned)message[0] << 8 | message[1]) != WSNMERGE_MARK) return WSNMERGE_OTHER_SCHEMA;
        message += MARK_BYTES, length -= MARK_BYTES;
    }
    arriving = read_message(node, message, length, MAX_ELEMENTS - held);
    if (arriving < 0) return arriving;
    if (held + arriving > MAX_ELEMENTS) {
        if (count_leads(node) + arriving > MAX_ELEMENTS) return WSNMERGE_FULL;
        pool(node, MAX_ELEMENTS - arriving, 0);
        held = node->elements;
        read_message(node, message, length, MAX_ELEMENTS - held);
    }
    node->elements += arriving;
    node->stage = MERGING;
    if (held) {
        fill_in_unsent(node, held);
        if (node->elements > BUDGET / 2) pool(node, BUDGET / 2, 0);
    }
    return node->elements;
}

int wsnmerge_encode(wsnmerge_node *node, uint8_t *message)
{
    int marked = WSNMERGE_BUDGET - BUDGET, length;

    if (!can_merge(node)) return WSNMERGE_OUT_OF_ORDER;
    node->stage = SENT;
    if (!node->elements) return 0;
    if (marked) message[0] = WSNMERGE_MARK >> 8, message[1] = WSNMERGE_MARK & 255;
    length = write_within_budget(node, message + marked);
    return length < 0 ? length : marked + length;
}

int wsnmerge_prepare(wsnmerge_model *model, const wsnmerge_node *node)
{
    if (!can_merge(node)) return WSNMERGE_OUT_OF_ORDER;
    cast_bells(model, node);
    return model->count;
}
