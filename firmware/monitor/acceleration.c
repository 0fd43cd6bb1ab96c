/* ---- acceleration: exact sums of powers, moved to the mean once it is known ---- */

/* This many fourth powers, of up to 2^60 each, fit 64 bits. */
#define DETECTOR_MONITOR_GROUP 15u

DETECTOR_MONITOR_INLINE void detector_monitor_add(detector_monitor_wide *sum, int64_t value)
{
    sum->high += value >> 32;
    sum->low += (int64_t)(uint32_t)value;
}

static void detector_monitor_multiply(detector_monitor_wide *value, int32_t factor)
{
    value->high = (value->high + (value->low >> 32)) * factor;
    value->low = (int64_t)(uint32_t)value->low * factor;
}

static void detector_monitor_start_moments(detector_monitor_moments *moments)
{
    detector_monitor_clear(moments, sizeof *moments);
    moments->lowest = INT16_MAX;
    moments->highest = INT16_MIN;
}

/* The extremes, and the first and second powers. These two loops take up to 65,535 samples at a time. */
DETECTOR_MONITOR_LOOP void detector_monitor_add_low_moments(detector_monitor_moments *moments,
    const int16_t *samples, uint32_t count)
{
    int32_t first = 0, lowest = moments->lowest, highest = moments->highest;
    int64_t second = moments->second;
#if DETECTOR_MONITOR_SIMD
    uint32_t lows = 0x7FFF7FFFu, highs = 0x80008000u, spare;
    for (; count >= 8u; count -= 8u) {
        DETECTOR_MONITOR_UNROLL
        for (int turn = 0; turn < 4; turn++, samples += 2) {
            __asm__("ssub16 %[spare], %[pair], %[highs]\n"
                    "sel %[highs], %[pair], %[highs]\n"
                    "ssub16 %[spare], %[lows], %[pair]\n"
                    "sel %[lows], %[pair], %[lows]\n"
                    "smlad %[first], %[pair], %[ones], %[first]\n"
                    "smlald %Q[second], %R[second], %[pair], %[pair]"
                    : [spare] "=&r"(spare), [highs] "+&r"(highs), [lows] "+&r"(lows), [first] "+&r"(first),
                      [second] "+&r"(second)
                    : [pair] "r"(((const detector_monitor_pair *)samples)->word), [ones] "r"(0x00010001)
                    : "cc");
        }
    }
    for (int half = 0; half < 2; half++, lows >>= 16, highs >>= 16) {
        lowest = (int16_t)lows < lowest ? (int16_t)lows : lowest;
        highest = (int16_t)highs > highest ? (int16_t)highs : highest;
    }
#endif
    for (; count > 0; count--) {
        const int32_t sample = *samples++;
        lowest = sample < lowest ? sample : lowest;
        highest = sample > highest ? sample : highest;
        first += sample;
        second += sample * sample;
    }
    moments->lowest = lowest;
    moments->highest = highest;
    moments->first += first;
    moments->second = second;
}

DETECTOR_MONITOR_INLINE void detector_monitor_add_group(detector_monitor_moments *moments, int64_t *third,
    const int16_t *samples, uint32_t count)
{
    uint64_t fourth = 0;
    DETECTOR_MONITOR_UNROLL
    for (uint32_t index = 0; index < count; index++) {
        int32_t sample = samples[index];
        DETECTOR_MONITOR_OPAQUE(sample);
        const int32_t square = sample * sample;
        *third += (int64_t)square * sample;
        fourth += (uint64_t)(uint32_t)square * (uint32_t)square;
    }
    moments->fourth.high += (int64_t)(fourth >> 32);
    moments->fourth.low += (int64_t)(uint32_t)fourth;
}

DETECTOR_MONITOR_LOOP void detector_monitor_add_high_moments(detector_monitor_moments *moments,
    const int16_t *samples, uint32_t count)
{
    int64_t third = 0;
    for (; count >= DETECTOR_MONITOR_GROUP; count -= DETECTOR_MONITOR_GROUP, samples += DETECTOR_MONITOR_GROUP) {
        detector_monitor_add_group(moments, &third, samples, DETECTOR_MONITOR_GROUP);
    }
    for (; count > 0; count--, samples++) {
        detector_monitor_add_group(moments, &third, samples, 1);
    }
    detector_monitor_add(&moments->third, third);
}

static void detector_monitor_report_acceleration(const detector_monitor_moments *moments, uint32_t nano_g_per_count,
    detector_monitor_report *report)
{
    const int64_t count = DETECTOR_WINDOW, total = moments->first;
    if (moments->lowest == moments->highest) {
        report->rms_micro_g = report->peak_micro_g = 0;
        return;
    }
    const int32_t mean = (int32_t)((uint64_t)(total + 32768 * count + count / 2) / (uint64_t)count) - 32768;
    const int64_t excess = total - mean * count; /* what rounding the mean left over */
    const uint64_t second = (uint64_t)(moments->second - mean * (total + excess));

    /* The sum of (sample - mean)^4, by Horner's rule. */
    detector_monitor_wide sum;
    sum.high = sum.low = 0;
    detector_monitor_add(&sum, (count * mean - 4 * total) * mean + 6 * moments->second);
    detector_monitor_multiply(&sum, mean);
    sum.high -= 4 * moments->third.high;
    sum.low -= 4 * moments->third.low;
    detector_monitor_multiply(&sum, mean);
    sum.low += moments->fourth.low;
    const uint64_t high = (uint64_t)(sum.high + moments->fourth.high + (sum.low >> 32));
    unsigned dropped = 0;
    while (high >> (23u + dropped)) {
        dropped++;
    }
    const uint64_t fourth = high << (32u - dropped) | (uint64_t)(uint32_t)sum.low >> dropped;

    /* The RMS and the peak are in 256ths of a count. */
    const uint64_t variance = (second * 256u - (uint64_t)(excess * excess) * 256u / DETECTOR_WINDOW) / DETECTOR_WINDOW;
    const uint32_t rms = detector_monitor_most(1u, detector_monitor_root(variance * 256u));
    const int64_t above = moments->highest * count - total, below = total - moments->lowest * count;
    const uint64_t peak = (uint64_t)(above > below ? above : below) * 256u / DETECTOR_WINDOW;
    const uint64_t ratio = fourth * 256u / (second >> dropped), spread = second * 256u / DETECTOR_WINDOW;
    report->rms_micro_g = detector_monitor_saturate((uint64_t)rms * nano_g_per_count / 256000u);
    report->peak_micro_g = detector_monitor_saturate(peak * nano_g_per_count / 256000u);
    report->centi_crest = detector_monitor_saturate(peak * 100u / rms);
    report->centi_kurtosis = detector_monitor_saturate(ratio * 100u / (spread ? spread : 1u));
}
