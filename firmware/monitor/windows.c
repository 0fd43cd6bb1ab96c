/* ---- the main loop's part: from the queue, through each window, to its report ---- */
#include "internal.h"

#define SPEED_CHANGE_PARTS 50u /* a change of one part in this many skips the window */

static void start_window(monitor_t *monitor)
{
    monitor->position = 0u;
    monitor->slowest = NONE;
    monitor->fastest = 0u;
    monitor->speed_sum = 0u;
    start_moments(&monitor->moments);
#if TAKES_MACHINE
    monitor->outdated = false;
#elif STREAMS
    start_model(&monitor->workspace);
#endif
}

/* After a gap, the same axis begins its turn again. */
static void restart(monitor_t *monitor)
{
    for (uint32_t axis = 0u; axis < AXES; axis++) {
        monitor->axes[axis].has_last = false;
    }
    monitor->turn_windows = 0u;
    start_meter(&monitor->meter);
    start_window(monitor);
}

static void know_nothing(uint32_t words[REPORT_WORDS])
{
    for (uint32_t word = 0u; word < REPORT_WORDS; word++) {
        ((volatile uint32_t *)words)[word] = (((UNKNOWN_WORDS >> word) & 1u) != 0u) ? NONE : 0u;
    }
}

void monitor_init(monitor_t *monitor, const settings_t *settings, int16_t *queue, size_t length)
{
    /* Byte by byte, since assigning the whole may call memcpy. They may be the monitor's own settings. */
    volatile unsigned char *const bytes = (volatile unsigned char *)monitor;
    const unsigned char *const chosen = (const unsigned char *)settings;
    const size_t state_bytes = (size_t)offsetof(monitor_t, workspace);
    for (size_t index = 0u; index < state_bytes; index++) {
        bytes[index] = (index < sizeof(*settings)) ? chosen[index] : 0u;
    }
    monitor->queue.words = queue;
    monitor->queue.length = (length < (size_t)INT32_MAX) ? (uint32_t)length : (uint32_t)INT32_MAX;
    monitor->queue.next_centi_rpm = settings->centi_rpm;
    monitor->queue.writer.next_milli_hz = NONE;
    monitor->meter.block_shift = block_shift(settings->nano_g_per_count);
    for (uint32_t index = 0u; index < AXES; index++) {
        axis_t *const axis = &monitor->axes[index];
        clear_memory(&axis->memory);
        axis->woken = true;
        axis->unmeasured = true;
        start_warm_up(axis, &monitor->settings); /* it may be powered together with the machine */
        /* A device that loses its RAM must save the progress of its first windows, and a first block. */
        axis->early = TURN_WINDOWS;
        axis->progressed = true;
#if AXES > 1u
        know_nothing(axis->latest);
#endif
    }
#if TAKES_MACHINE
    adopt(monitor, NULL);
#endif
    restart(monitor);
}

static uint32_t sample_rate(const monitor_t *monitor)
{
    const uint32_t measured = monitor->queue.reader.milli_hz;
    return (measured == NONE) ? NOMINAL_MILLI_HZ : measured;
}

static void add_samples(monitor_t *monitor, int16_t *samples, uint32_t count)
{
    const uint32_t centi_rpm = monitor->queue.reader.centi_rpm;
    monitor->slowest = minimum(monitor->slowest, centi_rpm);
    monitor->fastest = maximum(monitor->fastest, centi_rpm);
    monitor->speed_sum += (uint64_t)centi_rpm * count;
    add_moments(&monitor->moments, samples, count);
    add_velocity(&monitor->meter, samples, count);
    add_wide_band(&monitor->meter.wide_band, samples, count, monitor->meter.block_shift);
#if TAKES_MACHINE
    if (monitor->position == 0u) {
        start_detector(monitor, stated_speed(monitor, centi_rpm), sample_rate(monitor));
    }
#endif
#ifdef GAIN
    amplify(monitor, samples, count);
#endif
#if STREAMS
    feed_model(&monitor->workspace, samples, count);
#else
    copy_samples(&monitor->window[monitor->position], samples, count, 1u);
#endif
    monitor->position += count;
    monitor->samples += count;
}

