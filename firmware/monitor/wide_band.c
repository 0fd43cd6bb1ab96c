/* ---- the noise up to about 6 kHz: the level of its top octave, which is called the treble, and its shape ----
   Both come from the signal's sums over short blocks. The treble is their second difference, as the RMS of white
   noise that is as dense. The shape is a coarse spectrum, from their autocorrelation. A sensor's noise and a
   floor's are flat or fall with frequency, so a rise is a resonance of the machine. */
#include "internal.h"

#define LARGEST_BLOCK 2047         /* a block's sum is clipped to this, so that a chunk's products fit 32 bits */
#define CLIPPED_NANO_G 500000000u  /* and it is shifted, so that this much is not clipped */
#define KEPT_EIGHTHS 7u            /* of the average, at each window */
#define STEADY_POWER_PARTS 8       /* a change in power of one part in this many starts a new average */
#define CHANCE 18u /* by chance, one point's amplitude is up to 1 + CHANCE / root(blocks) times another's */
#define FEWEST_BLOCKS 400u         /* with fewer, chance reaches further than that */
#define POINT_LEAK_PARTS 128u      /* of the highest point may leak into any other */
#define FAINT_RISE_MICRO_G 3000u
#define LINE_GAIN 16u /* a line's power raises the points near it by less than this many times as much */
#define TREBLE_NOISE_GAIN 6u
#define TREBLE_FRACTION 8u

INTERNAL uint32_t block_shift(uint32_t nano_g_per_count)
{
    const uint32_t excess = ((CLIPPED_NANO_G / (uint32_t)LARGEST_BLOCK) * TREBLE_BLOCK) / maximum(1u, nano_g_per_count);
    uint32_t shift = 0u;
    while ((excess >> shift) != 0u) {
        shift++;
    }
    return shift;
}

#if SIMD
BALLPASS_INLINE uint32_t pair_at(const int16_t *values)
{
    const void *const pair = values;
    return ((const sample_pair_t *)pair)->word;
}

/* Four lags, two apart. Each pair of earlier values is loaded once, and serves all four in turn. */
BALLPASS_NOINLINE void add_four_lags(int64_t *lags, const int16_t *now, const int16_t *earlier)
{
    int32_t sums[4] = {0, 0, 0, 0};
    uint32_t pairs[4] = {pair_at(earlier), pair_at(&earlier[2]), pair_at(&earlier[4]), 0u};
    for (uint32_t start = 0u; start < CHUNK; start += 32u) {
        UNROLL
        for (uint32_t step = 0u; step < 16u; step++) {
            const uint32_t pair = pair_at(&now[start + (2u * step)]);
            pairs[(step + 3u) % 4u] = pair_at(&earlier[start + (2u * step) + 6u]);
            __asm__ volatile("smlad %0, %4, %5, %0\nsmlad %1, %4, %6, %1\nsmlad %2, %4, %7, %2\nsmlad %3, %4, %8, %3"
                             : "+&r"(sums[3]), "+&r"(sums[2]), "+&r"(sums[1]), "+&r"(sums[0])
                             : "r"(pair), "r"(pairs[step % 4u]), "r"(pairs[(step + 1u) % 4u]),
                               "r"(pairs[(step + 2u) % 4u]), "r"(pairs[(step + 3u) % 4u])
                             : "memory");
        }
    }
    UNROLL
    for (uint32_t index = 0u; index < 4u; index++) {
        lags[2u * index] += sums[index];
    }
}
#endif

/* The first chunk came about its first block. From here on, the values are about its mean. */
static void centre(wide_band_t *band, uint32_t shift)
{
    int32_t total = ((LARGEST_BLOCK + 1) * (int32_t)band->blocks) + ((int32_t)band->blocks / 2); /* never negative */
    for (uint32_t index = 0u; index < band->blocks; index++) {
        total += band->values[LAGS + index];
    }
    const int32_t mean = (total / (int32_t)band->blocks) - (LARGEST_BLOCK + 1);
    for (uint32_t index = 0u; index < band->blocks; index++) {
        band->values[LAGS + index] = (int16_t)(band->values[LAGS + index] - mean);
    }
    const uint32_t scale = (uint32_t)1u << shift;
    band->origin += mean * (int32_t)scale;
}

