#ifndef BALLPASS_ROOT64_H
#define BALLPASS_ROOT64_H

#include <stdint.h>

/* The square root, rounded down, of a value below 2^48. */
static inline uint32_t ballpass_root64(uint64_t value)
{
    uint64_t pairs = value;
    uint32_t root = 0u;
    uint32_t rest = 0u;
    for (int32_t pair = 0; pair < 24; pair++) {
        const uint32_t trial = (root << 2u) | 1u;
        rest = (rest << 2u) | ((uint32_t)(pairs >> 46u) & 3u);
        pairs <<= 2u;
        root <<= 1u;
        if (rest >= trial) {
            rest -= trial;
            root |= 1u;
        }
    }
    return root;
}

#endif
