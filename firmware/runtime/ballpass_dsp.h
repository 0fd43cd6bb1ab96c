/* For cores with the DSP extension. A definition here takes the place of the portable one of its name. */
#ifndef BALLPASS_DSP_H
#define BALLPASS_DSP_H

#include <stdint.h>

#include "ballpass_compiler.h"

/* Two samples at any alignment, which LDR and STR take, unlike LDRD and LDM. */
typedef int32_t __attribute__((may_alias, aligned(2))) ballpass_pair;

/* Four bytes at any alignment. */
typedef uint32_t __attribute__((may_alias, aligned(1))) ballpass_bytes;

/* The product, shifted right by 16, for a factor of 16 bits. */
BALLPASS_INLINE int32_t ballpass_mul16(int32_t value, int32_t factor)
{
    int32_t product;
    __asm__("smulwb %0, %1, %2" : "=r"(product) : "r"(value), "r"(factor));
    return product;
}

BALLPASS_INLINE int32_t ballpass_add_8_products(int32_t sum, const int16_t *a, const int16_t *b)
{
    typedef int32_t __attribute__((may_alias, aligned(2))) pair;
    BALLPASS_UNROLLED
    for (int i = 0; i < 4; i++) {
        __asm__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(((const pair *)a)[i]), "r"(((const pair *)b)[i]));
    }
    return sum;
}

/* How far each of four bytes exceeds its limit, or zero. */
BALLPASS_INLINE uint32_t ballpass_excess_x4(uint32_t bytes, uint32_t limits)
{
    uint32_t excess;
    __asm__("uqsub8 %0, %1, %2" : "=r"(excess) : "r"(bytes), "r"(limits));
    return excess;
}

/* Adds the squares of two 16-bit differences. */
BALLPASS_INLINE int32_t ballpass_add_squares(int32_t sum, uint32_t inputs, int32_t centres)
{
    __asm__("qsub16 %1, %2, %1\nsmlad %0, %1, %1, %0" : "+r"(sum), "+r"(centres) : "r"(inputs));
    return sum;
}

#endif
