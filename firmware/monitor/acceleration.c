/* ---- acceleration: exact sums of powers, moved to the mean once it is known ---- */
#include "internal.h"

#define FOURTH_POWERS_AT_ONCE 15u /* of up to 2^60 each, which fit 64 bits */
#define LEVEL_FRACTION 256u       /* the RMS and the peak are worked out in 256ths of a count */

BALLPASS_INLINE int64_t low_word(int64_t value)
{
    const uint32_t word = (uint32_t)value;
    return (int64_t)word;
}

BALLPASS_INLINE void add_wide(wide_t *sum, int64_t value)
{
    sum->high += value >> 32;
    sum->low += low_word(value);
}

static void multiply_wide(wide_t *value, int32_t factor)
{
    value->high = (value->high + (value->low >> 32)) * factor;
    value->low = low_word(value->low) * factor;
}

INTERNAL void start_moments(moments_t *moments)
{
    clear(moments, sizeof(*moments));
    moments->lowest = INT16_MAX;
    moments->highest = INT16_MIN;
}

/* The extremes, and the first and second powers. */
BALLPASS_NOINLINE void add_low_moments(moments_t *moments, const int16_t *samples, uint32_t count)
{
    const int16_t *next = samples;
    uint32_t left = count;
    int32_t lowest = moments->lowest;
    int32_t highest = moments->highest;
    int32_t first = 0;
    int64_t second = moments->second;
#if SIMD
    uint32_t lows = 0x7FFF7FFFu;
    uint32_t highs = 0x80008000u;
    while (left >= 16u) {
        const void *const pairs = next;
        UNROLL
        for (uint32_t pair = 0u; pair < 8u; pair++) {
            uint32_t spare;
            __asm__("ssub16 %[spare], %[pair], %[highs]\n"
                    "sel %[highs], %[pair], %[highs]\n"
                    "ssub16 %[spare], %[lows], %[pair]\n"
                    "sel %[lows], %[pair], %[lows]\n"
                    "smlad %[first], %[pair], %[ones], %[first]\n"
                    "smlald %Q[second], %R[second], %[pair], %[pair]"
                    : [spare] "=&r"(spare), [highs] "+&r"(highs), [lows] "+&r"(lows), [first] "+&r"(first),
                      [second] "+&r"(second)
                    : [pair] "r"(((const sample_pair_t *)pairs)[pair].word), [ones] "r"(0x00010001)
                    : "cc");
        }
        next = &next[16];
        left -= 16u;
    }
    for (uint32_t half = 0u; half < 2u; half++) {
        lowest = ballpass_min(lowest, (int16_t)lows);
        highest = ballpass_max(highest, (int16_t)highs);
        lows >>= 16u;
        highs >>= 16u;
    }
#endif
    for (uint32_t index = 0u; index < left; index++) {
        const int32_t sample = next[index];
        const int32_t square = sample * sample;
        lowest = ballpass_min(lowest, sample);
        highest = ballpass_max(highest, sample);
        first += sample;
        second += square;
    }
    moments->lowest = lowest;
    moments->highest = highest;
    moments->first += first;
    moments->second = second;
}

BALLPASS_INLINE void add_group(moments_t *moments, int64_t *third, const int16_t *samples, uint32_t count)
{
    uint64_t fourth = 0u;
    UNROLL
    for (uint32_t index = 0u; index < count; index++) {
        int32_t sample = samples[index];
        OPAQUE(sample);
        const int32_t square = sample * sample;
        const uint32_t magnitude = (uint32_t)square;
        *third += (int64_t)square * sample;
        fourth += (uint64_t)magnitude * magnitude;
    }
    const uint64_t high = fourth >> 32u;
    moments->fourth.high += (int64_t)high;
    moments->fourth.low += low_word((int64_t)fourth);
}

