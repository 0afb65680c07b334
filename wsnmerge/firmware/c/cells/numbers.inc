/* ---- Readings as bytes, and sums of weights. ---- */

typedef struct { int16_t low; u16 span, scale; u8 typical; } range;
#define WSNMERGE_RANGE(low, high, typical) \
    {low, (u16)((int32_t)(high) - (low)), (u16)(0x1000000 / ((int32_t)(high) - (low))), typical}
static const range RANGES[D] = WSNMERGE_RANGES;

/* 0 to 255 over the range, and its ends for what lies beyond. */
static inline unsigned step_of(const range *of, int word)
{
    const unsigned above = (unsigned)word - (unsigned)of->low;

    if (above < of->span) return WSNMERGE_HIGH(above, of->scale);
    return word == WSNMERGE_MISSING ? of->typical : word < of->low ? 0 : 255;
}

int wsnmerge_screen(int16_t *words)
{
    static const struct { int16_t attribute, word; } codes[] = WSNMERGE_CODES;

    for (int k = 0; codes[k].attribute >= 0; k++)
        if (words[codes[k].attribute] == codes[k].word) words[codes[k].attribute] = WSNMERGE_MISSING;
    for (int j = 0; j < WSNMERGE_SENSORS; j++)
        if (words[j] != WSNMERGE_MISSING) return 1;
    return 0;
}

static inline int lg(u16 x)
{
    int up = 0;

    for (; x > 255; x >>= 1) up += 8;
    return up + LG[x];
}

static inline int lg_sum(int a, int b)
{
    const int gap = a > b ? a - b : b - a;

    return (a > b ? a : b) + (gap < 40 ? ADD[gap] : 0);
}

/* The number with this weight. */
static u32 power(int weight)
{
    u32 number;

    if (weight < 0) return 0;
    number = FALL[16 - 2 * (weight & 7)];
    return weight < 56 ? ((number << (weight >> 3)) + 64) >> 7 : number << ((weight >> 3) - 7);
}

/* What to add to one of two weights, so that it has `share` of 256 of their sum. */
static int move_of(int own, int other, unsigned share)
{
    return lg_sum(own, other) - 64 + LG[share] - own;
}
