/* A lean node of `packed`, by which cells.py prices that strategy. It is no library: it trusts its input, knows
 * no gaps, and picks each column's mode and k from sums, where the simulator tries them all.
 *
 * Define D, C, BITS and KEEP, the chance of keeping a row, of 65,536. Jobs are as in tests/firmware/cells_node.py.
 */
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;

#define FOR(i, n) for (int i = 0; i < (int)(n); i++)
#define INLINE static inline __attribute__((always_inline))
#define HELD (16000 / (D + 7))
#define WORTH_RECODING 232

static const u16 BIT[16] = {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
/* x moved up by n bits, and the top n bits of x. The MSP430's multiplier is its only quick shifter. */
#ifdef __MSP430__
#define UP(x, n) low(x, BIT[n])
#define TOP(x, n) high(x, BIT[n])
#else
#define high(a, b) ((u16)((u32)(a) * (b) >> 16))
#define UP(x, n) ((u16)((u32)(x) << (n)))
#define TOP(x, n) ((u16)((u32)(x) >> (16 - (n))))
#endif

u8 state_message[6000];
static u8 table[HELD][D + 1], *sorted[HELD], *out;
static const u8 *in;
static u16 pending, filled, used, chance = 1;
static int rows;

INLINE void put(u16 value, int width) /* At most 8 bits. */
{
    u16 now = filled + width, bits = pending | UP(value, (16 - now) & 15);

    if (now >= 8) *out++ = (u8)(bits >> 8), bits = (u16)(bits << 8), now -= 8;
    pending = bits, filled = now;
}

INLINE u16 peek(void) { return UP(in[0] << 8 | in[1], used); }
INLINE void skip(int width) { if ((used += width) >= 8) in++, used -= 8; }
INLINE u16 get(int width) { const u16 value = TOP(peek(), width); skip(width); return value; }
INLINE u16 fold(int v) { return (u16)(v < 0 ? -v - v - 1 : v + v); }
INLINE int unfold(u16 u) { return u & 1 ? -(int)(u >> 1) - 1 : (int)(u >> 1); }

static void put_long(u16 value, int width)
{
    if (width > 8) put(value >> 8, width - 8), width = 8;
    put(value & 255, width);
}

static u16 get_long(int width)
{
    const u16 top = width > 8 ? get(width - 8) : 0;

    return (u16)(top << 8 | get(width > 8 ? 8 : width));
}

int wsnmerge_take(const int16_t *job)
{
    u16 lot = chance;

    for (int left = *job++; left--; job += D + 1) {
        u8 *to = table[rows];

        if ((lot = (u16)(25173u * lot + 13849)) > KEEP) continue;
        to[0] = (u8)job[D], rows++;
        _Pragma("GCC unroll 32") FOR(j, D) {
            const unsigned above = (unsigned)job[j] - 512;

            to[j + 1] = above < 3072 ? high(above, (1ul << (16 + BITS)) / 3072) : job[j] < 512 ? 0 : BIT[BITS] - 1;
        }
    }
    chance = lot;
    return 0;
}

INLINE int later(const u8 *a, const u8 *b)
{
    for (const u8 *end = a + D; a < end && *a == *b;) a++, b++;
    return *a > *b;
}

static void unpack(void)
{
    static int residual[HELD];
    u16 counts[C];
    int width = get(4), n = 0, start[C], shared;
    u8 (*first)[D + 1] = table + rows;

    FOR(c, C) {
        counts[c] = get_long(width);
        FOR(i, counts[c]) first[n++][0] = (u8)c;
    }
    shared = get(2);
    for (int j = 1; j <= D; j++) {
        const int form = shared == 3 ? get(3) : shared, from_mean = form & 1;
        int k, value;

        if (form < 4) {
            FOR(r, n) first[r][j] = (u8)get(BITS);
            continue;
        }
        k = get(3), residual[0] = 0;
        FOR(c, C) if (from_mean ? counts[c] : !c) start[c] = get_long(BITS + 2) - BIT[BITS];
        for (int r = !from_mean; r < n; r++) {
            int run = 0;

            if (k < 7) {
                for (u16 bits = peek(); bits >= 0x8000u; bits += bits) run++;
                skip(run + 1);
            }
            residual[r] = run;
        }
        for (int r = !from_mean; k < 7 && r < n; r++) residual[r] = unfold(k ? UP(residual[r], k) | get(k) : residual[r]);
        value = from_mean ? 0 : start[0];
        FOR(r, n) value = (from_mean ? start[first[r][0]] : value) + residual[r], first[r][j] = (u8)value;
    }
    rows += n;
}

static void pack_column(int j, const u16 *counts)
{
    static u8 folded[2][HELD];
    u16 sum[2] = {0, 0}, top[2] = {0, 0};
    int mean[C], r = 0, before = sorted[0][j], k = 0, mode;

    FOR(c, C) {
        u16 whole = counts[c] >> 1;

        FOR(i, counts[c]) whole += sorted[r + i][j];
        for (mean[c] = 0; counts[c] && whole >= counts[c]; whole -= counts[c]) mean[c]++;
        for (int end = r + counts[c]; r < end; before = sorted[r++][j]) {
            const u16 a = folded[0][r] = (u8)fold(sorted[r][j] - before);
            const u16 b = folded[1][r] = (u8)fold(sorted[r][j] - mean[c]);

            sum[0] += a, sum[1] += b, top[0] |= a, top[1] |= b;
        }
    }
    mode = sum[1] + C * BITS < sum[0] + BITS;
    while (sum[mode] >> k > rows + (rows >> 1) || top[mode] >> k > 7) k++;
    if (top[mode] && (sum[mode] >> k) + rows * (k + 1) + BITS + 5 >= rows * BITS) {
        put(0, 3);
        FOR(i, rows) put(sorted[i][j], BITS);
        return;
    }
    put((u16)(4 + mode), 3), put(top[mode] ? (u16)k : 7, 3);
    FOR(c, C) if (mode ? counts[c] : !c) put_long((u16)((mode ? mean[c] : sorted[0][j]) + BIT[BITS]), BITS + 2);
    for (r = !mode; top[mode] && r < rows; r++) {
        const int run = (k ? TOP(folded[mode][r], 16 - k) : folded[mode][r]) + 1;

        put(BIT[run] - 2, run);
    }
    for (r = !mode; top[mode] && k && r < rows; r++) put(folded[mode][r] & (BIT[k] - 1), k);
}

/* A block, after its length in two bytes. */
static void pack(u8 *to)
{
    static const int GAPS[] = {132, 57, 23, 10, 4, 1};
    u16 counts[C] = {0}, most = 0;
    int width = 0, size;

    FOR(r, rows) sorted[r] = table[r], counts[table[r][0]]++;
    FOR(g, 6) for (int r = GAPS[g], gap = r; r < rows; r++) {
        u8 *held = sorted[r], **at = sorted + r;

        for (; at >= sorted + gap && later(at[-gap], held); at -= gap) *at = at[-gap];
        *at = held;
    }
    FOR(c, C) most |= counts[c];
    while (most >> width) width++;
    out = to + 2, pending = filled = 0, put((u16)width, 4);
    FOR(c, C) put_long(counts[c], width);
    put(rows < 4 ? 0 : 3, 2);
    for (int j = 1; j <= D; j++) {
        if (rows >= 4) pack_column(j, counts);
        else FOR(i, rows) put(sorted[i][j], BITS);
    }
    if (filled) put(0, 8 - filled);
    size = (int)(out - to - 2), to[0] = (u8)size, to[1] = (u8)(size >> 8);
}

int wsnmerge_send(const int16_t *job)
{
    out = state_message;
    for (job += 1 + *job * (D + 1); *job; job += (*job + 3) >> 1) {
        for (const u8 *block = (const u8 *)(job + 1), *end = block + *job; block < end;) {
            const int size = 2 + block[0] + (block[1] << 8);

            if (size < WORTH_RECODING) in = block + 2, used = 0, unpack(), block += size;
            else FOR(i, size) *out++ = *block++;
        }
    }
    if (rows) pack(out);
    rows = 0;
    return (int)(out - state_message);
}
