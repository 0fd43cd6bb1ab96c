/* ---- from the sensor's counts to those of a model that compares levels ---- */
#include "internal.h"

/* With the gain's own 12 fraction bits, these put the product in the high word. */
#define SAMPLE_SCALE 16384
#define GAIN_SCALE 64

BALLPASS_INLINE int16_t amplified(int32_t sample, int32_t scaled_origin)
{
    int32_t scaled = (sample * SAMPLE_SCALE) - scaled_origin;
    int32_t gain = GAIN * GAIN_SCALE;
    OPAQUE(scaled);
    OPAQUE(gain);
    int32_t value = (int32_t)(((int64_t)scaled * gain) >> 32);
#if SIMD
    __asm__("ssat %0, #16, %0" : "+r"(value) : : "cc");
#else
    value = ballpass_clamp(value, INT16_MIN, INT16_MAX);
#endif
    return (int16_t)value;
}

BALLPASS_NOINLINE void amplify_about(int16_t *samples, uint32_t count, int32_t origin)
{
    int32_t scaled_origin = origin * SAMPLE_SCALE;
    int16_t *next = samples;
    OPAQUE(scaled_origin);
    for (uint32_t eights = count / 8u; eights > 0u; eights--) {
        UNROLL
        for (uint32_t index = 0u; index < 8u; index++) {
            next[index] = amplified(next[index], scaled_origin);
        }
        next = &next[8];
    }
    for (uint32_t index = 0u; index < (count % 8u); index++) {
        next[index] = amplified(next[index], scaled_origin);
    }
}

/* About the window's first sample, so that a converter's offset does not clip. */
INTERNAL void amplify(monitor_t *monitor, int16_t *samples, uint32_t count)
{
    if (monitor->position == 0u) {
        monitor->first_sample = samples[0];
    }
    amplify_about(samples, count, monitor->first_sample);
}
