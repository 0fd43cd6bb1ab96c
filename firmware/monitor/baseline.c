/* ---- the baseline: the usual levels in each band of speed ---- */
#include "internal.h"

#define NEAR_SPEED_PARTS 64u /* a baseline holds within one part in this many of its speeds */
#define REACH 3u             /* a lone wake-up may lie this many times as far from them */
#define FINAL_BATCHES 32u
#define HOLD_OFF_BATCHES 2u /* for each suspect window */
#define LONGEST_HOLD_OFF_BATCHES 8u
#define LONGEST_WAIT_BATCHES 4u
#define LARGEST_LEARNED 0x3FFFFFFu /* so that a batch's sum fits 32 bits */

/* BANDS for a speed outside them all. */
INTERNAL uint32_t band_of(uint32_t centi_rpm)
{
    uint32_t above = 0u;
    while ((above <= BANDS) && (centi_rpm >= band_edges[above])) {
        above++;
    }
    const uint32_t index = (above == 0u) ? BANDS : (above - 1u);
    return (centi_rpm == NONE) ? 0u : index;
}

static bool is_near(const band_t *band, uint32_t centi_rpm, uint32_t reach)
{
    const uint32_t slack = (centi_rpm / NEAR_SPEED_PARTS) * reach;
    return (((uint64_t)centi_rpm + slack) >= band->slowest) && ((centi_rpm - slack) <= band->fastest);
}

/* On the flank of a resonance, a few percent of speed can double the vibration. */
static bool covers(const band_t *band, uint32_t centi_rpm)
{
    return (band->batches > 0u) && is_near(band, centi_rpm, 1u);
}

static bool is_ready(const band_t *band, uint32_t centi_rpm)
{
    return (band->batches >= READY_BATCHES) && covers(band, centi_rpm);
}

INTERNAL void report_baseline(const settings_t *settings, memory_t *memory, uint32_t centi_rpm, report_t *report)
{
    const uint32_t index = band_of(centi_rpm);
    if (index < BANDS) {
        band_t *const band = &memory->bands[index];
        if (may_be_idle(settings, memory, band) && (((memory->alarms >> LEVEL_ALARM) & 1u) == 0u)) {
            clear(band, sizeof(*band)); /* it would alarm at the start */
        }
        if (is_ready(band, centi_rpm)) {
            report->baseline_learned = 1u;
            report->baseline_rms_micro_g = band->rms;
            report->baseline_velocity_um_s = band->velocity;
        }
    }
}

static uint32_t running_mean(uint32_t mean, uint32_t batches, uint32_t value)
{
    return (uint32_t)((((uint64_t)mean * batches) + value) / ((uint64_t)batches + 1u));
}

/* The baseline is the mean at one speed, and the maximum over several. Healthy levels replace faulty ones.
   Gives whether to save. */
static bool take_levels(band_t *band, const band_t *seen)
{
    const bool widens = !covers(band, seen->slowest);
    const bool lacking = band->velocity == NONE;
    const bool first = band->batches == 0u;
    if (first || (band->faulty > seen->faulty)) {
        ballpass_copy_bytes((uint8_t *)band, (const uint8_t *)seen, sizeof(*band));
        band->batches = (uint16_t)(first ? 1u : READY_BATCHES);
    } else {
        band->faulty |= seen->faulty;
        /* Unless these levels are louder, the band is theirs, even if a few of its first windows were idle. */
        if ((seen->treble < band->treble) || (seen->rms < ((uint64_t)band->rms + (band->rms / 16u)))) {
            band->treble = seen->treble;
        }
        if (lacking) {
            band->velocity = seen->velocity;
        }
        if (widens) {
            band->rms = maximum(band->rms, seen->rms);
            band->velocity = maximum(band->velocity, seen->velocity);
            band->slowest = minimum(band->slowest, seen->slowest);
            band->fastest = maximum(band->fastest, seen->fastest);
        }
        if (!widens && (band->fastest == band->slowest)) {
            band->rms = running_mean(band->rms, band->batches, seen->rms);
            band->velocity = running_mean(band->velocity, band->batches, seen->velocity);
        }
        band->batches = (uint16_t)minimum((uint32_t)band->batches + 1u, FINAL_BATCHES);
    }
    return !first && (lacking || widens || (band->batches == READY_BATCHES) || (band->batches == FINAL_BATCHES));
}

/* On a drive no speed may recur often enough for a batch, so a wake-up stands in for one. It may have met a knock, so
   it raises a level by half at most. It must lie next to the speeds that are known, so that no resonance hides between
   them. */
