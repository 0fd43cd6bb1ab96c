/* ---- what the monitor's parts share ---- */
#ifndef MONITOR_INTERNAL_H
#define MONITOR_INTERNAL_H

#include "ballpass_integers.h"
#include "monitor_design.h"

#if defined(__GNUC__) && (__GNUC__ >= 8) && !defined(__OPTIMIZE_SIZE__)
#define UNROLL _Pragma("GCC unroll 16")
#define UNROLL_FOUR _Pragma("GCC unroll 4")
#else
#define UNROLL
#define UNROLL_FOUR
#endif

#if defined(__GNUC__) && defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FEATURE_UNALIGNED)
#define SIMD 1
/* Hides a value's history, which would otherwise lead the compiler to wider and slower arithmetic. */
#define OPAQUE(value) __asm__("" : "+r"(value))
typedef struct __attribute__((packed, aligned(2), may_alias)) {
    uint32_t word;
} sample_pair_t;
#else
#define SIMD 0
#define OPAQUE(value) ((void)(value))
#endif

/* Why the samples have a gap. These are bits of a record's first word in the queue. */
#define GAP_PAUSED 0x1000u
#define GAP_LOST 0x2000u
#define GAP_FAILED 0x4000u

#define NANO_PER_MICRO 1000u
#define STOPPED_CENTI_RPM 3000u
#define SLOW_CENTI_RPM 60000u /* up to this speed, velocity is measured from 2 Hz */
#define SAMPLES_WORDS 2u      /* a report begins with its 64-bit count of samples */

/* Each alarm's bit in a report, and its place among the counts. */
#define BEARING_ALARM 0u
#define LEVEL_ALARM 1u
#define ZONE_ALARM 2u
#define SENSOR_ALARM 3u

/* Their places among a memory's waits. */
#define BATCH_WAIT 0u
#define ROUND_WAIT 1u

#define READY_BATCHES 2u /* after which a band of levels is in use */

#define MOST_STEPS 255u /* of a level in a byte. As a treble, it marks levels that no neighbour could give */
#define MOST_LEARNING_SAVES 1000u /* spares the flash, as learning never ends at speeds that never recur */

#define WATCH 1u
#define WARNING 2u
#define DANGER 3u

/* What the alarm logic needs beyond the report's values. */
typedef struct {
    status_t status;
    uint32_t span;            /* in counts, from the lowest sample to the highest */
    uint32_t level_centi_rpm; /* at which levels are compared */
    uint32_t lines_centi_rpm; /* the stated speed, or else the one that was found */
    uint32_t bearing;
} window_t;

INTERNAL uint32_t saturate(uint64_t value);
INTERNAL uint32_t or_zero(uint32_t value);
INTERNAL uint32_t minimum(uint32_t one, uint32_t other);
INTERNAL uint32_t maximum(uint32_t one, uint32_t other);
INTERNAL uint32_t distance(uint32_t one, uint32_t other);
INTERNAL uint32_t square_root(uint64_t value);
INTERNAL void clear(void *object, size_t bytes);

INTERNAL void start_moments(moments_t *moments);
INTERNAL void add_moments(moments_t *moments, const int16_t *samples, uint32_t count);
INTERNAL void report_acceleration(const moments_t *moments, uint32_t nano_g_per_count, report_t *report);

INTERNAL void add_slow(slow_band_t *slow, const int32_t *decimated, uint32_t count);
INTERNAL bool slow_powers(slow_band_t *slow);

INTERNAL uint32_t block_shift(uint32_t nano_g_per_count);
INTERNAL void add_wide_band(wide_band_t *band, const int16_t *samples, uint32_t count, uint32_t shift);
INTERNAL uint32_t treble_of(const wide_band_t *band, uint32_t nano_g_per_count);
INTERNAL void add_to_shape(shape_t *shape, wide_band_t *band, uint32_t shift);
INTERNAL void describe_shape(const shape_t *shape, uint32_t shift, uint32_t hum_micro_g, uint32_t nano_g_per_count,
    spectrum_t *spectrum);

INTERNAL void start_meter(meter_t *meter);
INTERNAL void add_velocity(meter_t *meter, const int16_t *samples, uint32_t count);
INTERNAL void report_velocity(meter_t *meter, shape_t *shape, bool slow, uint32_t milli_hz, uint32_t nano_g_per_count,
    report_t *report);

