/* ---- the machine's state and its alarms ---- */

enum {
    DETECTOR_MONITOR_BEARING_COUNT,
    DETECTOR_MONITOR_LEVEL_COUNT,
    DETECTOR_MONITOR_ZONE_COUNT,
    DETECTOR_MONITOR_SENSOR_COUNT
};

static uint32_t detector_monitor_into_range(uint32_t centi_rpm)
{
    return detector_monitor_least(detector_monitor_most(centi_rpm, DETECTOR_MONITOR_SLOWEST), DETECTOR_MONITOR_FASTEST);
}

/* Up to the persistence raises the alarm. Clearing it takes twice as many the other way. */
static void detector_monitor_count(detector_monitor *monitor, unsigned alarm, bool present)
{
    detector_monitor_memory *const memory = &monitor->memory;
    const uint32_t persistence = monitor->settings.persistence, before = memory->counts[alarm];
    const bool raised = memory->alarms >> alarm & 1u;
    const uint32_t weight = monitor->waking ? monitor->settings.waking_weight : 1u;
    uint32_t count = present ? detector_monitor_least(before + weight, 2u * persistence)
                             : detector_monitor_most(before, weight) - weight;
    if (raised ? count == 0 : present && count >= persistence) {
        count = raised ? 0 : 2u * persistence;
        memory->alarms ^= 1u << alarm;
        monitor->revision++;
    }
    memory->counts[alarm] = count;
}

static bool detector_monitor_exceeds(const detector_monitor *monitor, unsigned alarm, uint32_t value, uint64_t limit)
{
    const uint32_t percent = monitor->memory.alarms >> alarm & 1u ? DETECTOR_MONITOR_RELEASE_PERCENT : 100u;
    return (uint64_t)value * 100u >= limit * percent;
}

static uint32_t detector_monitor_state(const detector_monitor *monitor, const detector_monitor_report *report,
    detector_status status, uint32_t span)
{
    const bool doubted = status == DETECTOR_SENSOR_FAULT;
    const bool faint = report->baseline_rms_micro_g != DETECTOR_MONITOR_NONE
        && (uint64_t)report->rms_micro_g * DETECTOR_MONITOR_QUIET_PARTS < report->baseline_rms_micro_g;
    const bool quiet = report->rms_micro_g < monitor->settings.stopped_below_micro_g;
    const uint32_t nearest = detector_monitor_into_range(report->centi_rpm);
    if (report->state != DETECTOR_MONITOR_RUNNING) {
        return report->state;
    }
    if (span == 0) {
        return DETECTOR_MONITOR_SENSOR_FAULT;
    }
    if (!monitor->settings.speed_is_measured && (faint || quiet || (doubted && span <= DETECTOR_MONITOR_FLAT_SPAN))) {
        return DETECTOR_MONITOR_STOPPED;
    }
    if (status == DETECTOR_SPEED_OUT_OF_RANGE || (doubted && nearest != report->centi_rpm)) {
        return DETECTOR_MONITOR_SPEED_OUT_OF_RANGE;
    }
    return doubted || faint ? DETECTOR_MONITOR_SENSOR_FAULT : DETECTOR_MONITOR_RUNNING;
}

static uint32_t detector_monitor_settle(detector_monitor *monitor, uint32_t state)
{
    monitor->warming -= monitor->warming > 0;
    if (state == DETECTOR_MONITOR_STOPPED) {
        monitor->settling = monitor->settings.settle_windows;
        monitor->warming = DETECTOR_MONITOR_WARM_UP_SETTLES * monitor->settling;
    } else if (monitor->settling) {
        monitor->settling--;
        if (state == DETECTOR_MONITOR_RUNNING || state == DETECTOR_MONITOR_SPEED_OUT_OF_RANGE) {
            return DETECTOR_MONITOR_STARTING;
        }
    }
    return state;
}

/* A machine that sweeps through a resonance shakes for a while, and is none the worse. */
static bool detector_monitor_is_steady(detector_monitor *monitor, const detector_monitor_report *report)
{
    const uint32_t speed = monitor->has_last ? monitor->last_centi_rpm : report->centi_rpm;
    const uint32_t velocity = monitor->has_last ? monitor->last_velocity : report->velocity_um_s;
    const uint64_t change = detector_monitor_distance(speed, report->centi_rpm);
    monitor->has_last = 1;
    monitor->last_centi_rpm = report->centi_rpm;
    monitor->last_velocity = report->velocity_um_s;
    return change * DETECTOR_MONITOR_STEADY_SPEED_PARTS <= speed
        && 2u * (uint64_t)detector_monitor_most(velocity, report->velocity_um_s)
        <= 3u * (uint64_t)detector_monitor_least(velocity, report->velocity_um_s);
}

static void detector_monitor_watch_zone(detector_monitor *monitor, uint32_t velocity, bool steady)
{
    const detector_monitor_settings *const settings = &monitor->settings;
    const uint32_t zone = settings->alarm_zone;
    const uint32_t limit = zone == 1u ? settings->zone_b : zone == 2u ? settings->zone_c : settings->zone_d;
    const bool high = settings->zone_d && zone >= 1u && zone <= 3u
        && detector_monitor_exceeds(monitor, DETECTOR_MONITOR_ZONE_COUNT, velocity, limit);
    if (velocity != DETECTOR_MONITOR_NONE && (steady || !high)) {
        detector_monitor_count(monitor, DETECTOR_MONITOR_ZONE_COUNT, high);
    }
}

