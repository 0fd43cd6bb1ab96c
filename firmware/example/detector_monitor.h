/* Stands in for templates/monitor/header.h.j2, which has the comments. */
#ifndef DETECTOR_MONITOR_H_INCLUDED
#define DETECTOR_MONITOR_H_INCLUDED

#include <stdbool.h>

#include "detector.h"

#define DETECTOR_MONITOR_NONE UINT32_MAX
#define DETECTOR_MONITOR_QUEUE 1024
#define DETECTOR_MONITOR_BLOCK_BYTES 2040
#define DETECTOR_MONITOR_MESSAGE_BYTES 17
#define DETECTOR_MONITOR_AXES 3
#define DETECTOR_MONITOR_WAKE 24576
#define DETECTOR_MONITOR_REGISTERS 68
#define DETECTOR_MONITOR_MACHINE_WORDS 28
#define DETECTOR_MONITOR_RUNNING 0u
#define DETECTOR_MONITOR_ALARM_SENSOR 8u

typedef struct {
    uint32_t nano_g_per_count, centi_rpm, speed_is_measured, stopped_below_micro_g, settle_windows, persistence;
    uint32_t waking_weight, level_percent, zone_b, zone_c, zone_d, alarm_zone, noise_below_micro_g, sensor_noise_micro_g;
    uint32_t rough_um_s;
} detector_monitor_settings;
typedef struct {
    uint64_t samples;
    uint32_t number, overruns, state, answer, alarms, cause, zone, centi_rpm, milli_hz;
    uint32_t velocity_um_s, shaft_1x_um_s, shaft_2x_um_s, rms_micro_g, peak_micro_g, centi_crest, centi_kurtosis;
    uint32_t baseline_velocity_um_s, baseline_rms_micro_g, baseline_learned, severity, bearing, impact_micro_g;
    uint32_t impact_milli_order, baseline_impact_micro_g, lines_learned, imbalance, lowest_hz, axis;
    uint32_t velocity_x_um_s, velocity_y_um_s, velocity_z_um_s, zone_x, zone_y, zone_z;
    detector_result result;
} detector_monitor_report;
typedef struct {
    bool (*read)(void *context, unsigned slot, uint8_t *block);
    bool (*write)(void *context, unsigned slot, const uint8_t *block);
    void *context;
} detector_monitor_storage;
typedef struct {
    bool timing;
    uint32_t pulses_per_turn, began, latest, pulses, timeout, centi_rpm;
} detector_monitor_tachometer;

#define LAGS 24u
#define CHUNK 128u
#define PEAKS 10u

