/* ---- the machine's state and its alarms ---- */
#include "internal.h"

#define FLAT_SPAN 7u            /* counts */
#define QUIET_PARTS 10u         /* of the baseline, below one of which the machine is not heard */
#define STEADY_SPEED_PARTS 100u /* a steady speed changes by one part in this many at most */
#define RELEASE_PERCENT 80u     /* of its limit, to which a level must fall for its alarm to clear */
#define SIGNIFICANT_UM_S 700u   /* the least rise in velocity that counts */
#define WARM_UP_SETTLES 6u      /* after a start, learning waits this many times as long as the alarms do */

/* Each alarm's bit in a report, and its place among the counts. */
#define BEARING_ALARM 0u
#define LEVEL_ALARM 1u
#define ZONE_ALARM 2u
#define SENSOR_ALARM 3u

#define ZONE_B 1u
#define ZONE_C 2u
#define ZONE_D 3u

INTERNAL uint32_t into_model_range(uint32_t centi_rpm)
{
    return minimum(maximum(centi_rpm, SLOWEST_CENTI_RPM), FASTEST_CENTI_RPM);
}

INTERNAL void start_warm_up(monitor_t *monitor)
{
    monitor->warm_up = WARM_UP_SETTLES * monitor->settings.settle_windows;
}

static bool is_raised(const monitor_t *monitor, uint32_t alarm)
{
    return ((monitor->memory.alarms >> alarm) & 1u) != 0u;
}

/* Up to the persistence raises the alarm. Clearing it takes twice as many the other way. */
static void debounce(monitor_t *monitor, uint32_t alarm, bool present)
{
    const uint32_t persistence = monitor->settings.persistence;
    const uint32_t before = monitor->memory.counts[alarm];
    const uint32_t weight = monitor->woken ? monitor->settings.waking_weight : 1u;
    const bool raised = is_raised(monitor, alarm);
    uint32_t count = present ? minimum(before + weight, 2u * persistence) : (maximum(before, weight) - weight);
    if ((raised && (count == 0u)) || (!raised && present && (count >= persistence))) {
        count = raised ? 0u : (2u * persistence);
        monitor->memory.alarms ^= (uint32_t)1u << alarm;
        monitor->revision++;
    }
    monitor->memory.counts[alarm] = count;
}

static bool exceeds(const monitor_t *monitor, uint32_t alarm, uint32_t value, uint64_t limit)
{
    const uint32_t percent = is_raised(monitor, alarm) ? RELEASE_PERCENT : 100u;
    return ((uint64_t)value * 100u) >= (limit * percent);
}

static uint32_t state_by_signal(const settings_t *settings, const report_t *report, status_t status, uint32_t span)
{
    const bool rejected = status == SENSOR_FAULT_STATUS;
    const bool faint = (report->baseline_rms_micro_g != NONE)
        && (((uint64_t)report->rms_micro_g * QUIET_PARTS) < report->baseline_rms_micro_g);
    const bool quiet = report->rms_micro_g < settings->stopped_below_micro_g;
    const bool outside = into_model_range(report->centi_rpm) != report->centi_rpm;
    uint32_t state;
    if (span == 0u) {
        state = SENSOR_FAULT;
    } else if ((settings->speed_is_measured == 0u) && (faint || quiet || (rejected && (span <= FLAT_SPAN)))) {
        state = STOPPED;
    } else if ((status == OUT_OF_RANGE_STATUS) || (rejected && outside)) {
        state = SPEED_OUT_OF_RANGE;
    } else if (rejected || faint) {
        state = SENSOR_FAULT;
    } else {
        state = RUNNING;
    }
    return state;
}

static bool is_turning(uint32_t state)
{
    return (state == RUNNING) || (state == SPEED_OUT_OF_RANGE);
}

static uint32_t settle(monitor_t *monitor, uint32_t state)
{
    const bool starting = (monitor->settling != 0u) && is_turning(state);
    if (state == STOPPED) {
        monitor->settling = monitor->settings.settle_windows;
        start_warm_up(monitor);
    } else {
        monitor->settling = maximum(monitor->settling, 1u) - 1u;
        monitor->warm_up = maximum(monitor->warm_up, 1u) - 1u;
    }
    return starting ? STARTING : state;
}

/* A machine that sweeps through a resonance shakes for a while, and is none the worse. */
static bool is_steady(monitor_t *monitor, const report_t *report)
{
    const uint32_t speed = monitor->has_last ? monitor->last_centi_rpm : report->centi_rpm;
    const uint32_t velocity = monitor->has_last ? monitor->last_velocity : report->velocity_um_s;
    const uint64_t change = distance(speed, report->centi_rpm);
    const uint64_t higher = maximum(velocity, report->velocity_um_s);
    const uint64_t lower = minimum(velocity, report->velocity_um_s);
    monitor->has_last = true;
    monitor->last_centi_rpm = report->centi_rpm;
    monitor->last_velocity = report->velocity_um_s;
    return ((change * STEADY_SPEED_PARTS) <= speed) && ((2u * higher) <= (3u * lower));
}

