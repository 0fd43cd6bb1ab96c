/* ---- the machine's state, its alarms and its severity, on one axis ---- */
#include "internal.h"

#define FLAT_SPAN 7u            /* counts */
#define QUIET_PARTS 10u         /* an RMS below the baseline over this is no running machine */
#define NOISE_UM_S 1400u        /* more velocity than a sensor's noise gives */
#define START_PERSISTENCES 4u   /* a start costs the baseline, so it must last longer than an alarm's cause */
#define MOST_STARTS 0xFFFFu
#define STEADY_SPEED_PARTS 100u /* a steady speed changes by one part in this many at most */
#define RELEASE_PERCENT 80u     /* an alarm clears when the level falls to this percentage of its limit */
#define SIGNIFICANT_UM_S 700u   /* the least rise in velocity that counts */
#define WARM_UP_SETTLES 6u      /* after a start, learning waits this many times as long as the alarms do */
#define ZONED_CENTI_RPM 12000u  /* the standard gives no zones below */
#define IMBALANCE_UM_S 3000u    /* sound and balanced machines show up to about this at shaft speed */

#define ZONE_B 1u
#define ZONE_C 2u
#define ZONE_D 3u

INTERNAL uint32_t into_model_range(uint32_t centi_rpm)
{
    return minimum(maximum(centi_rpm, SLOWEST_CENTI_RPM), FASTEST_CENTI_RPM);
}

INTERNAL void start_warm_up(axis_t *axis, const settings_t *settings)
{
    axis->warm_up = WARM_UP_SETTLES * settings->settle_windows;
}

/* A wake-up's first diagnosis counts for more. */
INTERNAL uint32_t weight_of(const monitor_t *monitor)
{
    return monitor->axes[monitor->axis].woken ? monitor->settings.waking_weight : 1u;
}

/* So does its first velocity, which stands for all the short windows that it took. If the machine may have started, it
   counts as one of them, which gives faint lines time to show. */
static uint32_t level_weight(const monitor_t *monitor, bool doubtful)
{
    const uint32_t weight = monitor->axes[monitor->axis].unmeasured ? monitor->settings.waking_weight : 1u;
    return ((weight == 1u) || doubtful) ? weight : (weight * WINDOWS_PER_STEP);
}

INTERNAL void drop_bearing_alarm(memory_t *memory)
{
    memory->alarms &= ~((uint32_t)1u << BEARING_ALARM);
    memory->counts[BEARING_ALARM] = 0u;
    memory->cause = NONE;
    memory->bearing = NONE;
    memory->severity = 0u;
    clear(memory->growth_counts, sizeof(memory->growth_counts));
}

static bool is_raised(const monitor_t *monitor, uint32_t alarm)
{
    return ((monitor->axes[monitor->axis].memory.alarms >> alarm) & 1u) != 0u;
}

static bool is_fault(uint32_t answer)
{
    return (answer != UNKNOWN) && !is_healthy(answer);
}

static uint32_t counted(monitor_t *monitor, uint32_t before, bool present, uint32_t most, uint32_t weight)
{
    const uint32_t count = present ? minimum(before + weight, most) : (maximum(before, weight) - weight);
    if (count != before) {
        monitor->axes[monitor->axis].progressed = true;
    }
    return count;
}

/* The alarm is raised when its count reaches the persistence. Clearing it takes twice as many. */
static void debounce(monitor_t *monitor, uint32_t alarm, bool present, uint32_t weight)
{
    axis_t *const axis = &monitor->axes[monitor->axis];
    memory_t *const memory = &axis->memory;
    const uint32_t persistence = monitor->settings.persistence;
    const uint32_t bit = (uint32_t)1u << alarm;
    const bool raised = is_raised(monitor, alarm);
    uint32_t count = counted(monitor, memory->counts[alarm], present, 2u * persistence, weight);
    const bool due = present && (count >= persistence) && ((axis->early != 0u) || (axis->powering == 0u));
    if ((raised && (count == 0u)) || (!raised && due)) {
        count = raised ? 0u : (2u * persistence);
        memory->alarms ^= bit;
        monitor->revision++;
    }
    memory->counts[alarm] = count;
    if ((axis->early != 0u) && (count != 0u) && !is_raised(monitor, alarm)) {
        axis->saved_counts |= bit;
    }
    if (((axis->saved_counts & bit) != 0u) && (count == 0u)) { /* or the counts of several power-ups would add up */
        axis->saved_counts ^= bit;
        monitor->revision++;
    }
}

