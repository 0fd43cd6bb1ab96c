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
typedef detector_machine machine_t;
typedef detector_bearing bearing_t;
typedef uint32_t sum_t;
typedef int32_t signed_sum_t;

enum { RUNNING, STOPPED, STARTING, SPEED_CHANGING, SPEED_OUT_OF_RANGE, SENSOR_FAULT, OVERRUN };
enum { UNKNOWN = 4, ABNORMAL, FAULTY_SENSOR };
enum { ANSWER_WORD = 3, ZONE_WORD = 6, VELOCITY_WORD = 9, IMPACT_WORD = 21, BASELINE_IMPACT_WORD = 23 };
enum { VELOCITY_X_WORD = 28, ZONE_X_WORD = 31, STATED_SPEED = 1, CAUSE_STOPPED = 1, CAUSE_TOO_FAST = 3 };

#define WINDOW ((uint32_t)DETECTOR_WINDOW)
#define LINES DETECTOR_LINES
#define STREAMS 1
#define OK_STATUS DETECTOR_OK
#define SENSOR_FAULT_STATUS DETECTOR_SENSOR_FAULT
#define OUT_OF_RANGE_STATUS DETECTOR_SPEED_OUT_OF_RANGE
#define BANDS 16u
#define BLOCK_BYTES DETECTOR_MONITOR_BLOCK_BYTES
#define MESSAGE_BYTES DETECTOR_MONITOR_MESSAGE_BYTES
#define REGISTERS DETECTOR_MONITOR_REGISTERS
#define AXES 3u
#define TAKES_MACHINE 1
#define DEPTHS_A_SOURCE 5u
#define DEPTHS 65u
#define MOST_BEARINGS 4u
#define MOST_KNOWN_ORDERS 4u
#define LOWEST_ORDER 10u
#define HIGHEST_ORDER 200000u
#define HIGHEST_COUNT_STEP 250u
#define LARGEST_RISE 2u
#define TRAINED_SLOWEST 170000u
#define TRAINED_FASTEST 180000u
#define FRAME 1024u
#define NONE DETECTOR_MONITOR_NONE

#define NOMINAL_MILLI_HZ 12000000u
#define CLOCK_SAMPLES 6000u
#define SLOWEST_CENTI_RPM 170000u
#define FASTEST_CENTI_RPM 180000u
#define GAIN 8192
#define WINDOWS_PER_STEP 2u
#define BATCH_WINDOWS 8u
#define WARNING_GROWTH 6u
#define DANGER_GROWTH 16u
#define USUAL_IMPACT_PARTS 64u
#define TURN_WINDOWS 2u
#define LINES_SIGNATURE 0u
#define OLDER_FORMAT 0x016D7062u
#define OLDER_MEMORY_WORDS 94u
#define SIGNATURE 0u
#define AVERAGES_FRAMES 1
#define TREBLE_BLOCK 2u
#define TREBLE_BLOCKS 1536u
#define LINE_POINTS 7u
#define LEAST_RIPPLE 20u
#define DECIMATION 4u
#define CIC_GAIN_BITS 8u
#define HALF_FRAME 512u
#define HALF_FRAME_BITS 9u
#define BINS 342u
#define BAND_DIVISOR 15734574u
#define LINE_DIVISOR 13996u
#define SLOW_DECIMATION 30u
#define SLOW_CIC_BITS 15u
#define SLOW_FRAME 176u
#define SLOW_BINS 44u
#define REPORT_WORDS 34u
#define UNKNOWN_WORDS 0x3FCF3FFE0ull
#define SENT_FIELDS 19u
#define SENT_COLUMNS 4u

extern const int32_t taper[HALF_FRAME];
extern const int16_t sines[BINS + FRAME / 4u];
extern const uint32_t velocity_weights[BINS], droop_compensation[BINS], band_edges[BANDS + 1u], slow_shares[SLOW_BINS];
extern const int16_t slow_sines[SLOW_FRAME + SLOW_FRAME / 4u];
extern const int32_t slow_gains[SLOW_BINS];
extern const int16_t lag_window[LAGS], lag_cosines[2u * LAGS];
extern const uint8_t leaders[REPORT_WORDS];
extern const uint16_t sent_fields[SENT_FIELDS * SENT_COLUMNS];

void frame_cfft(int32_t *values);
void get_trained(machine_t *machine);
void start_model_with(detector_workspace *workspace, const machine_t *machine);
status_t finish_model_with(detector_workspace *workspace, detector_result *result);
void feed_model(detector_workspace *workspace, const int16_t *samples, size_t count);
status_t finish_model(detector_workspace *workspace, uint32_t centi_rpm, detector_result *result);
bool is_signature(uint32_t word);
bool is_healthy(uint32_t answer);

#endif
