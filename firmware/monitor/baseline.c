/* ---- the baseline: the usual levels in each band of speed ---- */

/* DETECTOR_MONITOR_BANDS for a speed outside them all. */
static uint32_t detector_monitor_band_of(uint32_t centi_rpm)
{
    uint32_t above = 0;
    if (centi_rpm == DETECTOR_MONITOR_NONE) {
        return 0;
    }
    while (above <= DETECTOR_MONITOR_BANDS && centi_rpm >= detector_monitor_band_edges[above]) {
        above++;
    }
    return above ? above - 1u : DETECTOR_MONITOR_BANDS;
}

/* On the flank of a resonance, a few percent of speed can double the vibration. */
static bool detector_monitor_covers(const detector_monitor_band *band, uint32_t centi_rpm)
{
    const uint32_t slack = centi_rpm / DETECTOR_MONITOR_NEAR_SPEED_PARTS;
    return band->batches > 0 && (uint64_t)centi_rpm + slack >= band->slowest && centi_rpm - slack <= band->fastest;
}

static bool detector_monitor_is_ready(const detector_monitor_band *band, uint32_t centi_rpm)
{
    return band->batches >= DETECTOR_MONITOR_READY_BATCHES && detector_monitor_covers(band, centi_rpm);
}

static uint32_t detector_monitor_blend(uint32_t mean, uint32_t batches, uint32_t value)
{
    return (uint32_t)(((uint64_t)mean * batches + value) / ((uint64_t)batches + 1u));
}

/* At one speed the baseline is a mean. Over several, it is that of the loudest. Gives whether to save. */
static bool detector_monitor_take_batch(detector_monitor_band *band, const detector_monitor_batch *batch)
{
    const uint32_t kept = DETECTOR_MONITOR_BATCH - 1u; /* the loudest window may be a knock */
    const uint32_t rms = (batch->rms_sum - batch->rms_most) / kept;
    const uint32_t velocity = (batch->velocity_sum - batch->velocity_most) / kept;
    const bool widens = !detector_monitor_covers(band, batch->centi_rpm);
    if (widens) {
        band->rms = detector_monitor_most(band->rms, rms);
        band->velocity = detector_monitor_most(band->velocity, velocity);
        band->slowest = band->batches ? detector_monitor_least(band->slowest, batch->centi_rpm) : batch->centi_rpm;
        band->fastest = detector_monitor_most(band->fastest, batch->centi_rpm);
    } else if (band->fastest == band->slowest) {
        band->rms = detector_monitor_blend(band->rms, band->batches, rms);
        band->velocity = detector_monitor_blend(band->velocity, band->batches, velocity);
    }
    band->batches = detector_monitor_least(band->batches + 1u, DETECTOR_MONITOR_FINAL_BATCHES);
    return band->batches == DETECTOR_MONITOR_READY_BATCHES || band->batches == DETECTOR_MONITOR_FINAL_BATCHES
        || (widens && band->batches > 1u);
}

static void detector_monitor_learn(detector_monitor *monitor, uint32_t index, const detector_monitor_report *report)
{
    detector_monitor_band *const band = &monitor->memory.bands[index];
    detector_monitor_batch *const batch = &monitor->memory.batch;
    const uint32_t rms = detector_monitor_least(report->rms_micro_g, DETECTOR_MONITOR_LARGEST_LEARNED);
    const uint32_t velocity = detector_monitor_least(report->velocity_um_s, DETECTOR_MONITOR_LARGEST_LEARNED);
    if (detector_monitor_is_ready(band, report->centi_rpm)
        && (band->batches >= DETECTOR_MONITOR_FINAL_BATCHES || 2u * rms < band->rms)) {
        return;
    }
    const uint32_t change = detector_monitor_distance(batch->centi_rpm, report->centi_rpm);
    if (batch->band != index || change > report->centi_rpm / DETECTOR_MONITOR_NEAR_SPEED_PARTS) {
        detector_monitor_clear(batch, sizeof *batch);
        batch->band = index;
        batch->centi_rpm = report->centi_rpm;
    }
    batch->rms_sum += rms;
    batch->rms_most = detector_monitor_most(batch->rms_most, rms);
    batch->velocity_sum += velocity;
    batch->velocity_most = detector_monitor_most(batch->velocity_most, velocity);
    if (++batch->windows >= DETECTOR_MONITOR_BATCH) {
        monitor->revision += detector_monitor_take_batch(band, batch);
        detector_monitor_clear(batch, sizeof *batch);
    }
}
