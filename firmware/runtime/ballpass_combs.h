/* Families of spectral lines that move together with the shaft's speed. */
#ifndef BALLPASS_COMBS_H
#define BALLPASS_COMBS_H

#include "ballpass_integers.h"

/* A row of the table of lines. */
#define BALLPASS_POSITION 0 /* in 64ths of a bin */
#define BALLPASS_PROMINENCE 1
#define BALLPASS_LEVEL 2
#define BALLPASS_COLUMNS 3

/* Where a line lies at the stated speed. Its position at one hundredth of an rpm is in Q24. */
BALLPASS_INLINE int32_t ballpass_stated_position(uint32_t centi_rpm, uint32_t unit_position, int32_t furthest)
{
    const uint64_t position = ((uint64_t)centi_rpm * unit_position) >> 24u;
    return (position < (uint64_t)furthest) ? (int32_t)position : furthest;
}

/* The offset is a Q16 share of the speed. */
BALLPASS_INLINE int32_t ballpass_moved(int32_t position, int32_t offset)
{
    return position + ((position * offset) >> 16);
}

BALLPASS_INLINE int32_t ballpass_nearest_bin(int32_t position)
{
    return (position + 32) >> 6;
}

/* On the parabola through the three nearest bins. It is zero at the spectrum's ends and beyond. */
BALLPASS_INLINE int32_t ballpass_height_at(const int16_t *heights, uint32_t bins, int32_t position)
{
    const int32_t bin = ballpass_nearest_bin(position);
    int32_t height = 0;
    if (((uint32_t)bin - 1u) < (bins - 2u)) {
        const int32_t fraction = position - (bin * 64);
        const int32_t below = heights[bin - 1];
        const int32_t middle = heights[bin];
        const int32_t above = heights[bin + 1];
        const int32_t slope = ((above - below) * 64) + ((above + below - (2 * middle)) * fraction);
        height = middle + ((slope * fraction) >> 13);
    }
    return height;
}

#endif
