/* ---- one report for the machine, from what is known of each axis ---- */
#include "internal.h"

#if AXES > 1u
/* A machine runs if any axis shows it. */
INTERNAL void report_state(monitor_t *monitor, report_t *report, bool by_signal)
{
    const uint32_t own = (uint32_t)1u << monitor->axis;
    const bool stopped = report->state == STOPPED;
    if (stopped && ((monitor->turning & own) != 0u)) {
        monitor->turning %= own; /* the later axes were heard before this one fell quiet */
    }
    monitor->turning &= ~own;
    if ((report->state == RUNNING) || (report->state == STARTING) || (report->state == SPEED_OUT_OF_RANGE)) {
        monitor->turning |= own;
    }
    if (stopped && by_signal && (monitor->turning != 0u)) {
        report->state = RUNNING;
    }
}

static uint32_t sum_of_known(const monitor_t *monitor, uint32_t word)
{
    uint64_t sum = 0u;
    bool known = false;
    for (uint32_t axis = 0u; axis < AXES; axis++) {
        const uint32_t value = monitor->axes[axis].latest[word];
        sum += or_zero(value);
        known = known || (value != NONE);
    }
    return known ? saturate(sum) : NONE;
}

/* From the latest whole turn of each axis. Adding one wraps NONE to 0, so that it ranks lowest. */
INTERNAL void report_worst_levels(monitor_t *monitor, report_t *report, bool turn_ended)
{
    void *const object = report;
    uint32_t *const all = (uint32_t *)object;
    volatile uint32_t *const words = &all[SAMPLES_WORDS]; /* or this may call memcpy */
    for (uint32_t word = 0u; turn_ended && (word < REPORT_WORDS); word++) {
        monitor->axes[monitor->axis].latest[word] = words[word];
    }
    for (uint32_t word = 0u; word < REPORT_WORDS; word++) {
        const uint32_t leader = leaders[word];
        const uint32_t *worst = monitor->axes[0].latest;
        for (uint32_t axis = 1u; axis < AXES; axis++) {
            const uint32_t *const other = monitor->axes[axis].latest;
            worst = ((other[leader] + 1u) > (worst[leader] + 1u)) ? other : worst;
        }
        if (leader != 0u) {
            words[word] = worst[word];
        }
    }
    /* Each fault rings in its own direction, so the largest axis says little about its size. */
    words[IMPACT_WORD] = sum_of_known(monitor, IMPACT_WORD);
    words[BASELINE_IMPACT_WORD] = sum_of_known(monitor, BASELINE_IMPACT_WORD);
    for (uint32_t axis = 0u; axis < AXES; axis++) {
        words[VELOCITY_X_WORD + axis] = monitor->axes[axis].latest[VELOCITY_WORD];
        words[ZONE_X_WORD + axis] = monitor->axes[axis].latest[ZONE_WORD];
    }
}
#endif

/* The axis with the worst severity names the cause. */
INTERNAL void report_alarms(const monitor_t *monitor, report_t *report)
{
    for (uint32_t axis = 0u; axis < AXES; axis++) {
        const memory_t *const memory = &monitor->axes[axis].memory;
        report->alarms |= memory->alarms;
        if ((axis == 0u) || (memory->severity > report->severity)) {
            report->severity = memory->severity;
            report->cause = memory->cause;
            report->bearing = memory->bearing;
        }
    }
}
