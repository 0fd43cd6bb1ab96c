/* ---- the status message. Its fields are big-endian, and all ones where not known. ---- */
#include "internal.h"

#define MESSAGE_VERSION 1u
#define NO_ZONE 7u
#define NO_BYTE 0xFFu
#define NO_WORD 0xFFFFu

/* Each field's step, in the units of the report. */
#define SPEED_STEP 100u
#define VELOCITY_STEP 10u
#define RMS_STEP 1000u
#define KURTOSIS_STEP 20u

static uint32_t field(uint32_t value, uint32_t step, uint32_t none)
{
    const uint32_t rounded = (value / step) + (((value % step) >= (step / 2u)) ? 1u : 0u);
    return (value == NONE) ? none : minimum(rounded, none - 1u);
}

void monitor_message(const report_t *report, uint8_t message[MESSAGE_BYTES])
{
    const bool learned = report->baseline_rms_micro_g != NONE;
    const uint32_t answer = (report->cause == NONE) ? report->answer : report->cause;
    const uint32_t rpm = field(report->centi_rpm, SPEED_STEP, NO_WORD);
    const uint32_t velocity = field(report->velocity_um_s, VELOCITY_STEP, NO_WORD);
    const uint32_t rms = field(report->rms_micro_g, RMS_STEP, NO_WORD);
    message[0] = (uint8_t)((MESSAGE_VERSION << 4u) | report->alarms);
    message[1] = (uint8_t)((report->state << 4u) | (minimum(report->zone, NO_ZONE) << 1u) | (learned ? 1u : 0u));
    message[2] = (uint8_t)minimum(answer, NO_BYTE);
    message[3] = (uint8_t)(rpm >> 8u);
    message[4] = (uint8_t)rpm;
    message[5] = (uint8_t)(velocity >> 8u);
    message[6] = (uint8_t)velocity;
    message[7] = (uint8_t)(rms >> 8u);
    message[8] = (uint8_t)rms;
    message[9] = (uint8_t)field(report->centi_kurtosis, KURTOSIS_STEP, NO_BYTE);
    message[10] = (uint8_t)report->overruns;
}
