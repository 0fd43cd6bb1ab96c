/* ---- the main loop's part: from the queue, through each window, to its report ---- */

static void detector_monitor_start_window(detector_monitor *monitor)
{
    monitor->position = monitor->fastest = 0;
    monitor->slowest = DETECTOR_MONITOR_NONE;
    monitor->speed_sum = 0;
    detector_monitor_start_moments(&monitor->moments);
#if DETECTOR_STREAMS
    detector_start(&monitor->workspace);
#endif
}

static void detector_monitor_restart(detector_monitor *monitor)
{
    monitor->has_last = 0;
    detector_monitor_start_meter(&monitor->meter);
    detector_monitor_start_window(monitor);
}

void detector_monitor_init(detector_monitor *monitor, const detector_monitor_settings *settings, int16_t *queue,
    size_t length)
{
    /* Word by word, since assigning the whole may call memcpy. They may be the monitor's own settings. */
    for (size_t word = 0; word < sizeof *settings / 4u; word++) {
        ((volatile uint32_t *)&monitor->settings)[word] = ((const uint32_t *)settings)[word];
    }
    detector_monitor_clear((unsigned char *)monitor + sizeof *settings,
        offsetof(detector_monitor, workspace) - sizeof *settings);
    monitor->queue.words = queue;
    monitor->queue.length = length < INT32_MAX ? (uint32_t)length : INT32_MAX;
    monitor->queue.next_centi_rpm = settings->centi_rpm;
    monitor->queue.writer.next_milli_hz = DETECTOR_MONITOR_NONE;
    monitor->memory.cause = DETECTOR_MONITOR_NONE;
    monitor->waking = 1;
    /* It may be powered together with the machine. */
    monitor->warming = DETECTOR_MONITOR_WARM_UP_SETTLES * settings->settle_windows;
    detector_monitor_restart(monitor);
}

static uint32_t detector_monitor_rate(const detector_monitor *monitor)
{
    const uint32_t measured = monitor->queue.reader.milli_hz;
    return measured == DETECTOR_MONITOR_NONE ? DETECTOR_MONITOR_MILLI_HZ : measured;
}

#if DETECTOR_MONITOR_SCALED
/* The gain is in Q12. The shifts put the product in the high word. */
DETECTOR_MONITOR_INLINE int16_t detector_monitor_amplified(int32_t sample, int32_t shifted_origin)
{
    int32_t shifted = sample * (1 << 14) - shifted_origin, gain = (int32_t)DETECTOR_MONITOR_GAIN << 6;
    DETECTOR_MONITOR_OPAQUE(shifted);
    DETECTOR_MONITOR_OPAQUE(gain);
    int32_t value = (int32_t)((int64_t)shifted * gain >> 32);
#if DETECTOR_MONITOR_SIMD
    __asm__("ssat %0, #16, %0" : "+r"(value) : : "cc");
#else
    value = value < INT16_MIN ? INT16_MIN : value > INT16_MAX ? INT16_MAX : value;
#endif
    return (int16_t)value;
}

/* To the model's scale, about the window's first sample, so that a converter's offset does not clip. */
DETECTOR_MONITOR_LOOP void detector_monitor_amplify(int16_t *samples, uint32_t count, int32_t origin)
{
    origin *= 1 << 14;
    DETECTOR_MONITOR_OPAQUE(origin);
    for (; count >= 8u; count -= 8u, samples += 8) {
        DETECTOR_MONITOR_UNROLL
        for (int index = 0; index < 8; index++) {
            samples[index] = detector_monitor_amplified(samples[index], origin);
        }
    }
    for (; count > 0; count--, samples++) {
        *samples = detector_monitor_amplified(*samples, origin);
    }
}
#endif

static void detector_monitor_add_samples(detector_monitor *monitor, int16_t *samples, uint32_t count)
{
    const uint32_t centi_rpm = monitor->queue.reader.centi_rpm;
    monitor->slowest = detector_monitor_least(monitor->slowest, centi_rpm);
    monitor->fastest = detector_monitor_most(monitor->fastest, centi_rpm);
    monitor->speed_sum += (uint64_t)centi_rpm * count;
    detector_monitor_add_low_moments(&monitor->moments, samples, count);
    detector_monitor_add_high_moments(&monitor->moments, samples, count);
    detector_monitor_add_velocity(&monitor->meter, samples, count, centi_rpm, detector_monitor_rate(monitor));
#if DETECTOR_MONITOR_SCALED
    if (monitor->position == 0) {
        monitor->first_sample = samples[0];
    }
    detector_monitor_amplify(samples, count, monitor->first_sample);
#endif
#if DETECTOR_STREAMS
    (void)detector_push(&monitor->workspace, samples, count, 1);
#else
    detector_monitor_copy(monitor->window + monitor->position, samples, count, 1);
#endif
    monitor->position += count;
    monitor->samples += count;
}