static bool take_wake_up(band_t *band, band_t *seen)
{
    const bool near = is_near(band, seen->slowest, REACH);
    bool changed = false;
    if ((band->batches == 1u) && (!near || (((uint64_t)seen->rms * 3u) < ((uint64_t)band->rms * 2u)))) {
        band->batches = 0u;
    }
    if (band->batches != 0u) {
        seen->rms = minimum(seen->rms, saturate(((uint64_t)band->rms * 3u) / 2u));
        seen->velocity = minimum(seen->velocity, saturate(((uint64_t)band->velocity * 3u) / 2u));
    }
    if (near || (band->batches == 0u)) {
        changed = take_levels(band, seen);
    }
    return changed;
}

/* Learning stops once the band is final, and while the machine is running down. */
static bool may_learn(const band_t *band, const band_t *seen)
{
    const bool unfinished = (band->batches < FINAL_BATCHES) || (band->velocity == NONE);
    return (band->faulty != 0u) || !is_ready(band, seen->slowest) || (unfinished && ((2u * seen->rms) >= band->rms));
}

/* A machine may run at another of its speeds at each wake-up, and would never finish a batch. */
static void start_waits(memory_t *memory)
{
    memory->waits[BATCH_WAIT] = (uint16_t)maximum(memory->waits[BATCH_WAIT], 1u);
    memory->waits[ROUND_WAIT] = (uint16_t)maximum(memory->waits[ROUND_WAIT], 1u);
}

/* Whether to pass over a window at another speed, in the hope that the last one returns. */
INTERNAL bool waits_for_speed(uint16_t *wait, bool left_unfinished)
{
    const uint32_t waited = *wait;
    const bool waiting = left_unfinished && (waited != 0u) && (waited <= (LONGEST_WAIT_BATCHES * BATCH_WINDOWS));
    *wait = 0u;
    if (waiting) {
        *wait = (uint16_t)(waited + 1u);
    }
    return waiting;
}

static void add_to_batch(batch_t *batch, const band_t *seen)
{
    batch->faulty |= seen->faulty;
    /* Windows of one level are of one state, so any of them can show that it is no standstill. Otherwise, if any of
       them was one, it is the one with the least treble. */
    const uint64_t rms = seen->rms;
    const bool alike = ((8u * rms) >= (7u * (uint64_t)batch->rms_max)) && ((rms * batch->windows) <= ((9u * (uint64_t)batch->rms_sum) / 8u));
    const uint32_t most = maximum(batch->treble, seen->treble);
    const bool kept = (batch->windows == 0u) || (alike && (most == MOST_STEPS));
    batch->treble = (uint8_t)(kept ? most : minimum(batch->treble, seen->treble));
    batch->windows++;
    batch->rms_sum += seen->rms;
    batch->rms_max = maximum(batch->rms_max, seen->rms);
    batch->velocity_sum += seen->velocity;
    batch->velocity_max = maximum(batch->velocity_max, seen->velocity);
}

static bool take_batch(band_t *band, batch_t *batch)
{
    const uint32_t kept = BATCH_WINDOWS - 1u; /* the loudest window may be a knock */
    band_t seen;
    seen.batches = 1u;
    seen.faulty = batch->faulty;
    seen.treble = batch->treble;
    seen.rms = (batch->rms_sum - batch->rms_max) / kept;
    seen.velocity = (batch->velocity_sum - batch->velocity_max) / kept;
    seen.slowest = batch->centi_rpm;
    seen.fastest = batch->centi_rpm;
    clear(batch, sizeof(*batch));
    return take_levels(band, &seen);
}

/* Takes one window's levels. Gives whether to save. */
static bool learn_levels(axis_t *axis, uint32_t index, band_t *seen)
{
    memory_t *const memory = &axis->memory;
    batch_t *const batch = &memory->batch;
    const uint32_t centi_rpm = seen->slowest;
    const uint32_t change = distance(batch->centi_rpm, centi_rpm);
    const bool elsewhere = (batch->band != index) || (change > (centi_rpm / NEAR_SPEED_PARTS));
    bool changed = false;
    if (waits_for_speed(&memory->waits[BATCH_WAIT], elsewhere && (batch->windows != 0u))) {
        if (axis->unmeasured) {
            changed = take_wake_up(&memory->bands[index], seen);
        }
    } else {
        if (elsewhere) {
            clear(batch, sizeof(*batch));
            batch->band = (uint16_t)index;
            batch->centi_rpm = centi_rpm;
        }
        add_to_batch(batch, seen);
        if (batch->windows >= BATCH_WINDOWS) {
            changed = take_batch(&memory->bands[index], batch);
        }
    }
    return changed;
}

