/* Magnitudes and levels of complex values, from tables of functions of their power. */
#ifndef BALLPASS_POLAR_H
#define BALLPASS_POLAR_H

#include "ballpass_integers.h"

#define BALLPASS_CENTI_DB_PER_BIT 602 /* 2000 log10(2) */

/* A row of the evidence. */
#define BALLPASS_FOUND 0
#define BALLPASS_CENTI_HZ 1
#define BALLPASS_CENTI_DB 2 /* above the floor */
#define BALLPASS_FIELDS 3

/* The left shift that moves a range of this width to the top of the FFT's 30 bits. */
BALLPASS_INLINE uint32_t ballpass_filling_shift(int32_t width, uint32_t largest)
{
    return ballpass_min_unsigned(ballpass_clz((uint32_t)width | 1u) - 2u, largest);
}

BALLPASS_INLINE const uint16_t *ballpass_entry(const uint16_t *table, uint32_t index)
{
    return &table[index];
}

/* A function of the power x^2 + y^2, with 14 fraction bits, once both parts have moved left by *shift. */
BALLPASS_INLINE int32_t ballpass_of_power(const uint16_t *table, int32_t x, int32_t y, uint32_t *shift)
{
    *shift = ballpass_clz(ballpass_rectify(x) | ballpass_rectify(y) | 1u) - 1u;
    const int32_t top_x = ballpass_signed((uint32_t)x << *shift) >> 16;
    const int32_t top_y = ballpass_signed((uint32_t)y << *shift) >> 16;
    const int32_t x_squared = top_x * top_x;
    const int32_t y_squared = top_y * top_y;
    const uint32_t power = (uint32_t)x_squared + (uint32_t)y_squared;
    const uint16_t *entry = ballpass_entry(table, power >> 24u);
    const uint32_t fraction = (power << 8u) >> 18u;
    return ballpass_signed((uint32_t)entry[0] << 14u) + (((int32_t)entry[1] - (int32_t)entry[0]) * (int32_t)fraction);
}

/* A quarter of the magnitude. */
BALLPASS_INLINE int32_t ballpass_magnitude(const uint16_t *roots, int32_t x, int32_t y)
{
    uint32_t shift;
    const int32_t root = ballpass_of_power(roots, x, y, &shift);
    return root >> shift;
}

/* 2000 log10 of the magnitude. */
BALLPASS_INLINE int32_t ballpass_centi_db(const uint16_t *levels, int32_t x, int32_t y)
{
    uint32_t shift;
    const int32_t level = ballpass_of_power(levels, x, y, &shift);
    return (level >> 19) + (BALLPASS_CENTI_DB_PER_BIT * (30 - (int32_t)shift));
}

#endif