static void begin_report(monitor_t *monitor, report_t *report, uint32_t state)
{
    void *const object = report;
    uint32_t *const words = (uint32_t *)object;
    clear(report, sizeof(*report));
    know_nothing(&words[SAMPLES_WORDS]);
    report->samples = monitor->samples;
    report->number = monitor->number;
    report->overruns = monitor->overruns;
    report->state = state;
#if AXES > 1u
    report->axis = monitor->axis;
#endif
    monitor->number++;
}

/* A sensor clock that runs fast makes the shaft look slow to the model. The correction never pushes
   a speed out of the model's range, where nothing would be diagnosed. */
INTERNAL uint32_t model_speed(uint32_t centi_rpm, uint32_t milli_hz)
{
    const uint32_t rounding = milli_hz / 2u;
    const uint32_t corrected = saturate((((uint64_t)centi_rpm * NOMINAL_MILLI_HZ) + rounding) / milli_hz);
    return (into_model_range(centi_rpm) == centi_rpm) ? into_model_range(corrected) : corrected;
}

static status_t diagnose(monitor_t *monitor, report_t *report)
{
    const uint32_t rate = sample_rate(monitor);
    const uint32_t speed = model_speed(report->centi_rpm, rate);
#if TAKES_MACHINE
    const status_t status = (report->centi_rpm == NONE) ? finish_model_with(&monitor->workspace, &report->result)
                                                        : finish_model(&monitor->workspace, speed, &report->result);
#elif STREAMS
    const status_t status = finish_model(&monitor->workspace, speed, &report->result);
#else
    const status_t status = run_model(&monitor->workspace, monitor->window, speed, &report->result);
#endif
#if LINES > 0
    for (int32_t line = 0; line < LINES; line++) {
        const uint32_t nominal = (uint32_t)report->result.lines[line].centi_hz;
        const uint64_t corrected = ((uint64_t)nominal * rate) / NOMINAL_MILLI_HZ;
        report->result.lines[line].centi_hz = (int32_t)corrected;
    }
#endif
    report->answer = (uint32_t)report->result.answer;
    return status;
}

/* A window is diagnosed only if this gives RUNNING. */
static uint32_t state_by_speed(uint32_t slowest, uint32_t fastest)
{
    const uint32_t change = fastest - slowest;
    const bool changing = ((uint64_t)change * SPEED_CHANGE_PARTS) > slowest;
    return (fastest < STOPPED_CENTI_RPM) ? STOPPED : (changing ? SPEED_CHANGING : RUNNING);
}

#if TAKES_MACHINE
static void take_findings(const monitor_t *monitor, report_t *report)
{
    const uint32_t centi_nano_per_micro = 100000u;
    const uint64_t found = (uint32_t)report->result.centi_rpm;
    const uint64_t size = (uint32_t)report->result.impact_centi_counts;
    const uint32_t order = (uint32_t)report->result.impact_milli_order;
    if ((found != 0u) && ((report->centi_rpm == NONE) || (report->result.speed_source != STATED_SPEED))) {
        report->centi_rpm = saturate((found * sample_rate(monitor)) / NOMINAL_MILLI_HZ);
    }
    if (size != 0u) {
        report->impact_micro_g = saturate((size * monitor->settings.nano_g_per_count) / centi_nano_per_micro);
#ifdef GAIN
        const uint64_t unit_gain = 4096u;
        report->impact_micro_g = saturate((report->impact_micro_g * unit_gain) / (uint64_t)GAIN);
#endif
        report->impact_milli_order = (order != 0u) ? order : NONE;
    }
}
#endif

/* Gives the speed that chooses the band of velocity. Where none was found, the wider band is the safer. */
static uint32_t examine(monitor_t *monitor, report_t *report, window_t *window)
{
#if TAKES_MACHINE
    const uint32_t stated = stated_speed(monitor, report->centi_rpm);
    report->centi_rpm = stated;
    if ((report->state == RUNNING) && monitor->outdated) {
        report->state = STARTING;
    }
#endif
    window->status = (report->state == RUNNING) ? diagnose(monitor, report) : OK_STATUS;
    window->bearing = NONE;
#if TAKES_MACHINE
    if ((report->state == RUNNING) && (window->status == OK_STATUS)) {
        take_findings(monitor, report);
        window->bearing = (uint32_t)report->result.bearing;
    }
    window->lines_centi_rpm = (stated == NONE) ? report->centi_rpm : stated; /* a wrong correction would restart learning */
    window->level_centi_rpm = level_speed(&monitor->machine, window->lines_centi_rpm);
    return (report->centi_rpm == NONE) ? maximum(monitor->machine.centi_rpm_min, STOPPED_CENTI_RPM) : report->centi_rpm;
#else
    window->level_centi_rpm = report->centi_rpm;
    return report->centi_rpm;
#endif
}

