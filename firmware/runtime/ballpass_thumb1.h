/* For every Cortex-M, with GCC or Clang. */
#ifndef BALLPASS_THUMB1_H
#define BALLPASS_THUMB1_H

#include "ballpass_integers.h"

/* Several neighbouring values of any type. */
typedef uint32_t __attribute__((may_alias)) ballpass_word;

/* A word at a time, where the place and the count allow it. */
BALLPASS_INLINE void ballpass_set_many_bytes(volatile uint8_t *bytes, size_t count, uint8_t value)
{
    const uint32_t each_byte = 0x01010101u;
    if ((((uintptr_t)bytes | count) % 4u) == 0u) {
        for (size_t i = 0u; i < (count / 4u); i++) {
            ((volatile ballpass_word *)(volatile void *)bytes)[i] = value * each_byte;
        }
    } else {
        ballpass_set_bytes(bytes, count, value);
    }
}

#endif
