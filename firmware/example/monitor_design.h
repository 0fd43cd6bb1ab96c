/* Stands in for all that templates/monitor/source.c.j2 prints before the monitor's parts. */
#ifndef MONITOR_DESIGN_H
#define MONITOR_DESIGN_H

#include "detector_monitor.h"

#define INTERNAL /* static, once the parts are one file */

typedef detector_status status_t;
typedef detector_monitor monitor_t;
typedef detector_monitor_settings settings_t;
typedef detector_monitor_report report_t;
typedef detector_monitor_storage storage_t;
typedef detector_monitor_tachometer tachometer_t;
typedef uint32_t sum_t;
typedef int32_t signed_sum_t;

enum { RUNNING, STOPPED, STARTING, SPEED_CHANGING, SPEED_OUT_OF_RANGE, SENSOR_FAULT, OVERRUN };
enum { UNKNOWN = 4, ABNORMAL, FAULTY_SENSOR };

#define WINDOW ((uint32_t)DETECTOR_WINDOW)
#define LINES DETECTOR_LINES
#define STREAMS 1
#define OK_STATUS DETECTOR_OK
#define SENSOR_FAULT_STATUS DETECTOR_SENSOR_FAULT
#define OUT_OF_RANGE_STATUS DETECTOR_SPEED_OUT_OF_RANGE
#define BANDS 16u
#define BLOCK_BYTES DETECTOR_MONITOR_BLOCK_BYTES
#define MESSAGE_BYTES DETECTOR_MONITOR_MESSAGE_BYTES
#define FRAME 1024u
#define NONE DETECTOR_MONITOR_NONE

#define NOMINAL_MILLI_HZ 12000000u
#define CLOCK_SAMPLES 6000u
#define SLOWEST_CENTI_RPM 170000u
#define FASTEST_CENTI_RPM 180000u
#define GAIN 8192
#define BATCH_WINDOWS 8u
#define SIGNATURE 0u
#define DECIMATION 4u
#define CIC_GAIN_BITS 8u
#define HALF_FRAME 512u
#define HALF_FRAME_BITS 9u
#define BINS 342u
#define BAND_DIVISOR 15734574u
#define LINE_DIVISOR 13996u

extern const int32_t taper[HALF_FRAME];
extern const int16_t sines[BINS + FRAME / 4u];
extern const uint32_t velocity_weights[BINS], droop_compensation[BINS], band_edges[BANDS + 1u];

void frame_cfft(int32_t *values);
void start_model(detector_workspace *workspace);
void feed_model(detector_workspace *workspace, const int16_t *samples, size_t count);
status_t finish_model(detector_workspace *workspace, uint32_t centi_rpm, detector_result *result);
bool is_signature(uint32_t word);
bool is_healthy(uint32_t answer);

#endif