static bool exceeds(const monitor_t *monitor, uint32_t alarm, uint32_t value, uint64_t limit)
{
    const uint32_t percent = is_raised(monitor, alarm) ? RELEASE_PERCENT : 100u;
    return ((uint64_t)value * 100u) >= (limit * percent);
}

/* After a gap, short windows have no spectrum until the velocity is known. */
static bool is_early(const report_t *report)
{
    return (TURN_WINDOWS > 1u) && (report->velocity_um_s == NONE);
}

/* Only the physics detector is trusted to tell noise from a fault. */
static bool is_idle(const monitor_t *monitor, const report_t *report, status_t status)
{
    const settings_t *const settings = &monitor->settings;
    const memory_t *const memory = &monitor->axes[monitor->axis].memory;
    const spectrum_t *const spectrum = &monitor->meter.spectrum;
    const bool faint = report->rms_micro_g < settings->noise_below_micro_g;
    const bool plain = is_early(report) ? (faint && !seems_running(memory, report->rms_micro_g)) : is_plain(report, spectrum);
    const bool faulty = is_fault(report->answer);
    const bool background = is_background(settings, memory, report, spectrum);
    const bool known = listens_for_stops(settings) && is_like_standstill(memory, idle_treble(settings, report, spectrum));
    bool idle = plain && faint && (background || faulty);
#if TAKES_MACHINE
    if (status == OK_STATUS) {
        const bool silent = !faulty && (report->result.unknown_cause == CAUSE_STOPPED);
        const bool trusted = faint || (plain && listens_for_stops(settings));
        idle = (silent && trusted && background) || (idle && !faulty);
    }
#else
    (void)status;
#endif
    return (idle || (known && !faulty)) && (or_zero(report->velocity_um_s) < NOISE_UM_S);
}