static void end_window(monitor_t *monitor, report_t *report)
{
    const int32_t span = monitor->moments.highest - monitor->moments.lowest;
    window_t window;
    begin_report(monitor, report, state_by_speed(monitor->slowest, monitor->fastest));
    if (monitor->fastest != NONE) {
        report->centi_rpm = (uint32_t)(monitor->speed_sum / WINDOW);
    }
    report->milli_hz = monitor->queue.reader.milli_hz;
    const uint32_t speed = examine(monitor, report, &window);
    const bool slow = (speed >= STOPPED_CENTI_RPM) && (speed <= SLOW_CENTI_RPM);
    report_velocity(&monitor->meter, &monitor->axes[monitor->axis].shape, slow, sample_rate(monitor),
        monitor->settings.nano_g_per_count, report);
    report_acceleration(&monitor->moments, monitor->settings.nano_g_per_count, report);
    window.span = (uint32_t)span;
#if AXES > 1u
    const bool by_signal = report->state == RUNNING;
#endif
    update_alarms(monitor, report, &window);
    finish_report(monitor, report);
    start_window(monitor);
#if AXES > 1u
    monitor->turn_windows++;
    report_state(monitor, report, by_signal);
    report_worst_levels(monitor, report, monitor->turn_windows == TURN_WINDOWS);
    if (monitor->turn_windows == TURN_WINDOWS) {
        monitor->turn_windows = 0u;
        monitor->axis = (monitor->axis + 1u) % AXES;
        start_meter(&monitor->meter);
    }
#endif
}

/* Takes some of the record's samples, and gives whether that makes a report. */
static bool take_samples(monitor_t *monitor, report_t *report)
{
    queue_t *const queue = &monitor->queue;
    const uint32_t tail = queue->tail;
    const uint32_t wanted = WINDOW - monitor->position;
    const uint32_t count = minimum(queue->reader.samples, minimum(wanted, queue->length - tail));
    add_samples(monitor, &queue->words[tail], count);
    release_samples(queue, count);
    if (count == wanted) {
        end_window(monitor, report);
    }
    return count == wanted;
}

/* Takes one of the record's gaps, and gives whether that makes a report. */
static bool take_gap(monitor_t *monitor, report_t *report)
{
    const uint32_t gaps = monitor->queue.reader.gaps;
    const uint32_t gap = gaps & (0u - gaps); /* the lowest bit */
    monitor->queue.reader.gaps = gaps ^ gap;
    restart(monitor);
    if (gap == GAP_PAUSED) {
        for (uint32_t axis = 0u; axis < AXES; axis++) {
            monitor->axes[axis].settling = 0u;
            monitor->axes[axis].warm_up = 0u;
            monitor->axes[axis].powering = 0u;
            monitor->axes[axis].woken = true;
            monitor->axes[axis].unmeasured = true;
        }
    } else if (gap == GAP_LOST) {
        monitor->overruns = saturate((uint64_t)monitor->overruns + 1u);
        begin_report(monitor, report, OVERRUN);
    } else {
        begin_report(monitor, report, SENSOR_FAULT);
    }
    if (gap != GAP_PAUSED) {
        finish_report(monitor, report);
    }
    return gap != GAP_PAUSED;
}

bool monitor_poll(monitor_t *monitor, report_t *report)
{
    bool reported = false;
    bool empty = false;
    while (!reported && !empty) {
        if (monitor->queue.reader.gaps != 0u) {
            reported = take_gap(monitor, report);
        } else if (monitor->queue.reader.samples != 0u) {
            reported = take_samples(monitor, report);
        } else {
            empty = !read_header(&monitor->queue);
        }
    }
    return reported;
}