static void detector_monitor_watch_bearing(detector_monitor *monitor, uint32_t answer)
{
    detector_monitor_memory *const memory = &monitor->memory;
    if (answer == DETECTOR_ANSWER_UNKNOWN) {
        return;
    }
    detector_monitor_count(monitor, DETECTOR_MONITOR_BEARING_COUNT, !DETECTOR_MONITOR_IS_HEALTHY(answer));
    if (!(memory->alarms & DETECTOR_MONITOR_ALARM_BEARING)) {
        memory->cause = DETECTOR_MONITOR_NONE;
    } else if (!DETECTOR_MONITOR_IS_HEALTHY(answer)
        && (memory->cause == DETECTOR_MONITOR_NONE || answer != DETECTOR_ANSWER_ABNORMAL)) {
        memory->cause = answer; /* a named part says more than "abnormal", so it stays */
    }
}

/* Gives whether this window is above the limit. */
static bool detector_monitor_watch_level(detector_monitor *monitor, const detector_monitor_report *report, bool steady)
{
    const uint64_t percent = monitor->settings.level_percent, usual = report->baseline_velocity_um_s;
    if (report->baseline_rms_micro_g == DETECTOR_MONITOR_NONE || report->velocity_um_s == DETECTOR_MONITOR_NONE) {
        return false;
    }
    const uint64_t scaled = usual * percent / 100u, significant = usual + DETECTOR_MONITOR_SIGNIFICANT_UM_S;
    const unsigned alarm = DETECTOR_MONITOR_LEVEL_COUNT;
    const uint64_t limit = scaled > significant ? scaled : significant;
    const bool high = detector_monitor_exceeds(monitor, alarm, report->velocity_um_s, limit)
        || detector_monitor_exceeds(monitor, alarm, report->rms_micro_g, report->baseline_rms_micro_g * percent / 100u);
    if (steady || !high) {
        detector_monitor_count(monitor, alarm, high);
    }
    return high;
}

static void detector_monitor_judge_window(detector_monitor *monitor, detector_monitor_report *report,
    detector_status status, uint32_t span)
{
    const detector_monitor_settings *const settings = &monitor->settings;
    detector_monitor_memory *const memory = &monitor->memory;
    const uint32_t index = detector_monitor_band_of(report->centi_rpm), velocity = report->velocity_um_s;
    if (index < DETECTOR_MONITOR_BANDS && detector_monitor_is_ready(&memory->bands[index], report->centi_rpm)) {
        report->baseline_rms_micro_g = memory->bands[index].rms;
        report->baseline_velocity_um_s = memory->bands[index].velocity;
    }
    report->state = detector_monitor_settle(monitor, detector_monitor_state(monitor, report, status, span));
    if (velocity != DETECTOR_MONITOR_NONE && settings->zone_d) {
        report->zone = (uint32_t)((velocity >= settings->zone_b) + (velocity >= settings->zone_c)
            + (velocity >= settings->zone_d));
    }
    const bool steady = detector_monitor_is_steady(monitor, report);
    if (report->state == DETECTOR_MONITOR_RUNNING || report->state == DETECTOR_MONITOR_SPEED_OUT_OF_RANGE) {
        detector_monitor_watch_zone(monitor, velocity, steady);
    }
    if (report->state != DETECTOR_MONITOR_RUNNING) {
        return;
    }
    detector_monitor_watch_bearing(monitor, report->answer);
    const bool high = detector_monitor_watch_level(monitor, report, steady);
    if (!DETECTOR_MONITOR_IS_HEALTHY(report->answer) || high || memory->alarms) {
        memory->doubt = detector_monitor_least(memory->doubt + 2u * DETECTOR_MONITOR_BATCH,
            8u * DETECTOR_MONITOR_BATCH);
        detector_monitor_clear(&memory->batch, sizeof memory->batch);
    } else if (memory->doubt) {
        memory->doubt--;
    } else if (index < DETECTOR_MONITOR_BANDS && velocity != DETECTOR_MONITOR_NONE && !monitor->warming) {
        detector_monitor_learn(monitor, index, report);
    }
}

static void detector_monitor_finish_report(detector_monitor *monitor, detector_monitor_report *report)
{
    const bool faulty = report->state == DETECTOR_MONITOR_SENSOR_FAULT;
    if (faulty || report->state == DETECTOR_MONITOR_RUNNING) {
        detector_monitor_count(monitor, DETECTOR_MONITOR_SENSOR_COUNT, faulty);
    }
    if (report->state != DETECTOR_MONITOR_RUNNING) {
        report->answer = faulty ? DETECTOR_ANSWER_SENSOR_FAULT : DETECTOR_ANSWER_UNKNOWN;
    }
    report->alarms = monitor->memory.alarms;
    report->cause = monitor->memory.cause;
    monitor->waking = 0;
}

void detector_monitor_forget(detector_monitor *monitor)
{
    detector_monitor_clear(&monitor->memory, sizeof monitor->memory);
    monitor->memory.cause = DETECTOR_MONITOR_NONE;
    monitor->revision++;
}

uint32_t detector_monitor_revision(const detector_monitor *monitor)
{
    return monitor->revision;
}
