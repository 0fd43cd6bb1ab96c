/* Finding places in a spectrum of bytes. A position is in 256ths of a bin. */
#ifndef BALLPASS_LINES_H
#define BALLPASS_LINES_H

#include <stdbool.h>

#include "ballpass_integers.h"
#include "ballpass_machine.h"

#define BALLPASS_POSITION_BITS 8
#define BALLPASS_BIN 256
#define BALLPASS_MILLI 1000
#define BALLPASS_FURTHEST 2097152 /* beyond every spectrum, and small enough to multiply by a thousand */

/* The columns of the shaft's speed. */
#define BALLPASS_SHAFT_POSITION 0
#define BALLPASS_SHAFT_LOWEST 1
#define BALLPASS_SHAFT_HIGHEST 2
#define BALLPASS_SHAFT_SOURCE 3
#define BALLPASS_SHAFT_HAS_LINE 4
#define BALLPASS_SHAFT_CENTI_RPM 5
#define BALLPASS_SHAFT_RUNNING 6

/* The columns of a comb. */
#define BALLPASS_COMB_POSITION 0
#define BALLPASS_COMB_HEIGHT 1
#define BALLPASS_COMB_DEPTH 2
#define BALLPASS_COMB_IS_DOUBTFUL 3
#define BALLPASS_COMB_IS_SYNCHRONOUS 4
#define BALLPASS_COMB_DILUTION 5
#define BALLPASS_COMB_IS_MASKED 6
#define BALLPASS_COMB_FIELDS 7

/* A source is a part of a bearing, or the last: impacts that fit none. */
#define BALLPASS_PARTS 3
#define BALLPASS_OTHER_SOURCE 12

BALLPASS_INLINE int32_t ballpass_part_of(int32_t source)
{
    return (source == BALLPASS_OTHER_SOURCE) ? BALLPASS_PARTS : (source % BALLPASS_PARTS);
}

BALLPASS_INLINE int32_t ballpass_per_mille(int32_t position, int32_t share)
{
    return (position * share) / BALLPASS_MILLI;
}

/* By how much a cell's energy exceeds one sample's, in half decibels. */
BALLPASS_INLINE int32_t ballpass_cell_level(uint32_t cell)
{
    const uint32_t steps_per_doubling = 6u;
    const uint32_t fraction_bits = 8u;
    const uint32_t level = (ballpass_rough_log2(cell) * steps_per_doubling) >> fraction_bits;
    return (int32_t)level;
}

BALLPASS_INLINE int32_t ballpass_held_position(uint64_t position)
{
    return (position < (uint64_t)BALLPASS_FURTHEST) ? (int32_t)position : BALLPASS_FURTHEST;
}

/* The scale is the position of a hundredth of an rpm where cells are one sample long, in Q32. */
BALLPASS_INLINE int32_t ballpass_position_of(int32_t centi_rpm, int32_t cell, uint32_t scale)
{
    return ballpass_held_position(((uint64_t)centi_rpm * (uint64_t)cell * scale) >> 32u);
}

/* The inverse scale is in Q8. */
BALLPASS_INLINE int32_t ballpass_centi_rpm_at(int32_t position, int32_t cell, uint32_t inverse_scale)
{
    const uint64_t for_one_sample = ((uint64_t)position * inverse_scale) >> 8u;
    return (int32_t)for_one_sample / cell;
}

/* The order is in thousandths. */
BALLPASS_INLINE int32_t ballpass_times_order(int32_t position, uint32_t order)
{
    const uint64_t per_milli = 67109u; /* Q26 */
    const uint32_t held = ballpass_min_unsigned(order, (uint32_t)BALLPASS_HIGHEST_ORDER);
    return ballpass_held_position(((uint64_t)position * held * per_milli) >> 26u);
}

/* The highest of the machine's inner races, in thousandths. */
BALLPASS_INLINE uint32_t ballpass_fastest_order(const uint32_t *machine)
{
    const uint32_t usual_order = 9000u; /* stands in where no bearing is given */
    const uint32_t bearings = ballpass_min_unsigned(machine[BALLPASS_WORD_BEARING_COUNT], (uint32_t)BALLPASS_MAX_BEARINGS);
    uint32_t highest = 0u;
    for (int32_t i = 0; i < (int32_t)bearings; i++) {
        const uint32_t inner = machine[BALLPASS_WORD_BEARINGS + (i * BALLPASS_BEARING_FIELDS) + BALLPASS_BEARING_INNER];
        highest = (inner > highest) ? inner : highest;
    }
    return (highest == 0u) ? usual_order : ballpass_min_unsigned(highest, (uint32_t)BALLPASS_HIGHEST_ORDER);
}

/* The position of 50 or 60 Hz, or 0 if the machine's mains has the other. */
BALLPASS_INLINE int32_t ballpass_mains_position(const uint32_t *machine, int32_t hertz, int32_t cell, uint32_t scale)
{
    const int32_t centi_rpm_per_hertz = 6000;
    const uint32_t stated = machine[BALLPASS_WORD_MAINS_HZ];
    const bool allowed = (stated == 0u) || (stated == (uint32_t)hertz);
    return allowed ? ballpass_position_of(centi_rpm_per_hertz * hertz, cell, scale) : 0;
}

BALLPASS_INLINE int32_t ballpass_bin_near(int32_t position)
{
    return (position + (BALLPASS_BIN / 2)) >> BALLPASS_POSITION_BITS;
}

/* The value at the nearest bin. Bin 0 and all beyond the spectrum count as zero. */
BALLPASS_INLINE int32_t ballpass_at(const uint8_t *row, int32_t bins, int32_t position)
{
    const int32_t bin = ballpass_bin_near(position);
    return ((bin > 0) && (bin < bins)) ? (int32_t)row[bin] : 0;
}

BALLPASS_INLINE bool ballpass_is_peak(const uint8_t *row, int32_t bin)
{
    return (row[bin] > row[bin - 1]) && (row[bin] >= row[bin + 1]);
}

/* The highest of the three nearest bins if it is a peak, and else 0. */
BALLPASS_INLINE int32_t ballpass_peak_near(const uint8_t *row, int32_t position)
{
    const int32_t nearest = ballpass_bin_near(position);
    int32_t peak = (row[nearest] > row[nearest - 1]) ? nearest : (nearest - 1);
    if (row[nearest + 1] > row[peak]) {
        peak = nearest + 1;
    }
    return ballpass_is_peak(row, peak) ? peak : 0;
}

/* The top of the parabola through a peak and its neighbours. */
BALLPASS_INLINE int32_t ballpass_peak_position(const uint8_t *row, int32_t peak)
{
    const int32_t rise = (int32_t)row[peak] - (int32_t)row[peak - 1];
    const int32_t fall = (int32_t)row[peak] - (int32_t)row[peak + 1];
    return ((peak * BALLPASS_BIN) - (BALLPASS_BIN / 2)) + ((BALLPASS_BIN * rise) / (rise + fall));
}

/* Whether the speed is known well enough to tell one order from another. */
BALLPASS_INLINE bool ballpass_tells_orders(const int32_t *shaft)
{
    const int32_t widest_span = 150; /* per mille */
    const int32_t span = shaft[BALLPASS_SHAFT_HIGHEST] - shaft[BALLPASS_SHAFT_LOWEST];
    return span <= ballpass_per_mille(shaft[BALLPASS_SHAFT_POSITION], widest_span);
}

#endif
