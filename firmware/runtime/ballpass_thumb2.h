/* For the Cortex-M3 and above. A definition here takes the place of the portable one of its name. */
#ifndef BALLPASS_THUMB2_H
#define BALLPASS_THUMB2_H

#include <stdint.h>

#include "ballpass_compiler.h"

/* The leading zeros of a value that is not zero. */
BALLPASS_INLINE uint32_t ballpass_clz(uint32_t value)
{
    return (uint32_t)__builtin_clz(value);
}

#endif