static void detector_monitor_begin_report(detector_monitor *monitor, detector_monitor_report *report, uint32_t state)
{
    detector_monitor_clear(report, sizeof *report);
    report->samples = monitor->samples;
    report->number = monitor->number++;
    report->overruns = monitor->overruns;
    report->state = state;
    report->zone = report->centi_rpm = report->milli_hz = DETECTOR_MONITOR_NONE;
    report->velocity_um_s = report->shaft_1x_um_s = report->shaft_2x_um_s = DETECTOR_MONITOR_NONE;
    report->rms_micro_g = report->peak_micro_g = report->centi_crest = report->centi_kurtosis = DETECTOR_MONITOR_NONE;
    report->baseline_velocity_um_s = report->baseline_rms_micro_g = DETECTOR_MONITOR_NONE;
}

static detector_status detector_monitor_diagnose(detector_monitor *monitor, detector_monitor_report *report)
{
    /* To the model, a sensor whose clock runs fast is a shaft that turns slowly. The correction never pushes
       a speed out of the model's range, where nothing would be diagnosed. */
    const uint32_t rate = detector_monitor_rate(monitor), shaft = report->centi_rpm;
    const uint32_t corrected =
        detector_monitor_saturate(((uint64_t)shaft * DETECTOR_MONITOR_MILLI_HZ + rate / 2u) / rate);
    const uint32_t speed = detector_monitor_into_range(shaft) == shaft
        ? detector_monitor_into_range(corrected) : corrected;
#if DETECTOR_STREAMS
    const detector_status status = detector_finish(&monitor->workspace, speed, &report->result);
#else
    const detector_status status = detector_run(&monitor->workspace, monitor->window, speed, &report->result);
#endif
#if DETECTOR_LINES
    for (detector_line *line = report->result.lines; line != report->result.lines + DETECTOR_LINES; line++) {
        line->centi_hz = (int32_t)((uint64_t)(uint32_t)line->centi_hz * rate / DETECTOR_MONITOR_MILLI_HZ);
    }
#endif
    report->answer = (uint32_t)report->result.answer;
    return status;
}

static void detector_monitor_end_window(detector_monitor *monitor, detector_monitor_report *report)
{
    const uint32_t nano_g_per_count = monitor->settings.nano_g_per_count;
    const uint64_t change = monitor->fastest - monitor->slowest;
    uint32_t state = DETECTOR_MONITOR_RUNNING;
    if (monitor->fastest < DETECTOR_MONITOR_STOPPED_CENTI_RPM) {
        state = DETECTOR_MONITOR_STOPPED;
    } else if (change * DETECTOR_MONITOR_SPEED_CHANGE_PARTS > monitor->slowest) {
        state = DETECTOR_MONITOR_SPEED_CHANGING;
    }
    detector_monitor_begin_report(monitor, report, state);
    if (monitor->fastest != DETECTOR_MONITOR_NONE) {
        report->centi_rpm = (uint32_t)(monitor->speed_sum / DETECTOR_WINDOW);
    }
    report->milli_hz = monitor->queue.reader.milli_hz;
    detector_monitor_report_velocity(&monitor->meter, detector_monitor_rate(monitor), nano_g_per_count, report);
    detector_monitor_report_acceleration(&monitor->moments, nano_g_per_count, report);
    const detector_status status =
        state == DETECTOR_MONITOR_RUNNING ? detector_monitor_diagnose(monitor, report) : DETECTOR_OK;
    detector_monitor_judge_window(monitor, report, status,
        (uint32_t)(monitor->moments.highest - monitor->moments.lowest));
    detector_monitor_start_window(monitor);
}

/* Acts on one of the record's marks, and gives whether that makes a report. */
static bool detector_monitor_take_mark(detector_monitor *monitor, detector_monitor_report *report)
{
    const uint32_t marks = monitor->queue.reader.marks, mark = marks & (0u - marks);
    monitor->queue.reader.marks = marks ^ mark;
    detector_monitor_restart(monitor);
    if (mark == DETECTOR_MONITOR_PAUSED) {
        monitor->settling = monitor->warming = 0;
        monitor->waking = 1;
        return false;
    }
    if (mark == DETECTOR_MONITOR_LOST) {
        monitor->overruns = detector_monitor_saturate((uint64_t)monitor->overruns + 1u);
    }
    detector_monitor_begin_report(monitor, report,
        mark == DETECTOR_MONITOR_LOST ? DETECTOR_MONITOR_OVERRUN : DETECTOR_MONITOR_SENSOR_FAULT);
    return true;
}

bool detector_monitor_poll(detector_monitor *monitor, detector_monitor_report *report)
{
    detector_monitor_queue *const queue = &monitor->queue;
    bool reported = false;
    while (!reported) {
        if (queue->reader.marks) {
            reported = detector_monitor_take_mark(monitor, report);
        } else if (queue->reader.samples) {
            const uint32_t tail = queue->tail, wanted = DETECTOR_WINDOW - monitor->position;
            const uint32_t count =
                detector_monitor_least(queue->reader.samples, detector_monitor_least(wanted, queue->length - tail));
            detector_monitor_add_samples(monitor, queue->words + tail, count);
            queue->reader.samples -= count;
            detector_monitor_release(&queue->tail, detector_monitor_after(queue, tail, count));
            if (count == wanted) {
                detector_monitor_end_window(monitor, report);
                reported = true;
            }
        } else if (!detector_monitor_read_heading(queue)) {
            return false;
        }
    }
    detector_monitor_finish_report(monitor, report);
    return true;
}