INTERNAL bool listens_for_stops(const settings_t *settings);
INTERNAL uint8_t to_steps(uint32_t micro_g);
INTERNAL bool is_plain(const report_t *report, const spectrum_t *spectrum);
INTERNAL bool note_quietest(memory_t *memory, const report_t *report, const spectrum_t *spectrum);
INTERNAL bool is_background(const settings_t *settings, const memory_t *memory, const report_t *report,
    const spectrum_t *spectrum);
INTERNAL uint8_t idle_treble(const settings_t *settings, const report_t *report, const spectrum_t *spectrum);
INTERNAL bool is_like_standstill(const memory_t *memory, uint32_t treble);
INTERNAL bool may_be_idle(const settings_t *settings, const memory_t *memory, const band_t *levels);
INTERNAL uint32_t usual_treble(const settings_t *settings, const band_t *band);
INTERNAL bool note_peaks(memory_t *memory, uint32_t index, uint32_t treble, const spectrum_t *spectrum);
INTERNAL bool may_have_started(const settings_t *settings, const band_t *band, const report_t *report, const spectrum_t *spectrum);
INTERNAL bool has_started(const settings_t *settings, const memory_t *memory, const band_t *band, const report_t *report,
    const spectrum_t *spectrum);
INTERNAL bool seems_running(const memory_t *memory, uint32_t rms);
INTERNAL bool follow_treble(const settings_t *settings, band_t *band, const spectrum_t *spectrum);

INTERNAL uint32_t band_of(uint32_t centi_rpm);
INTERNAL void report_baseline(const settings_t *settings, memory_t *memory, uint32_t centi_rpm, report_t *report);
INTERNAL bool waits_for_speed(uint16_t *wait, bool left_unfinished);
INTERNAL void save_learning(axis_t *axis);
INTERNAL void drop_unfinished(memory_t *memory);
INTERNAL void learn_baseline(monitor_t *monitor, const report_t *report, const window_t *window, bool suspect, bool high);

#if TAKES_MACHINE
INTERNAL bool lines_hold(const line_baseline_t *lines, uint32_t centi_rpm);
INTERNAL bool lines_are_final(const line_baseline_t *lines);
INTERNAL bool learn_lines(memory_t *memory, const report_t *report, uint32_t weight);

INTERNAL void adopt(monitor_t *monitor, const machine_t *machine);
INTERNAL uint32_t stated_speed(const monitor_t *monitor, uint32_t centi_rpm);
INTERNAL uint32_t level_speed(const machine_t *machine, uint32_t centi_rpm);
INTERNAL void start_detector(monitor_t *monitor, uint32_t centi_rpm, uint32_t milli_hz);
#endif

INTERNAL uint32_t into_model_range(uint32_t centi_rpm);
INTERNAL void start_warm_up(axis_t *axis, const settings_t *settings);
INTERNAL uint32_t weight_of(const monitor_t *monitor);
INTERNAL void drop_bearing_alarm(memory_t *memory);
INTERNAL void update_alarms(monitor_t *monitor, report_t *report, const window_t *window);
INTERNAL void finish_report(monitor_t *monitor, report_t *report);
INTERNAL void clear_memory(memory_t *memory);

#if AXES > 1u
INTERNAL bool borrow_levels(const settings_t *settings, memory_t *memory, const memory_t *other, uint32_t index,
    const report_t *report);
INTERNAL void report_state(monitor_t *monitor, report_t *report, bool by_signal);
INTERNAL void report_worst_levels(monitor_t *monitor, report_t *report, bool turn_ended);
#endif
INTERNAL void report_alarms(const monitor_t *monitor, report_t *report);

INTERNAL uint32_t model_speed(uint32_t centi_rpm, uint32_t milli_hz);

#ifdef GAIN
INTERNAL void amplify(monitor_t *monitor, int16_t *samples, uint32_t count);
#endif

INTERNAL void copy_samples(volatile int16_t *to, const int16_t *from, uint32_t count, size_t stride);
INTERNAL bool read_header(queue_t *queue);
INTERNAL void release_samples(queue_t *queue, uint32_t count);

#endif
