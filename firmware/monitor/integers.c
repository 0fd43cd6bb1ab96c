/* ---- integers ---- */

#if defined(__GNUC__)
/* An inner loop in a function of its own has all the registers to itself. */
#define DETECTOR_MONITOR_LOOP static __attribute__((noinline))
#define DETECTOR_MONITOR_INLINE static inline __attribute__((always_inline))
#else
#define DETECTOR_MONITOR_LOOP static
#define DETECTOR_MONITOR_INLINE static inline
#endif
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__OPTIMIZE_SIZE__)
#define DETECTOR_MONITOR_UNROLL _Pragma("GCC unroll 16")
#define DETECTOR_MONITOR_UNROLL_FOUR _Pragma("GCC unroll 4")
#else
#define DETECTOR_MONITOR_UNROLL
#define DETECTOR_MONITOR_UNROLL_FOUR
#endif

#if defined(__GNUC__) && defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FEATURE_UNALIGNED)
#define DETECTOR_MONITOR_SIMD 1
/* Hides a value's history, which would otherwise lead the compiler to wider and slower arithmetic. */
#define DETECTOR_MONITOR_OPAQUE(value) __asm__("" : "+r"(value))
typedef struct __attribute__((packed, aligned(2), may_alias)) {
    uint32_t word;
} detector_monitor_pair;
#else
#define DETECTOR_MONITOR_SIMD 0
#define DETECTOR_MONITOR_OPAQUE(value) ((void)0)
#endif

static uint32_t detector_monitor_saturate(uint64_t value)
{
    return value < DETECTOR_MONITOR_NONE ? (uint32_t)value : DETECTOR_MONITOR_NONE - 1u;
}

static uint32_t detector_monitor_least(uint32_t one, uint32_t other)
{
    return one < other ? one : other;
}

static uint32_t detector_monitor_most(uint32_t one, uint32_t other)
{
    return one > other ? one : other;
}

static uint32_t detector_monitor_distance(uint32_t one, uint32_t other)
{
    return one > other ? one - other : other - one;
}

/* To 24 significant bits. */
static uint32_t detector_monitor_root(uint64_t value)
{
    unsigned halvings = 0;
    for (; value >> 48; value >>= 2) {
        halvings++;
    }
    return detector_root64(value) << halvings;
}

/* Volatile keeps this from becoming a call to the C library's memset. */
static void detector_monitor_clear(void *object, size_t bytes)
{
    volatile unsigned char *cleared = (volatile unsigned char *)object;
    while (bytes > 0) {
        cleared[--bytes] = 0;
    }
}
