/* ---- the main loop's part: from the queue, through each window, to its report ---- */
#include "internal.h"

#define STOPPED_CENTI_RPM 3000u
#define SPEED_CHANGE_PARTS 50u /* a change of one part in this many skips the window */

static void start_window(monitor_t *monitor)
{
    monitor->position = 0u;
    monitor->slowest = NONE;
    monitor->fastest = 0u;
    monitor->speed_sum = 0u;
    start_moments(&monitor->moments);
#if STREAMS
    start_model(&monitor->workspace);
#endif
}

static void restart(monitor_t *monitor)
{
    monitor->has_last = false;
    start_meter(&monitor->meter);
    start_window(monitor);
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
    monitor->memory.cause = NONE;
    monitor->woken = true;
    start_warm_up(monitor); /* it may be powered together with the machine */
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
    add_velocity(&monitor->meter, samples, count, centi_rpm, sample_rate(monitor));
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
    clear(report, sizeof(*report));
    report->samples = monitor->samples;
    report->number = monitor->number;
    report->overruns = monitor->overruns;
    report->state = state;
    report->zone = NONE;
    report->centi_rpm = NONE;
    report->milli_hz = NONE;
    report->velocity_um_s = NONE;
    report->shaft_1x_um_s = NONE;
    report->shaft_2x_um_s = NONE;
    report->rms_micro_g = NONE;
    report->peak_micro_g = NONE;
    report->centi_crest = NONE;
    report->centi_kurtosis = NONE;
    report->baseline_velocity_um_s = NONE;
    report->baseline_rms_micro_g = NONE;
    monitor->number++;
}

/* To the model, a sensor whose clock runs fast is a shaft that turns slowly. The correction never pushes
   a speed out of the model's range, where nothing would be diagnosed. */
static uint32_t model_speed(uint32_t centi_rpm, uint32_t milli_hz)
{
    const uint32_t rounding = milli_hz / 2u;
    const uint32_t corrected = saturate((((uint64_t)centi_rpm * NOMINAL_MILLI_HZ) + rounding) / milli_hz);
    return (into_model_range(centi_rpm) == centi_rpm) ? into_model_range(corrected) : corrected;
}

static status_t diagnose(monitor_t *monitor, report_t *report)
{
    const uint32_t rate = sample_rate(monitor);
    const uint32_t speed = model_speed(report->centi_rpm, rate);
#if STREAMS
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

static void end_window(monitor_t *monitor, report_t *report)
{
    const int32_t span = monitor->moments.highest - monitor->moments.lowest;
    begin_report(monitor, report, state_by_speed(monitor->slowest, monitor->fastest));
    if (monitor->fastest != NONE) {
        report->centi_rpm = (uint32_t)(monitor->speed_sum / WINDOW);
    }
    report->milli_hz = monitor->queue.reader.milli_hz;
    report_velocity(&monitor->meter, sample_rate(monitor), monitor->settings.nano_g_per_count, report);
    report_acceleration(&monitor->moments, monitor->settings.nano_g_per_count, report);
    const status_t status = (report->state == RUNNING) ? diagnose(monitor, report) : OK_STATUS;
    update_alarms(monitor, report, status, (uint32_t)span);
    start_window(monitor);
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
        monitor->settling = 0u;
        monitor->warm_up = 0u;
        monitor->woken = true;
    } else if (gap == GAP_LOST) {
        monitor->overruns = saturate((uint64_t)monitor->overruns + 1u);
        begin_report(monitor, report, OVERRUN);
    } else {
        begin_report(monitor, report, SENSOR_FAULT);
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
            empty = !read_heading(&monitor->queue);
        }
    }
    if (reported) {
        finish_report(monitor, report);
    }
    return reported;
}