/* The chunk follows the last values of the one before, and may be unfinished. */
static void correlate_chunk(wide_band_t *band, uint32_t shift)
{
    const uint32_t missing = (0u - band->blocks) % CHUNK;
    clear(&band->values[(LAGS + CHUNK) - missing], missing * sizeof(band->values[0]));
    if (band->blocks <= CHUNK) {
        centre(band, shift);
    }
    for (uint32_t lag = 0u; lag < LAGS; lag++) {
#if SIMD
        if ((lag % 8u) < 2u) {
            add_four_lags(&band->lags[lag], &band->values[LAGS], &band->values[LAGS - 6u - lag]);
        }
#else
        int32_t sum = 0;
        const int16_t *const earlier = &band->values[LAGS - lag];
        UNROLL
        for (uint32_t index = 0u; index < CHUNK; index++) {
            sum += (int32_t)band->values[LAGS + index] * earlier[index];
        }
        band->lags[lag] += sum;
#endif
    }
    copy_samples(band->values, &band->values[CHUNK], LAGS, 1u);
}

/* Up to the end of the chunk. */
BALLPASS_NOINLINE void add_blocks(wide_band_t *band, const int16_t *samples, uint32_t count, uint32_t shift)
{
    int16_t *const values = &band->values[LAGS + (band->blocks % CHUNK)];
    const int32_t origin = band->origin;
    int64_t squares = band->squares;
    int32_t last = band->last;
    int32_t rise = band->rise;
    UNROLL_FOUR
    for (uint32_t block = 0u; block < count; block++) {
        int32_t sum = 0;
        UNROLL
        for (uint32_t index = 0u; index < TREBLE_BLOCK; index++) {
            sum += samples[(block * TREBLE_BLOCK) + index];
        }
        const int32_t bend = (sum - last) - rise;
        int32_t value = (sum - origin) >> shift;
#if SIMD
        __asm__("ssat %0, #12, %0" : "+r"(value));
#else
        value = ballpass_clamp(value, -LARGEST_BLOCK - 1, LARGEST_BLOCK);
#endif
        squares += (int64_t)bend * bend;
        rise = sum - last;
        last = sum;
        values[block] = (int16_t)value;
    }
    band->squares = (band->blocks < 2u) ? 0 : squares; /* the first two give no second difference */
    band->last = last;
    band->rise = rise;
    band->blocks += count;
}

INTERNAL void add_wide_band(wide_band_t *band, const int16_t *samples, uint32_t count, uint32_t shift)
{
    uint32_t done = 0u;
    while ((done < count) && (band->blocks < TREBLE_BLOCKS)) {
        const uint32_t blocks = minimum((count - done) / TREBLE_BLOCK, CHUNK - (band->blocks % CHUNK));
        if ((blocks != 0u) && (band->waiting == 0u) && (band->blocks >= 2u)) {
            add_blocks(band, &samples[done], blocks, shift);
            done += blocks * TREBLE_BLOCK;
        } else {
            band->origin += (band->blocks == 0u) ? samples[done] : 0;
            band->unfinished[band->waiting] = samples[done];
            band->waiting = (band->waiting + 1u) % TREBLE_BLOCK;
            done++;
            if (band->waiting == 0u) {
                add_blocks(band, band->unfinished, 1u, shift);
            }
        }
        if ((band->waiting == 0u) && ((band->blocks % CHUNK) == 0u)) {
            correlate_chunk(band, shift);
        }
    }
}

/* In millionths of a g. */
INTERNAL uint32_t treble_of(const wide_band_t *band, uint32_t nano_g_per_count)
{
    const uint32_t divisor = TREBLE_NOISE_GAIN * (maximum(band->blocks, 3u) - 2u);
    const uint64_t power = ((uint64_t)band->squares * TREBLE_FRACTION * TREBLE_FRACTION) / divisor;
    return saturate(((uint64_t)square_root(power) * nano_g_per_count) / ((uint64_t)NANO_PER_MICRO * TREBLE_FRACTION * TREBLE_BLOCK));
}

