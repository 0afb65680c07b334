/* wsnmerge: what a sensor node does in one round of `cells`, in C99, with no heap, no floats and no division.
 *
 * A node counts its readings on a grid or, with four attributes or more, describes them by weighted centres.
 * It adds what its children send, and sends the sum on. Its bytes are exactly the simulator's.
 *
 *     wsnmerge_init                     once
 *     wsnmerge_begin                    at the start of each round
 *     wsnmerge_screen                   for each reading, as the converter gives it
 *     wsnmerge_add_reading              for each labelled reading
 *     wsnmerge_summarise                once the readings are in
 *     wsnmerge_merge                    for each message from a child
 *     wsnmerge_encode                   gives the message for the parent
 *
 * To classify, give wsnmerge_prepare the tree that the sink sends down.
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

/* A reading is a word for each attribute, in the units of WSNMERGE_RANGES. This word marks a gap. */
#define WSNMERGE_MISSING INT16_MIN

/* Functions that can fail return one of these, and leave the node or the model as it was. */
enum {
    WSNMERGE_MALFORMED = -1,    /* The message is cut short or damaged, or its sender has other settings. */
    WSNMERGE_FULL = -3,         /* There are far more readings than were expected. */
    WSNMERGE_BAD_LABEL = -4,    /* The label is not the index of a class. */
    WSNMERGE_OUT_OF_ORDER = -5  /* The call does not belong to this stage of the round. */
};

typedef struct wsnmerge_node wsnmerge_node;
typedef struct wsnmerge_model wsnmerge_model;

void wsnmerge_init(wsnmerge_node *node);

/* Forget the last round. The number of labelled readings that this one will bring, up to a million, sets how
 * they are thinned. A guess will do: with far too low a one, the round's later readings are only tallied. */
void wsnmerge_begin(wsnmerge_node *node, uint32_t expected);

/* Turn the error codes among a reading's words into gaps. Returns 0 if no sensor has a value left: as in the
 * simulation, that is no reading, and must be neither added nor classified. */
int wsnmerge_screen(int16_t *words);

/* Take in a reading with the index of its class. These three return 0 if all is well. */
int wsnmerge_add_reading(wsnmerge_node *node, const int16_t *words, int label);
int wsnmerge_summarise(wsnmerge_node *node);
int wsnmerge_merge(wsnmerge_node *node, const uint8_t *message, size_t length);

/* Write at most WSNMERGE_LONGEST bytes, and end the round. Returns their number: 0 if there is nothing to
 * send. */
int wsnmerge_encode(wsnmerge_node *node, uint8_t *message);

/* Keep the sink's tree. A model that is all zeros is empty. Returns the number of its leaves. */
int wsnmerge_prepare(wsnmerge_model *model, const uint8_t *message, size_t length);

/* The likeliest class of a reading, or -1 if the model is empty. Unless it is NULL, `odds` gets 8 times the
 * natural logarithm of the odds of WSNMERGE_EVENT, rounded down, for an alarm level of your own. */
int wsnmerge_classify(const wsnmerge_model *model, const int16_t *words, int *odds);

/* ---- The rest is private. It stands here so that the caller can set the memory aside. ---- */

#if WSNMERGE_ATTRIBUTES <= 3
struct wsnmerge_node {
    uint8_t shift, stage, turn;
    uint16_t room, total, mask, seen[WSNMERGE_CLASSES];
    uint8_t occupied[WSNMERGE_CLASSES * 32]; /* For each run of 16 counts, so that empty runs cost nothing. */
    uint16_t count[WSNMERGE_CLASSES * 512u]; /* Readings at first, and then units. */
};
#else
typedef struct {
    int16_t cost; /* Of joining its partner. */
    uint8_t label, weight, partner, stale;
    uint8_t at[WSNMERGE_ATTRIBUTES];
} wsnmerge_centre;

typedef struct {
    uint16_t score; /* By how much its rows lie above the mean of its widest attribute. */
    uint8_t label, first, rows, widest;
    uint8_t mean[WSNMERGE_ATTRIBUTES], deviation[WSNMERGE_ATTRIBUTES];
} wsnmerge_box;

struct wsnmerge_node {
    uint8_t rows, centres, nodes, stage, turn;
    uint16_t stride;
    uint32_t tally[WSNMERGE_CLASSES];
    uint16_t wait[WSNMERGE_CLASSES];
    uint8_t kept[WSNMERGE_CLASSES], total[WSNMERGE_CLASSES];
    uint16_t variance[WSNMERGE_CLASSES][WSNMERGE_ATTRIBUTES];
    wsnmerge_centre centre[WSNMERGE_ROOM];
    wsnmerge_box box[WSNMERGE_BOXES];
    uint16_t order[WSNMERGE_ROWS];                           /* Places in the table, box by box. */
    uint8_t table[WSNMERGE_ROWS * (WSNMERGE_ATTRIBUTES + 1)]; /* A row's label is its last byte. */
};
#endif

struct wsnmerge_model {
    uint8_t node[255][2], right[255], nodes;
};

#ifdef __cplusplus
}
#endif
#endif
