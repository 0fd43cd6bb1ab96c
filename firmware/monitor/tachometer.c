/* ---- the tachometer. It times whole turns, so uneven marks do no harm. ---- */

void detector_monitor_tachometer_init(detector_monitor_tachometer *tachometer, uint32_t pulses_per_turn)
{
    detector_monitor_clear(tachometer, sizeof *tachometer);
    tachometer->pulses_per_turn = detector_monitor_most(1u, pulses_per_turn);
    tachometer->patience = DETECTOR_MONITOR_LONGEST_SPAN_US;
}

uint32_t detector_monitor_tachometer_speed(detector_monitor_tachometer *tachometer, uint32_t microseconds)
{
    const uint32_t silence = microseconds - tachometer->latest;
    if (tachometer->timing && silence > tachometer->patience && silence < 0u - DETECTOR_MONITOR_STALE_US) {
        detector_monitor_tachometer_init(tachometer, tachometer->pulses_per_turn);
    }
    return tachometer->centi_rpm;
}

void detector_monitor_tachometer_pulse(detector_monitor_tachometer *tachometer, uint32_t microseconds)
{
    detector_monitor_tachometer_pulses(tachometer, 1u, microseconds);
}

void detector_monitor_tachometer_pulses(detector_monitor_tachometer *tachometer, uint32_t count, uint32_t microseconds)
{
    if (count == 0u || (tachometer->timing && microseconds - tachometer->latest < DETECTOR_MONITOR_BOUNCE_US)) {
        return;
    }
    (void)detector_monitor_tachometer_speed(tachometer, microseconds);
    tachometer->latest = microseconds;
    if (!tachometer->timing) {
        tachometer->timing = 1;
        tachometer->began = microseconds;
        return;
    }
    const uint32_t span = microseconds - tachometer->began;
    tachometer->pulses += count;
    const bool on_a_turn = count > 1u || tachometer->pulses % tachometer->pulses_per_turn == 0;
    if (on_a_turn && tachometer->pulses >= tachometer->pulses_per_turn && span >= DETECTOR_MONITOR_SHORTEST_SPAN_US) {
        const uint64_t scaled_turns = 6000000000u * (uint64_t)tachometer->pulses / tachometer->pulses_per_turn;
        tachometer->centi_rpm = detector_monitor_saturate((scaled_turns + span / 2u) / span);
        tachometer->patience =
            detector_monitor_least(detector_monitor_saturate(3u * (uint64_t)span), DETECTOR_MONITOR_LONGEST_SPAN_US);
        tachometer->began = microseconds;
        tachometer->pulses = 0;
    }
}