static uint32_t zone_limit(const settings_t *settings, uint32_t zone)
{
    return (zone == ZONE_B) ? settings->zone_b : ((zone == ZONE_C) ? settings->zone_c : settings->zone_d);
}

static uint32_t zone_of(const settings_t *settings, uint32_t velocity)
{
    uint32_t passed = 0u;
    for (uint32_t zone = ZONE_B; zone <= ZONE_D; zone++) {
        passed += (velocity >= zone_limit(settings, zone)) ? 1u : 0u;
    }
    return ((velocity != NONE) && (settings->zone_d != 0u)) ? passed : NONE;
}

static void watch_zone(monitor_t *monitor, uint32_t velocity, bool steady)
{
    const uint32_t zone = monitor->settings.alarm_zone;
    const bool high = (monitor->settings.zone_d != 0u) && (zone >= ZONE_B) && (zone <= ZONE_D)
        && exceeds(monitor, ZONE_ALARM, velocity, zone_limit(&monitor->settings, zone));
    if ((velocity != NONE) && (steady || !high)) {
        debounce(monitor, ZONE_ALARM, high);
    }
}

static void watch_bearing(monitor_t *monitor, uint32_t answer)
{
    debounce(monitor, BEARING_ALARM, !is_healthy(answer));
    /* A named part says more than "abnormal", so it stays. */
    if (!is_healthy(answer) && ((monitor->memory.cause == NONE) || (answer != ABNORMAL))) {
        monitor->memory.cause = answer;
    }
    if (!is_raised(monitor, BEARING_ALARM)) {
        monitor->memory.cause = NONE;
    }
}

/* Gives whether this window is above the limit. */
static bool watch_level(monitor_t *monitor, const report_t *report, bool steady)
{
    const uint64_t percent = monitor->settings.level_percent;
    const uint64_t usual = report->baseline_velocity_um_s;
    const uint64_t scaled = (usual * percent) / 100u;
    const uint64_t significant = usual + SIGNIFICANT_UM_S;
    const uint64_t velocity_limit = (scaled > significant) ? scaled : significant;
    const uint64_t rms_limit = (report->baseline_rms_micro_g * percent) / 100u;
    const bool high = exceeds(monitor, LEVEL_ALARM, report->velocity_um_s, velocity_limit)
        || exceeds(monitor, LEVEL_ALARM, report->rms_micro_g, rms_limit);
    if (steady || !high) {
        debounce(monitor, LEVEL_ALARM, high);
    }
    return high;
}

/* `span` is in counts, from the window's lowest sample to its highest. */
INTERNAL void update_alarms(monitor_t *monitor, report_t *report, status_t status, uint32_t span)
{
    report_baseline(&monitor->memory, report);
    if (report->state == RUNNING) {
        report->state = state_by_signal(&monitor->settings, report, status, span);
    }
    report->state = settle(monitor, report->state);
    report->zone = zone_of(&monitor->settings, report->velocity_um_s);
    const bool steady = is_steady(monitor, report);
    if (is_turning(report->state)) {
        watch_zone(monitor, report->velocity_um_s, steady);
    }
    if (report->state == RUNNING) {
        bool high = false;
        if (report->answer != UNKNOWN) {
            watch_bearing(monitor, report->answer);
        }
        if ((report->baseline_rms_micro_g != NONE) && (report->velocity_um_s != NONE)) {
            high = watch_level(monitor, report, steady);
        }
        learn_baseline(monitor, report, !is_healthy(report->answer) || high || (monitor->memory.alarms != 0u));
    }
}

INTERNAL void finish_report(monitor_t *monitor, report_t *report)
{
    const bool faulty = report->state == SENSOR_FAULT;
    if (faulty || (report->state == RUNNING)) {
        debounce(monitor, SENSOR_ALARM, faulty);
    }
    if (report->state != RUNNING) {
        report->answer = faulty ? FAULTY_SENSOR : UNKNOWN;
    }
    report->alarms = monitor->memory.alarms;
    report->cause = monitor->memory.cause;
    monitor->woken = false;
}

void monitor_forget(monitor_t *monitor)
{
    clear(&monitor->memory, sizeof(monitor->memory));
    monitor->memory.cause = NONE;
    monitor->revision++;
}

uint32_t monitor_revision(const monitor_t *monitor)
{
    return monitor->revision;
}
