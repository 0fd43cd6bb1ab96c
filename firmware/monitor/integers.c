/* ---- integers ---- */
#include "ballpass_root64.h"
#include "internal.h"

INTERNAL uint32_t saturate(uint64_t value)
{
    return (value < NONE) ? (uint32_t)value : (NONE - 1u);
}

INTERNAL uint32_t minimum(uint32_t one, uint32_t other)
{
    return (one < other) ? one : other;
}

INTERNAL uint32_t maximum(uint32_t one, uint32_t other)
{
    return (one > other) ? one : other;
}

INTERNAL uint32_t distance(uint32_t one, uint32_t other)
{
    return maximum(one, other) - minimum(one, other);
}

/* To 24 significant bits. */
INTERNAL uint32_t square_root(uint64_t value)
{
    uint64_t reduced = value;
    uint32_t halvings = 0u;
    while ((reduced >> 48u) != 0u) {
        reduced >>= 2u;
        halvings++;
    }
    return ballpass_root64(reduced) << halvings;
}

/* Volatile keeps this from becoming a call to the C library's memset. */
INTERNAL void clear(void *object, size_t bytes)
{
    volatile unsigned char *const cleared = (volatile unsigned char *)object;
    for (size_t index = 0u; index < bytes; index++) {
        cleared[index] = 0u;
    }
}
