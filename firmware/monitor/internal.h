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

INTERNAL uint32_t saturate(uint64_t value);
INTERNAL uint32_t minimum(uint32_t one, uint32_t other);
INTERNAL uint32_t maximum(uint32_t one, uint32_t other);
INTERNAL uint32_t distance(uint32_t one, uint32_t other);
INTERNAL uint32_t square_root(uint64_t value);
INTERNAL void clear(void *object, size_t bytes);

INTERNAL void start_moments(moments_t *moments);
INTERNAL void add_moments(moments_t *moments, const int16_t *samples, uint32_t count);
INTERNAL void report_acceleration(const moments_t *moments, uint32_t nano_g_per_count, report_t *report);

INTERNAL void start_meter(meter_t *meter);
INTERNAL void add_velocity(meter_t *meter, const int16_t *samples, uint32_t count, uint32_t centi_rpm,
    uint32_t milli_hz);
INTERNAL void report_velocity(meter_t *meter, uint32_t milli_hz, uint32_t nano_g_per_count, report_t *report);

INTERNAL void report_baseline(const memory_t *memory, report_t *report);
INTERNAL void learn_baseline(monitor_t *monitor, const report_t *report, bool suspect);

INTERNAL uint32_t into_model_range(uint32_t centi_rpm);
INTERNAL void start_warm_up(monitor_t *monitor);
INTERNAL void update_alarms(monitor_t *monitor, report_t *report, status_t status, uint32_t span);
INTERNAL void finish_report(monitor_t *monitor, report_t *report);

#ifdef GAIN
INTERNAL void amplify(monitor_t *monitor, int16_t *samples, uint32_t count);
#endif

INTERNAL void copy_samples(volatile int16_t *to, const int16_t *from, uint32_t count, size_t stride);
INTERNAL bool read_heading(queue_t *queue);
INTERNAL void release_samples(queue_t *queue, uint32_t count);

#endif
