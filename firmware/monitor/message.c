/* ---- the status message. Its fields are big-endian, and all ones where not known. ---- */

static uint32_t detector_monitor_field(uint32_t value, uint32_t step, uint32_t none)
{
    const uint32_t rounded = value / step + (value % step >= step / 2u);
    return value == DETECTOR_MONITOR_NONE ? none : detector_monitor_least(rounded, none - 1u);
}

void detector_monitor_message(const detector_monitor_report *report, uint8_t message[DETECTOR_MONITOR_MESSAGE_BYTES])
{
    const uint32_t learned = report->baseline_rms_micro_g != DETECTOR_MONITOR_NONE;
    const uint32_t answer = report->cause == DETECTOR_MONITOR_NONE ? report->answer : report->cause;
    const uint32_t rpm = detector_monitor_field(report->centi_rpm, 100, 0xFFFF);
    const uint32_t velocity = detector_monitor_field(report->velocity_um_s, 10, 0xFFFF);
    const uint32_t rms = detector_monitor_field(report->rms_micro_g, 1000, 0xFFFF);
    message[0] = (uint8_t)(DETECTOR_MONITOR_MESSAGE_VERSION << 4 | report->alarms);
    message[1] = (uint8_t)(report->state << 4 | detector_monitor_least(report->zone, 7) << 1 | learned);
    message[2] = (uint8_t)detector_monitor_least(answer, 0xFF);
    message[3] = (uint8_t)(rpm >> 8);
    message[4] = (uint8_t)rpm;
    message[5] = (uint8_t)(velocity >> 8);
    message[6] = (uint8_t)velocity;
    message[7] = (uint8_t)(rms >> 8);
    message[8] = (uint8_t)rms;
    message[9] = (uint8_t)detector_monitor_field(report->centi_kurtosis, 20, 0xFF);
    message[10] = (uint8_t)report->overruns;
}