BALLPASS_NOINLINE void add_high_moments(moments_t *moments, const int16_t *samples, uint32_t count)
{
    const int16_t *next = samples;
    uint32_t left = count;
    int64_t third = 0;
    while (left >= FOURTH_POWERS_AT_ONCE) {
        add_group(moments, &third, next, FOURTH_POWERS_AT_ONCE);
        next = &next[FOURTH_POWERS_AT_ONCE];
        left -= FOURTH_POWERS_AT_ONCE;
    }
    for (uint32_t index = 0u; index < left; index++) {
        add_group(moments, &third, &next[index], 1u);
    }
    add_wide(&moments->third, third);
}

/* Up to 65,535 samples at a time. Each loop is a function of its own, to have all the registers. */
INTERNAL void add_moments(moments_t *moments, const int16_t *samples, uint32_t count)
{
    add_low_moments(moments, samples, count);
    add_high_moments(moments, samples, count);
}

/* `second` is the sum of (sample - mean)^2. That of the fourth powers comes by Horner's rule. */
static uint32_t kurtosis_of(const moments_t *moments, int32_t mean, uint64_t second)
{
    wide_t sum;
    sum.high = 0;
    sum.low = 0;
    add_wide(&sum, ((((int64_t)WINDOW * mean) - (4 * moments->first)) * mean) + (6 * moments->second));
    multiply_wide(&sum, mean);
    sum.high -= 4 * moments->third.high;
    sum.low -= 4 * moments->third.low;
    multiply_wide(&sum, mean);
    sum.low += moments->fourth.low;
    sum.high += moments->fourth.high + (sum.low >> 32);

    const uint64_t high = (uint64_t)sum.high;
    const uint64_t low = (uint64_t)low_word(sum.low);
    uint32_t dropped = 0u; /* to leave 55 bits, and so room for the fraction */
    while (((high >> 23u) >> dropped) != 0u) {
        dropped++;
    }
    const uint32_t kept = 32u - dropped;
    const uint64_t fourth = (high << kept) | (low >> dropped);
    const uint64_t ratio = (fourth * LEVEL_FRACTION) / (second >> dropped);
    const uint64_t variance = (second * LEVEL_FRACTION) / WINDOW;
    return saturate((ratio * 100u) / ((variance != 0u) ? variance : 1u));
}

static void report_levels(const moments_t *moments, uint32_t nano_g_per_count, report_t *report)
{
    const int64_t count = (int64_t)WINDOW;
    const int64_t total = moments->first;
    const int64_t offset_total = (total - (INT16_MIN * count)) + (count / 2); /* never negative */
    const uint64_t offset_mean = (uint64_t)offset_total / WINDOW;
    const int32_t mean = (int32_t)offset_mean + INT16_MIN;
    const int64_t excess = total - (mean * count); /* what rounding the mean left over */
    const int64_t excess_squared = excess * excess;
    const int64_t second = moments->second - (mean * (total + excess));
    const uint64_t correction = ((uint64_t)excess_squared * LEVEL_FRACTION) / WINDOW;
    const uint64_t variance = (((uint64_t)second * LEVEL_FRACTION) - correction) / WINDOW;
    const uint64_t rms = maximum(1u, square_root(variance * LEVEL_FRACTION));

    const int64_t above = (moments->highest * count) - total;
    const int64_t below = total - (moments->lowest * count);
    const int64_t farthest = (above > below) ? above : below;
    const uint64_t peak = ((uint64_t)farthest * LEVEL_FRACTION) / WINDOW;

    report->rms_micro_g = saturate((rms * nano_g_per_count) / ((uint64_t)LEVEL_FRACTION * NANO_PER_MICRO));
    report->peak_micro_g = saturate((peak * nano_g_per_count) / ((uint64_t)LEVEL_FRACTION * NANO_PER_MICRO));
    report->centi_crest = saturate((peak * 100u) / rms);
    report->centi_kurtosis = kurtosis_of(moments, mean, (uint64_t)second);
}

INTERNAL void report_acceleration(const moments_t *moments, uint32_t nano_g_per_count, report_t *report)
{
    if (moments->lowest == moments->highest) {
        report->rms_micro_g = 0u;
        report->peak_micro_g = 0u;
    } else {
        report_levels(moments, nano_g_per_count, report);
    }
}