static uint32_t state_by_signal(const monitor_t *monitor, const report_t *report, const window_t *window)
{
    const settings_t *const settings = &monitor->settings;
    const bool rejected = window->status == SENSOR_FAULT_STATUS;
    const bool faint = (report->baseline_learned != 0u)
        && (monitor->axes[monitor->axis].memory.bands[band_of(window->level_centi_rpm)].faulty == 0u)
        && (((uint64_t)report->rms_micro_g * QUIET_PARTS) < report->baseline_rms_micro_g);
    const bool quiet = (report->rms_micro_g < settings->stopped_below_micro_g) || is_idle(monitor, report, window->status);
    bool outside = into_model_range(report->centi_rpm) != report->centi_rpm;
    uint32_t state;
#if TAKES_MACHINE
    outside = outside && (report->centi_rpm != NONE);
#endif
    if (window->span == 0u) {
        state = SENSOR_FAULT;
    } else if ((settings->speed_is_measured == 0u) && (faint || quiet || (rejected && (window->span <= FLAT_SPAN)))) {
        state = STOPPED;
    } else if ((window->status == OUT_OF_RANGE_STATUS) || (rejected && outside)) {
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

#if TURN_WINDOWS > 1u
/* The next wake-up's first windows go by this. It changes only where they would be wrong. */
static void note_running(axis_t *axis, const settings_t *settings, const report_t *report)
{
    memory_t *const memory = &axis->memory;
    const uint32_t half = report->rms_micro_g / 2u;
    const uint32_t steps = to_steps(half);
    const uint32_t before = memory->running_from;
    const uint64_t loudest = ((uint64_t)report->rms_micro_g * 5u) / 4u; /* of the other windows, if this is a standstill */
    if ((report->state == STOPPED) && seems_running(memory, saturate(loudest))) {
        memory->running_from = 0u;
        /* From then on the saved state stays on the safe side, and the other saves are left for learning. */
        if (memory->learning_saves < (MOST_LEARNING_SAVES / 2u)) {
            save_learning(axis);
        }
    }
    const bool faint = (report->state == RUNNING) && (half < settings->noise_below_micro_g);
    if (faint && ((before == 0u) || ((8u * steps) < (7u * before)))) {
        memory->running_from = (uint8_t)steps;
        axis->progressed = true;
    }
}
#endif

/* A stop that was only guessed holds nothing off. */
static uint32_t settle(axis_t *axis, const settings_t *settings, uint32_t state, bool guessed)
{
    const bool starting = (axis->settling != 0u) && is_turning(state);
    axis->powering = maximum(axis->powering, 1u) - 1u;
    if ((state == STOPPED) && !guessed) {
        axis->settling = settings->settle_windows;
        start_warm_up(axis, settings);
    } else {
        axis->settling = maximum(axis->settling, 1u) - 1u;
        axis->warm_up = maximum(axis->warm_up, 1u) - 1u;
    }
    return starting ? STARTING : state;
}

/* A sweep through a resonance raises the levels for a while, and must not raise an alarm. */
static bool is_steady(axis_t *axis, const report_t *report)
{
    const uint32_t speed = axis->has_last ? axis->last_centi_rpm : report->centi_rpm;
    const uint32_t velocity = axis->has_last ? axis->last_velocity : report->velocity_um_s;
    const uint64_t change = (maximum(speed, report->centi_rpm) == NONE) ? 0u : distance(speed, report->centi_rpm);
    const uint64_t higher = maximum(velocity, report->velocity_um_s);
    const uint64_t lower = minimum(velocity, report->velocity_um_s);
    axis->has_last = true;
    axis->last_centi_rpm = report->centi_rpm;
    axis->last_velocity = report->velocity_um_s;
    return ((change * STEADY_SPEED_PARTS) <= speed) && ((higher == NONE) || ((2u * higher) <= (3u * lower)));
}

/* Over the windows that it took to measure the velocity, since one short window says little. */
static uint32_t mean_rms(axis_t *axis, const report_t *report)
{
    const uint64_t total = axis->rms_sum + report->rms_micro_g;
    const uint64_t windows = axis->rms_windows + 1u;
    const bool waiting = report->velocity_um_s == NONE;
    axis->rms_sum = waiting ? total : 0u;
    axis->rms_windows = waiting ? windows : 0u;
    return (uint32_t)(total / windows);
}

static uint32_t zone_limit(const settings_t *settings, uint32_t zone)
{
    return (zone == ZONE_B) ? settings->zone_b : ((zone == ZONE_C) ? settings->zone_c : settings->zone_d);
}

static uint32_t zone_of(const settings_t *settings, uint32_t velocity, uint32_t centi_rpm)
{
    uint32_t passed = 0u;
    for (uint32_t zone = ZONE_B; zone <= ZONE_D; zone++) {
        passed += (velocity >= zone_limit(settings, zone)) ? 1u : 0u;
    }
    return ((velocity != NONE) && (settings->zone_d != 0u) && (centi_rpm >= ZONED_CENTI_RPM)) ? passed : NONE;
}

/* High velocity, with at least three fifths of its power at shaft speed. */
static bool is_imbalance(const settings_t *settings, uint64_t velocity, uint64_t shaft_1x)
{
    const bool high = (velocity >= settings->zone_c) && (shaft_1x >= IMBALANCE_UM_S) && (shaft_1x != NONE);
    return high && ((shaft_1x * shaft_1x) >= (((velocity * velocity) / 5u) * 3u));
}

static void watch_zone(monitor_t *monitor, const report_t *report, bool steady)
{
    const uint32_t zone = monitor->settings.alarm_zone;
    const bool high = (report->zone != NONE) && (zone >= ZONE_B) && (zone <= ZONE_D)
        && exceeds(monitor, ZONE_ALARM, report->velocity_um_s, zone_limit(&monitor->settings, zone));
    if (steady || !high) {
        debounce(monitor, ZONE_ALARM, high, level_weight(monitor, false));
    }
}

/* The severity of this window alone, by the growth of its impacts, or of its RMS if the model measures none. */
static uint32_t grade_of(const report_t *report)
{
#if TAKES_MACHINE
    const uint32_t usual_rms = minimum(report->rms_micro_g, report->baseline_rms_micro_g);
    const uint32_t stand_in = maximum(usual_rms / USUAL_IMPACT_PARTS, 1u);
    const uint64_t usual = (report->baseline_impact_micro_g == NONE) ? stand_in : report->baseline_impact_micro_g;
    const uint64_t size = (report->impact_micro_g == NONE) ? 0u : report->impact_micro_g;
#else
    const uint64_t usual = report->baseline_rms_micro_g;
    const uint64_t size = report->rms_micro_g;
#endif
    return (size >= (usual * DANGER_GROWTH)) ? DANGER : ((size >= (usual * WARNING_GROWTH)) ? WARNING : WATCH);
}

/* The severity rises with the same persistence as an alarm, and falls only when the alarm clears. */
static void watch_severity(monitor_t *monitor, memory_t *memory, uint32_t grade)
{
    const uint32_t persistence = monitor->settings.persistence;
    const bool raised = is_raised(monitor, BEARING_ALARM);
    const uint32_t weight = weight_of(monitor);
    uint32_t severity = raised ? maximum(memory->severity, WATCH) : 0u;
    for (uint32_t each = maximum(severity + 1u, WARNING); each <= DANGER; each++) {
        const uint32_t count = counted(monitor, memory->growth_counts[each - WARNING], grade >= each, persistence, weight);
        severity = (raised && (count >= persistence)) ? each : severity;
        memory->growth_counts[each - WARNING] = (uint16_t)((each > severity) ? count : 0u);
    }
    monitor->revision += (severity != memory->severity) ? 1u : 0u;
    memory->severity = (uint8_t)severity;
}

static void watch_damage(monitor_t *monitor, const report_t *report, uint32_t bearing)
{
    memory_t *const memory = &monitor->axes[monitor->axis].memory;
    const bool faulty = is_fault(report->answer);
#if TAKES_MACHINE
    /* A spall that wears smooth grows quieter and is no better, so a warning holds until a repair. */
    if (memory->severity < WARNING) {
        debounce(monitor, BEARING_ALARM, faulty, weight_of(monitor));
    }
#else
    debounce(monitor, BEARING_ALARM, faulty, weight_of(monitor));
#endif
    watch_severity(monitor, memory, faulty ? grade_of(report) : 0u);
    /* A named part says more than "abnormal", so it stays. */
    if (faulty && ((memory->cause == NONE) || (report->answer != ABNORMAL))) {
        memory->cause = report->answer;
        memory->bearing = bearing;
    }
    if (!is_raised(monitor, BEARING_ALARM)) {
        memory->cause = NONE;
        memory->bearing = NONE;
    }
}

static bool may_be_standstill(const settings_t *settings, const memory_t *memory, uint32_t index)
{
    return (usual_treble(settings, &memory->bands[index]) != 0u) && (((memory->alarms >> LEVEL_ALARM) & 1u) == 0u);
}

/* An axis that hardly showed the start cannot tell a stop by its treble. */
static void drop_standstill(memory_t *memory, uint32_t index, uint32_t enough)
{
    if (((memory->alarms >> BEARING_ALARM) & 1u) != 0u) { /* the fault may be all that has started, so the lines grade it */
        memory->lines.rounds = 0u;
    } else {
        memory->standstill = ((2u * (uint32_t)memory->starts) >= enough) ? memory->bands[index].treble : memory->standstill;
        memory->hold_off = 0u;
        clear(&memory->lines, sizeof(memory->lines));
    }
    clear(&memory->bands[index], sizeof(band_t));
    memory->starts = 0u;
}

/* Gives whether any axis shows a start. After enough of them, the band was the standstill. */
static bool watch_starting(monitor_t *monitor, const report_t *report, uint32_t index)
{
    const settings_t *const settings = &monitor->settings;
    axis_t *const axis = &monitor->axes[monitor->axis];
    memory_t *const memory = &axis->memory;
    const spectrum_t *const spectrum = &monitor->meter.spectrum;
    const bool possible = may_be_standstill(settings, memory, index);
    const bool start = possible && has_started(settings, memory, &memory->bands[index], report, spectrum);
    const uint32_t enough = minimum(START_PERSISTENCES * settings->persistence, MOST_STARTS);
    const uint32_t before = memory->starts;
    const uint32_t weight = level_weight(monitor, true);
    bool starting = start;
    bool followed = false;
    for (uint32_t other = 0u; other < AXES; other++) {
        const bool elsewhere = (other != monitor->axis) && (monitor->axes[other].memory.starts > settings->waking_weight);
        starting = starting || (possible && elsewhere);
    }
    /* Other windows count only once, so that a machine that often rests still gets there. */
    memory->starts = (uint16_t)(start ? minimum(before + weight, enough) : (maximum(before, 1u) - 1u));
    if (starting) {
        debounce(monitor, LEVEL_ALARM, false, weight);
        drop_unfinished(memory);
    } else {
        followed = follow_treble(settings, &memory->bands[index], spectrum);
    }
    if (start && (memory->starts == enough)) {
        for (uint32_t each = 0u; each < AXES; each++) {
            if (may_be_standstill(settings, &monitor->axes[each].memory, index)) {
                drop_standstill(&monitor->axes[each].memory, index, enough);
            }
        }
        monitor->revision++;
    }
    if (followed || (memory->starts != before)) {
        save_learning(axis);
    }
    return starting;
}

/* A machine that is already rough may rise only half as far. */
static uint64_t velocity_limit(const settings_t *settings, uint64_t usual)
{
    const uint64_t percent = settings->level_percent;
    const uint64_t rough = (settings->rough_um_s * percent) / 100u;
    const uint64_t whole = (usual * percent) / 100u;
    const uint64_t halfway = (usual + whole) / 2u;
    const uint64_t most = (halfway > rough) ? halfway : rough;
    const uint64_t limit = ((rough != 0u) && (most < whole)) ? most : whole;
    const uint64_t significant = usual + SIGNIFICANT_UM_S;
    return (limit > significant) ? limit : significant;
}

/* Gives whether this window is above a limit. */
static bool watch_level(monitor_t *monitor, const report_t *report, uint32_t rms, bool steady, bool doubtful)
{
    const uint32_t usual = report->baseline_velocity_um_s;
    const uint64_t limit = velocity_limit(&monitor->settings, usual);
    const uint64_t rms_limit = ((uint64_t)report->baseline_rms_micro_g * monitor->settings.level_percent) / 100u;
    const bool high = ((usual != NONE) && exceeds(monitor, LEVEL_ALARM, report->velocity_um_s, limit))
        || exceeds(monitor, LEVEL_ALARM, rms, rms_limit);
    if (steady || !high) {
        debounce(monitor, LEVEL_ALARM, high, level_weight(monitor, doubtful));
    }
    return high;
}

static void watch_running(monitor_t *monitor, const report_t *report, const window_t *window, uint32_t rms, bool steady)
{
    const uint32_t index = band_of(window->level_centi_rpm);
    const bool measured = report->velocity_um_s != NONE;
    bool start = false;
    bool suspect = !is_healthy(report->answer);
    bool judged = report->answer != UNKNOWN;
#if TAKES_MACHINE
    suspect = suspect && (report->answer != UNKNOWN); /* only a baseline can resolve what gives `unknown` */
    /* Or the rare false finding on the slower parts would never be outvoted. */
    judged = judged || (report->result.unknown_cause == CAUSE_TOO_FAST);
#endif
    if (judged) {
        watch_damage(monitor, report, window->bearing);
    }
    if ((index < BANDS) && measured) {
        start = watch_starting(monitor, report, index);
    }
    if (!start) {
        bool high = false;
        if (measured && (report->baseline_learned != 0u)) {
            const band_t *const band = &monitor->axes[monitor->axis].memory.bands[index];
            const bool doubtful = may_have_started(&monitor->settings, band, report, &monitor->meter.spectrum);
            high = watch_level(monitor, report, rms, steady, doubtful);
        }
        learn_baseline(monitor, report, window, suspect, high);
    }
}

INTERNAL void update_alarms(monitor_t *monitor, report_t *report, const window_t *window)
{
    const settings_t *const settings = &monitor->settings;
    axis_t *const axis = &monitor->axes[monitor->axis];
#if AXES > 1u
    const uint32_t index = band_of(window->level_centi_rpm);
    const bool listens = listens_for_stops(settings) && (report->velocity_um_s != NONE) && (index < BANDS);
    for (uint32_t other = 0u; listens && (other < AXES); other++) {
        if (borrow_levels(settings, &axis->memory, &monitor->axes[other].memory, index, report)) { /* never from itself */
            save_learning(axis);
        }
    }
#endif
    report_baseline(settings, &axis->memory, window->level_centi_rpm, report);
    if (listens_for_stops(settings) && (window->span > FLAT_SPAN)) {
        monitor->revision += note_quietest(&axis->memory, report, &monitor->meter.spectrum) ? 1u : 0u;
    }
    const bool guessed = (report->state == RUNNING) && is_early(report);
    if (report->state == RUNNING) {
        report->state = state_by_signal(monitor, report, window);
    }
#if TURN_WINDOWS > 1u
    if (listens_for_stops(settings) && (report->velocity_um_s != NONE)) {
        note_running(axis, settings, report);
    }
#endif
    report->state = settle(axis, settings, report->state, guessed);
    report->zone = zone_of(settings, report->velocity_um_s, report->centi_rpm);
#if TAKES_MACHINE
    line_baseline_t *const lines = &axis->memory.lines;
    if ((report->state == RUNNING) && (window->lines_centi_rpm != NONE)) {
        lines->centi_rpm = window->lines_centi_rpm;
    }
    if (lines_hold(lines, lines->centi_rpm)) {
        report->lines_learned = 1u;
        report->baseline_impact_micro_g = (lines->learned.impact != 0u) ? lines->learned.impact : NONE;
    }
#endif
    const bool steady = is_steady(axis, report);
    const uint32_t rms = mean_rms(axis, report);
    if (is_turning(report->state) && (report->velocity_um_s != NONE)) {
        report->imbalance = is_imbalance(settings, report->velocity_um_s, report->shaft_1x_um_s) ? 1u : 0u;
        watch_zone(monitor, report, steady);
    }
    if (report->state == RUNNING) {
        watch_running(monitor, report, window, rms, steady);
    }
}

INTERNAL void finish_report(monitor_t *monitor, report_t *report)
{
    axis_t *const axis = &monitor->axes[monitor->axis];
    const bool faulty = report->state == SENSOR_FAULT;
    if (faulty || (report->state == RUNNING)) {
        debounce(monitor, SENSOR_ALARM, faulty, weight_of(monitor));
    }
    if (report->state != RUNNING) {
        report->answer = faulty ? FAULTY_SENSOR : UNKNOWN;
    }
    report_alarms(monitor, report);
    monitor->revision += ((axis->early != 0u) && axis->progressed) ? 1u : 0u;
    if (faulty || is_turning(report->state)) {
        axis->early = maximum(axis->early, 1u) - 1u;
    }
    axis->progressed = false;
    axis->woken = false;
    axis->unmeasured = axis->unmeasured && (report->velocity_um_s == NONE);
}

INTERNAL void clear_memory(memory_t *memory)
{
    clear(memory, sizeof(*memory));
    drop_bearing_alarm(memory);
}

void monitor_forget(monitor_t *monitor)
{
    for (uint32_t axis = 0u; axis < AXES; axis++) {
        clear_memory(&monitor->axes[axis].memory);
    }
#if TAKES_MACHINE
    monitor->outdated = monitor->position != 0u;
#endif
    monitor->revision++;
}

uint32_t monitor_revision(const monitor_t *monitor)
{
    return monitor->revision;
}
