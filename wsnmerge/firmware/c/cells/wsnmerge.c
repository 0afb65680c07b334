/* The wsnmerge library for `cells`. wsnmerge.h says how to use it, and the manual's page on wire formats gives
 * the messages to the bit. A weight is `lg` of a number: 8 times its logarithm to base 2, rounded. */
#include "wsnmerge.h"

#define D WSNMERGE_ATTRIBUTES
#define CLASSES WSNMERGE_CLASSES
#define BITS WSNMERGE_BITS

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;

enum { SENSING, MERGING, SENT };

/* The high half of a product of two words. On a chip whose multiplier is a peripheral, such as the MSP430,
 * a definition that uses it directly is much quicker. */
#ifndef WSNMERGE_HIGH
#define WSNMERGE_HIGH(a, b) ((u16)((u32)(a) * (b) >> 16))
#endif

/* Hints that matter on a processor with few registers. */
#ifdef __GNUC__
#define APART static __attribute__((noinline))
#define UNROLLED _Pragma("GCC unroll 32")
#define ROLLED _Pragma("GCC unroll 1")
#else
#define APART static
#define UNROLLED
#define ROLLED
#endif

#include "tables.inc"
#include "numbers.inc"
#include "bits.inc"

/* Of 256, what the next child has of itself and all before it; 0 where weights simply add up. */
static unsigned next_share(wsnmerge_node *node)
{
    static const u8 shares[] = WSNMERGE_SHARES;
    const unsigned share = shares[node->turn];

    node->turn = node->turn + 1u < sizeof shares ? node->turn + 1 : 0;
    return share;
}

#if D <= 3
#include "counts.inc"
#else
#include "boxes.inc"
#include "pooling.inc"
#include "centres.inc"
#endif
#include "tree.inc"
