/* ---- Arithmetic ----
 *
 * Without a floating-point unit, a sum or a product of two floats takes about a hundred cycles, and a
 * quotient several hundred. So the float build takes logarithms, roots and roundings straight from a
 * float's bits, and keeps logarithms as whole numbers.
 */

#define REAL(constant) ((real)(constant))
#define LN_2 0.6931471805599453

/* Whole numbers that are coded stay within this. */
#define LARGEST_CODE ((int32_t)1 << 24)

static real lesser(real a, real b) { return a < b ? a : b; }
static real greater(real a, real b) { return a > b ? a : b; }
static int32_t least(int32_t a, int32_t b) { return a < b ? a : b; }
static int32_t most(int32_t a, int32_t b) { return a > b ? a : b; }
static int32_t clamp(int32_t x, int32_t low, int32_t high) { return least(most(x, low), high); }
static int32_t magnitude(int32_t x) { return x < 0 ? -x : x; }

/* Division that rounds down, also below zero. */
static int floor_divide(int a, int b) { return a >= 0 ? a / b : -((b - 1 - a) / b); }

/* log2(1 + i / 32) times 2^15. */
static const uint16_t log2_table[33] = {
    0, 1455, 2866, 4236, 5568, 6863, 8124, 9352, 10549, 11716, 12855,
    13968, 15055, 16117, 17156, 18173, 19168, 20143, 21098, 22034, 22952, 23852,
    24736, 25604, 26455, 27292, 28114, 28922, 29717, 30498, 31267, 32024, 32768};

/* A table's value at a fraction of 16 bits, also in 16 bits. */
static uint32_t interpolate(const uint16_t *table, uint32_t fraction)
{
    const uint16_t *entry = table + (fraction >> 11);
    return 2 * (uint32_t)entry[0] + ((uint32_t)(entry[1] - entry[0]) * (fraction & 2047) >> 10);
}

/* With 16 bits behind the point. */
static int32_t log2_of_whole(uint32_t x)
{
    int32_t exponent = 31;
    if (!(x >> 16)) x <<= 16, exponent -= 16;
    if (!(x >> 24)) x <<= 8, exponent -= 8;
    if (!(x >> 28)) x <<= 4, exponent -= 4;
    if (!(x >> 30)) x <<= 2, exponent -= 2;
    if (!(x >> 31)) x <<= 1, exponent -= 1;
    return exponent * 65536 + (int32_t)interpolate(log2_table, x >> 15 & 65535);
}

typedef union {
    float value;
    uint32_t bits;
} float_bits;

#if WSNMERGE_DOUBLE

#include <math.h>

typedef double logarithm;
#define DOUBLING 1.0

static logarithm log2_of(real x) { return log2(x > 1e-300 ? x : 1e-300); }
static logarithm log2_of_ratio(real a, real b) { return log2_of(a / b); }
static real exp2_of(logarithm power) { return exp2(power); }
static real in_bits(logarithm power) { return power; }
static int32_t nearest(real x) /* Halves go toward 0, whatever their last bit. */
{
    return (int32_t)rint(lesser(greater(x - copysign(1e-9, x), -LARGEST_CODE), LARGEST_CODE));
}
static int32_t round_log(logarithm power, int bits) { return nearest(ldexp(power, bits)); }
static real size_of(int level) { return exp2(level / 4.0); }
static real in_sizes(real x, int level) { return x / size_of(level); }

#else

typedef int32_t logarithm;
#define DOUBLING ((int32_t)1 << 16)

/* 2^(i / 32) - 1, times 2^15. */
static const uint16_t exp2_table[33] = {
    0, 718, 1451, 2200, 2966, 3748, 4548, 5365, 6200, 7053, 7925,
    8816, 9727, 10657, 11608, 12580, 13573, 14588, 15625, 16684, 17767, 18874,
    20005, 21160, 22341, 23548, 24781, 26041, 27329, 28645, 29989, 31364, 32768};

/* Zero and negative numbers count as the smallest float. */
static logarithm log2_of(real x)
{
    float_bits f = {x};
    if (f.bits >> 31) f.bits = 0;
    return ((int32_t)(f.bits >> 23) - 127) * DOUBLING + (int32_t)interpolate(log2_table, f.bits >> 7 & 65535);
}

static logarithm log2_of_ratio(real a, real b) { return log2_of(a) - log2_of(b); }

static real exp2_of(logarithm power)
{
    uint32_t biased = (uint32_t)clamp(power + 127 * DOUBLING, DOUBLING, 254 * DOUBLING);
    float_bits f;
    f.bits = (biased >> 16 << 23) + (interpolate(exp2_table, biased & 65535) << 7);
    return f.value;
}

static real in_bits(logarithm power) { return (real)power / DOUBLING; }

/* Anything beyond LARGEST_CODE, and NaN, gives that with its sign. */
static int32_t nearest(real x)
{
    float_bits f = {x};
    int exponent = (int)(f.bits >> 23 & 255) - 127;
    uint32_t twice = (f.bits & 0x7FFFFF) << 1 | 0x1000000;
    int32_t whole = LARGEST_CODE;

    if (exponent < -1) return 0;
    if (exponent < 24) whole = (int32_t)(((twice >> (23 - exponent)) + 1) >> 1);
    return f.bits >> 31 ? -whole : whole;
}

/* A logarithm as a whole number, with so many bits behind the point. */
static int32_t round_log(logarithm power, int bits)
{
    return ((power + 16384 * DOUBLING + (DOUBLING / 2 >> bits)) >> (16 - bits)) - ((int32_t)16384 << bits);
}

/* A level is a quarter of a doubling. */
static real size_of(int level)
{
    static const uint32_t quarters[4] = {0, 0x1837F0, 0x3504F3, 0x5744FD};
    uint32_t biased = (uint32_t)(level + 4 * 127);
    float_bits f;
    f.bits = (biased >> 2 << 23) + quarters[biased & 3];
    return f.value;
}

static real in_sizes(real x, int level) { return x * size_of(-level); }

#endif

static real root(real x) { return exp2_of(log2_of(x) / 2); }
static real inverse_root(real x) { return exp2_of(-log2_of(x) / 2); }