typedef struct { int64_t high, low; } wide_t;
typedef struct { int64_t first, second; wide_t third, fourth; int32_t lowest, highest; } moments_t;
typedef struct { uint16_t batches; uint8_t faulty, treble; uint32_t rms, velocity, slowest, fastest; } band_t;
typedef struct { uint16_t band; uint8_t faulty, treble; uint32_t centi_rpm, windows, rms_sum, rms_max, velocity_sum, velocity_max; } batch_t;
typedef struct { uint32_t impact; uint8_t depths[68]; } lines_t;
typedef struct { uint32_t bands, centi_rpm, round_centi_rpm; uint16_t rounds, windows; lines_t learned, batch, recurring; } line_baseline_t;
typedef struct {
    uint32_t alarms, cause;
    uint16_t hold_off, starts;
    uint32_t counts[4];
    batch_t batch;
    band_t bands[16];
    uint32_t bearing;
    uint16_t growth_counts[2];
    uint8_t severity, running_from, peaks[PEAKS];
    uint16_t learning_saves;
    uint8_t standstill, quietest;
    uint16_t waits[2];
    line_baseline_t lines;
} memory_t;
typedef struct { int64_t lags[LAGS]; uint32_t blocks, frames, treble; uint64_t powers[342]; } shape_t;
typedef struct {
    uint32_t settling, warm_up, early, powering, saved_counts, last_centi_rpm, last_velocity, latest[34];
    bool progressed, woken, unmeasured, has_last;
    uint64_t rms_sum, rms_windows;
    shape_t shape;
    memory_t memory;
} axis_t;
typedef struct { uint64_t stages[7], powers[44]; uint32_t phase, outputs, oldest; int32_t frame[176]; } slow_band_t;
typedef struct {
    int64_t squares, lags[LAGS];
    int32_t last, rise, origin;
    uint32_t blocks, waiting;
    int16_t values[LAGS + CHUNK], unfinished[2];
} wide_band_t;
typedef struct { bool flat, humped, resonant, ringing, dull; uint32_t peaks_micro_g[PEAKS], lines_micro_g[PEAKS], treble_micro_g; } spectrum_t;
typedef struct {
    uint32_t stages[7], phase, transient, filled, passed, frames;
    bool has_earlier;
    wide_band_t wide_band;
    spectrum_t spectrum;
    int64_t earlier_sum, later_sum;
    uint64_t powers[342];
    slow_band_t slow;
    uint32_t latest[4], block_shift;
    int32_t earlier[512], frame[1024];
} meter_t;
typedef struct {
    int16_t *words;
    uint32_t length;
    volatile uint32_t head, tail, next_centi_rpm;
    struct { uint32_t gaps, centi_rpm, milli_hz, next_milli_hz, timed_at, timed_samples, axis, turn_samples; bool timing; } writer;
    struct { uint32_t gaps, samples, centi_rpm, milli_hz; } reader;
} queue_t;
typedef struct {
    detector_monitor_settings settings;
    queue_t queue;
    uint64_t samples, speed_sum;
    uint32_t number, overruns, position, slowest, fastest, axis, turn_windows, revision, turning;
    bool machine_is_set, outdated;
    detector_machine machine;
    int32_t first_sample;
    moments_t moments;
    axis_t axes[DETECTOR_MONITOR_AXES];
    meter_t meter;
    detector_workspace workspace;
} detector_monitor;

extern const detector_monitor_settings detector_monitor_defaults;

void detector_monitor_init(detector_monitor *monitor, const detector_monitor_settings *settings, int16_t *queue,
    size_t length);
void detector_monitor_set_speed(detector_monitor *monitor, uint32_t centi_rpm);
bool detector_monitor_push(detector_monitor *monitor, const int16_t *samples, size_t count, size_t stride);
void detector_monitor_clock(detector_monitor *monitor, uint32_t microseconds);
void detector_monitor_pause(detector_monitor *monitor);
void detector_monitor_overrun(detector_monitor *monitor);
void detector_monitor_sensor_failed(detector_monitor *monitor);
bool detector_monitor_poll(detector_monitor *monitor, detector_monitor_report *report);
void detector_monitor_message(const detector_monitor_report *report, uint8_t message[DETECTOR_MONITOR_MESSAGE_BYTES]);
void detector_monitor_registers(const detector_monitor_report *report, uint16_t registers[DETECTOR_MONITOR_REGISTERS]);
bool detector_monitor_set_machine(detector_monitor *monitor, const detector_machine *machine);
const detector_machine *detector_monitor_machine(const detector_monitor *monitor);
void detector_monitor_forget(detector_monitor *monitor);
uint32_t detector_monitor_revision(const detector_monitor *monitor);
void detector_monitor_export(const detector_monitor *monitor, uint8_t block[DETECTOR_MONITOR_BLOCK_BYTES]);
bool detector_monitor_import(detector_monitor *monitor, const uint8_t *block, size_t length);
bool detector_monitor_save(const detector_monitor *monitor, const detector_monitor_storage *storage);
bool detector_monitor_load(detector_monitor *monitor, const detector_monitor_storage *storage);
void detector_monitor_tachometer_init(detector_monitor_tachometer *tachometer, uint32_t pulses_per_turn);
void detector_monitor_tachometer_pulse(detector_monitor_tachometer *tachometer, uint32_t microseconds);
void detector_monitor_tachometer_pulses(detector_monitor_tachometer *tachometer, uint32_t count, uint32_t microseconds);
uint32_t detector_monitor_tachometer_speed(detector_monitor_tachometer *tachometer, uint32_t microseconds);

#endif
