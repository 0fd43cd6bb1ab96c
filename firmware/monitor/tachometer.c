/* ---- the tachometer. It times whole turns, so uneven marks do no harm. ---- */
#include "internal.h"

#define SHORTEST_SPAN_US 50000u /* so that interrupt latency is a small part of it */
#define LONGEST_SPAN_US 4000000u
#define TIMEOUT_SPANS 3u
#define BOUNCE_US 20u
#define STALE_US 1000000u /* the time of asking may have been read this long before the latest pulse */
#define CENTI_RPM_AT_ONE_US 6000000000u

void monitor_tachometer_init(tachometer_t *tachometer, uint32_t pulses_per_turn)
{
    clear(tachometer, sizeof(*tachometer));
    tachometer->pulses_per_turn = maximum(1u, pulses_per_turn);
    tachometer->timeout = LONGEST_SPAN_US;
}

uint32_t monitor_tachometer_speed(tachometer_t *tachometer, uint32_t microseconds)
{
    const uint32_t silence = microseconds - tachometer->latest;
    if (tachometer->timing && (silence > tachometer->timeout) && (silence <= (UINT32_MAX - STALE_US))) {
        monitor_tachometer_init(tachometer, tachometer->pulses_per_turn);
    }
    return tachometer->centi_rpm;
}

static void count_pulses(tachometer_t *tachometer, uint32_t count)
{
    const uint32_t span = tachometer->latest - tachometer->began;
    const uint32_t pulses = tachometer->pulses + count;
    /* A counter may never be read at the end of a turn. */
    const bool on_a_turn = (count > 1u) || ((pulses % tachometer->pulses_per_turn) == 0u);
    tachometer->pulses = pulses;
    if (on_a_turn && (pulses >= tachometer->pulses_per_turn) && (span >= SHORTEST_SPAN_US)) {
        const uint64_t scaled_turns = ((uint64_t)pulses * CENTI_RPM_AT_ONE_US) / tachometer->pulses_per_turn;
        tachometer->centi_rpm = saturate((scaled_turns + ((uint64_t)span / 2u)) / span);
        tachometer->timeout = minimum(saturate((uint64_t)span * TIMEOUT_SPANS), LONGEST_SPAN_US);
        tachometer->began = tachometer->latest;
        tachometer->pulses = 0u;
    }
}

void monitor_tachometer_pulses(tachometer_t *tachometer, uint32_t count, uint32_t microseconds)
{
    const bool bounces = tachometer->timing && ((microseconds - tachometer->latest) < BOUNCE_US);
    if ((count != 0u) && !bounces) {
        (void)monitor_tachometer_speed(tachometer, microseconds);
        tachometer->latest = microseconds;
        if (tachometer->timing) {
            count_pulses(tachometer, count);
        } else {
            tachometer->timing = true;
            tachometer->began = microseconds;
        }
    }
}

void monitor_tachometer_pulse(tachometer_t *tachometer, uint32_t microseconds)
{
    monitor_tachometer_pulses(tachometer, 1u, microseconds);
}