static void levels_of(const monitor_t *monitor, const report_t *report, const window_t *window, band_t *seen)
{
    seen->batches = 1u;
    seen->treble = idle_treble(&monitor->settings, report, &monitor->meter.spectrum);
    seen->rms = minimum(report->rms_micro_g, LARGEST_LEARNED);
    seen->velocity = minimum(or_zero(report->velocity_um_s), LARGEST_LEARNED);
    seen->slowest = window->level_centi_rpm;
    seen->fastest = window->level_centi_rpm;
}

INTERNAL void save_learning(axis_t *axis)
{
    if ((axis->early != 0u) && (axis->memory.learning_saves < MOST_LEARNING_SAVES)) {
        axis->memory.learning_saves++;
        axis->progressed = true;
    }
}

INTERNAL void drop_unfinished(memory_t *memory)
{
    memory->lines.windows = 0u;
    clear(&memory->batch, sizeof(memory->batch));
}

/* A suspect window discards what is half learned, and holds learning off, so that no fault is taken as usual.
   There is no level alarm without the first levels at a speed, so a bearing's fault does not hold them off. Once its
   alarm is on, they come even from faulty windows, until healthy ones replace them. */
INTERNAL void learn_baseline(monitor_t *monitor, const report_t *report, const window_t *window, bool suspect, bool high)
{
    axis_t *const axis = &monitor->axes[monitor->axis];
    memory_t *const memory = &axis->memory;
    const uint32_t index = band_of(window->level_centi_rpm);
    const uint32_t waited = memory->hold_off;
    const bool measured = report->velocity_um_s != NONE;
    const bool learned = report->baseline_learned != 0u;
    const bool known = (index < BANDS) && (memory->bands[index].batches >= READY_BATCHES) && (memory->bands[index].faulty == 0u);
    const bool first = !(known && learned) && !high
        && ((memory->counts[LEVEL_ALARM] | memory->counts[ZONE_ALARM] | memory->counts[SENSOR_ALARM]) == 0u);
    const bool usable = !suspect || ((((memory->alarms >> BEARING_ALARM) & 1u) != 0u) && !(known || learned));
    const bool lacks_levels = (index < BANDS) && (!learned || (memory->bands[index].velocity == NONE));
    bool lacking = lacks_levels;
    band_t seen;
#if TAKES_MACHINE
    const bool lacks_lines = !lines_are_final(&memory->lines);
    lacking = lacking || lacks_lines;
#endif
    levels_of(monitor, report, window, &seen);
    seen.faulty = suspect ? 1u : 0u;
    if (axis->woken) {
        start_waits(memory);
    }
    memory->hold_off = (uint16_t)(maximum(waited, 1u) - 1u);
    if (suspect || high || (memory->alarms != 0u)) {
        const uint32_t longest = LONGEST_HOLD_OFF_BATCHES * BATCH_WINDOWS;
        memory->hold_off = (uint16_t)minimum(waited + (HOLD_OFF_BATCHES * BATCH_WINDOWS), longest);
        memory->lines.windows = 0u;
        if (!first) {
            drop_unfinished(memory);
        }
    }
    const bool held = (waited != 0u) || (memory->hold_off != 0u);
    bool moved = memory->hold_off != waited;
    bool risen = false;
    if (held && !(first && usable)) {
        /* Learning is held off. */
    } else if (may_be_idle(&monitor->settings, memory, &seen)) {
        if (measured) {
            start_warm_up(axis, &monitor->settings);
        }
    } else {
        const bool warm = axis->warm_up == 0u;
        moved = moved || lacks_levels || !held;
        if (warm && (index < BANDS) && measured) {
            if (listens_for_stops(&monitor->settings)) {
                risen = note_peaks(memory, index, seen.treble, &monitor->meter.spectrum);
            }
            if (may_learn(&memory->bands[index], &seen)) {
                monitor->revision += learn_levels(axis, index, &seen) ? 1u : 0u;
            }
        }
#if TAKES_MACHINE
        if (warm && lacks_lines && !held) {
            monitor->revision += learn_lines(memory, report, weight_of(monitor)) ? 1u : 0u;
        }
#endif
    }
    if (risen || (moved && lacking)) {
        save_learning(axis);
    }
}