INTERNAL void add_to_shape(shape_t *shape, wide_band_t *band, uint32_t shift)
{
    if ((band->blocks % CHUNK) != 0u) {
        correlate_chunk(band, shift);
    }
    const int64_t before = shape->lags[0] * (int64_t)band->blocks;
    const int64_t change = (band->lags[0] * (int64_t)shape->blocks) - before;
    const bool steady = ((change < 0) ? -change : change) <= (before / STEADY_POWER_PARTS);
    const uint32_t kept = steady ? (uint32_t)KEPT_EIGHTHS : 0u;
    for (uint32_t lag = 0u; lag < LAGS; lag++) {
        shape->lags[lag] = ((shape->lags[lag] * (int64_t)kept) >> 3) + band->lags[lag];
    }
    shape->blocks = ((shape->blocks * kept) / 8u) + band->blocks;
}

/* White noise gives half of its summed squares at each point. Gives the highest. */
static uint64_t shape_powers(const shape_t *shape, uint64_t powers[LAGS + 1u])
{
    int64_t weighted[LAGS];
    uint64_t highest = 0u;
    for (uint32_t lag = 0u; lag < LAGS; lag++) {
        weighted[lag] = (shape->lags[lag] * lag_window[lag]) >> 12;
    }
    for (uint32_t point = 0u; point <= LAGS; point++) {
        int64_t sum = 0;
        for (uint32_t lag = 0u; lag < LAGS; lag++) {
            sum += weighted[lag] * lag_cosines[(point * lag) % (2u * LAGS)];
        }
        powers[point] = (sum > 0) ? ((uint64_t)sum >> 12u) : 0u;
        highest = (powers[point] > highest) ? powers[point] : highest;
    }
    return highest;
}

static uint64_t point_power(const shape_t *shape, uint64_t micro_g, uint32_t shift, uint32_t nano_g_per_count)
{
    const uint64_t counts = (micro_g * NANO_PER_MICRO * TREBLE_FRACTION * TREBLE_BLOCK) / maximum(1u, nano_g_per_count);
    const uint64_t eighths = minimum(saturate(counts >> shift), TREBLE_FRACTION * (uint32_t)LARGEST_BLOCK);
    return (eighths * eighths * shape->blocks) / (2u * (uint64_t)TREBLE_FRACTION * TREBLE_FRACTION);
}

/* Gives 0 if none rises, as the first cannot. Inlined, its arrays would lie on the stack under the detector's. */
BALLPASS_NOINLINE uint32_t last_risen_point(const shape_t *shape, uint64_t faint_rise, uint64_t hum)
{
    uint64_t powers[LAGS + 1u];
    const uint32_t spread = 64u + ((64u * CHANCE) / maximum(1u, square_root(shape->blocks)));
    const uint32_t ripple = maximum((spread * spread) / 256u, LEAST_RIPPLE);
    const uint64_t faint = faint_rise + (shape_powers(shape, powers) / POINT_LEAK_PARTS);
    uint64_t least = UINT64_MAX;
    uint32_t last_risen = 0u;
    for (uint32_t point = 0u; point <= LAGS; point++) {
        least = (powers[point] < least) ? powers[point] : least;
        uint64_t limit = faint + ((least * ripple) / 16u);
        if (point < LINE_POINTS) {
            limit += LINE_GAIN * hum;
        }
        if ((shape->blocks >= FEWEST_BLOCKS) && (powers[point] > limit)) {
            last_risen = point;
        }
    }
    return last_risen;
}

/* Hum lies in the velocity's band, and does not count. */
INTERNAL void describe_shape(const shape_t *shape, uint32_t shift, uint32_t hum_micro_g, uint32_t nano_g_per_count,
    spectrum_t *spectrum)
{
    const uint64_t hum = point_power(shape, hum_micro_g, shift, nano_g_per_count);
    const uint32_t last_risen = last_risen_point(shape, point_power(shape, FAINT_RISE_MICRO_G, shift, nano_g_per_count), hum);
    spectrum->resonant = last_risen != 0u;
    spectrum->ringing = last_risen >= LINE_POINTS;
    const int64_t treble = ((3 * shape->lags[0]) - (4 * shape->lags[1])) + shape->lags[2]; /* thrice its power */
    spectrum->dull = (4 * treble) < (3 * (shape->lags[0] - (2 * (int64_t)hum)));
}
