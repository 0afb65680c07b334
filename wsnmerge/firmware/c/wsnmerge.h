/* wsnmerge: what a sensor node does in one round of `merge`, in C99, with no heap and no libm.
 *
 * A node describes its readings by elements: Gaussian bells, each with a count for every class. It adds
 * the elements that its children send, pools similar ones until they fit a message, and sends that on.
 *
 *     wsnmerge_init                     once
 *     wsnmerge_begin                    at the start of each round
 *     wsnmerge_screen                   for each reading, as the sensors give it
 *     wsnmerge_add_reading              for each labelled reading
 *     wsnmerge_summarise                once the readings are in
 *     wsnmerge_merge                    for each message from a child
 *     wsnmerge_encode                   gives the message for the parent
 *
 * To classify, call wsnmerge_begin, wsnmerge_merge with one message or more, and wsnmerge_prepare.
 *
 * All sizes are fixed in wsnmerge_config.h, and all state is in the structures that the caller passes.
 */
#ifndef WSNMERGE_H
#define WSNMERGE_H

#include <stddef.h>
#include <stdint.h>

#include "wsnmerge_config.h"

#ifdef __cplusplus
extern "C" {
#endif

/* With -DWSNMERGE_DOUBLE=1 the library needs libm, and gives exactly the simulator's bytes. */
#ifndef WSNMERGE_DOUBLE
#define WSNMERGE_DOUBLE 0
#endif

/* A reading's attributes are tamed: 0 is the low end of the range and WSNMERGE_ONE the high end. */
#define WSNMERGE_ONE 4096

/* Functions that can fail return one of these, and leave the node's elements as they were. */
enum {
    WSNMERGE_MALFORMED = -1,    /* The message is cut short, or is no sketch. */
    WSNMERGE_OTHER_SCHEMA = -2, /* Its sender has other attributes, ranges or classes. */
    WSNMERGE_FULL = -3,         /* There is no room for the reading, or for the message's elements. */
    WSNMERGE_BAD_LABEL = -4,    /* The label is not the index of a class. */
    WSNMERGE_OUT_OF_ORDER = -5  /* The call does not belong to this stage of the round. */
};

typedef struct wsnmerge_node wsnmerge_node;
typedef struct wsnmerge_model wsnmerge_model;

/* Turn the error codes among a reading's attributes into NaN. Returns 0 if no sensor has a value left: as in
 * the simulation, that is no reading, and must be neither added nor classified. */
int wsnmerge_screen(float *readings);

/* A reading of one attribute, from its own unit to the tamed one. NaN stands for a missing number. */
int16_t wsnmerge_tame(int attribute, float reading);

void wsnmerge_init(wsnmerge_node *node);

/* Forget the readings and elements of the last round. */
void wsnmerge_begin(wsnmerge_node *node);

/* Store a tamed reading with the index of its class. Returns the number stored. */
int wsnmerge_add_reading(wsnmerge_node *node, const int16_t *tamed, int label);

/* Grow a tree on the readings, and replace them by the elements of its leaves. Returns their number. */
int wsnmerge_summarise(wsnmerge_node *node);

/* Decode a message and add its elements, pooling to make room. Returns the number now held. */
int wsnmerge_merge(wsnmerge_node *node, const uint8_t *message, size_t length);

/* Write at most WSNMERGE_BUDGET bytes, which uses up the elements and ends the round. Returns the
 * message's length, or 0 if there is nothing to send. */
int wsnmerge_encode(wsnmerge_node *node, uint8_t *message);

/* Turn the node's elements into a classifier that needs the node no more. Returns their number. */
int wsnmerge_prepare(wsnmerge_model *model, const wsnmerge_node *node);

/* The likeliest class of a tamed reading, or -1 if the model is empty. It uses whole numbers only.
 * Unless it is NULL, `shares` gets each class's share of WSNMERGE_ONE. */
int wsnmerge_classify(const wsnmerge_model *model, const int16_t *tamed, uint16_t *shares);

/* ---- The rest is private. It stands here so that the caller can set the memory aside. ---- */

#if WSNMERGE_DOUBLE
typedef double wsnmerge_real;
typedef double wsnmerge_loss;
#else
typedef float wsnmerge_real;
typedef int32_t wsnmerge_loss;
#endif

#if WSNMERGE_MAX_ELEMENTS < 256
typedef uint8_t wsnmerge_index;
#else
typedef uint16_t wsnmerge_index;
#endif

/* Symmetric and triangular matrices keep only their lower triangle, row by row. */
#define WSNMERGE_TRIANGLE (WSNMERGE_ATTRIBUTES * (WSNMERGE_ATTRIBUTES + 1) / 2)

typedef struct {
    wsnmerge_real counts[WSNMERGE_CLASSES];
    wsnmerge_real mean[WSNMERGE_ATTRIBUTES];
    wsnmerge_real covariance[WSNMERGE_TRIANGLE];
} wsnmerge_element;

/* An element as pooling judges it: with independent axes, in units of the typical spread. */
typedef struct {
#if WSNMERGE_DOUBLE
    double volume, weight, mean[WSNMERGE_ATTRIBUTES], variance[WSNMERGE_ATTRIBUTES];
#else
    int32_t volume;
    int16_t mean[WSNMERGE_ATTRIBUTES];
    uint16_t spread[WSNMERGE_ATTRIBUTES], weight;
#endif
    uint8_t lead;
    wsnmerge_index partner;
    wsnmerge_loss least_loss;
} wsnmerge_candidate;

typedef struct {
    int16_t x[WSNMERGE_MAX_READINGS][WSNMERGE_ATTRIBUTES];
    uint8_t label[WSNMERGE_MAX_READINGS];
    wsnmerge_index part[WSNMERGE_MAX_READINGS];
} wsnmerge_readings;

typedef struct {
    uint16_t tallies[40 * 8][2];
    int32_t rank[WSNMERGE_MAX_ELEMENTS];
    wsnmerge_index order[WSNMERGE_MAX_ELEMENTS];
    uint8_t lead[WSNMERGE_MAX_ELEMENTS];
} wsnmerge_coding;

/* The stages of a round take turns in the same memory. */
struct wsnmerge_node {
    union {
        uint16_t sorted[WSNMERGE_ATTRIBUTES][WSNMERGE_MAX_READINGS];
        wsnmerge_element elements[WSNMERGE_MAX_ELEMENTS];
    } held;
    union {
        wsnmerge_readings readings;
        wsnmerge_candidate candidates[WSNMERGE_MAX_ELEMENTS];
        wsnmerge_coding coding;
    } scratch;
    int readings, elements;
    int size;        /* The attributes that the elements describe: all, unless a message lacks room. */
    int likely_size; /* The elements that will probably fit the next message. */
    int stage;
};

typedef struct {
    int32_t peak; /* The logarithm of the vote at the mean, in 256ths of a doubling. */
    int16_t mean[WSNMERGE_ATTRIBUTES];
    int16_t whitening[WSNMERGE_TRIANGLE];
    uint16_t shares[WSNMERGE_CLASSES];
    uint8_t shift[WSNMERGE_ATTRIBUTES]; /* The binary places of each row of the whitening. */
} wsnmerge_bell;

struct wsnmerge_model {
    wsnmerge_bell bells[WSNMERGE_MAX_ELEMENTS];
    int count;
};

#ifdef __cplusplus
}
#endif
#endif
