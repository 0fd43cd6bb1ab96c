/* ---- spectrum: a real FFT in place. Pairs of samples are one complex point, and each product halves. ---- */

#define DETECTOR_MONITOR_HALF (DETECTOR_MONITOR_FRAME / 2u)

#if !DETECTOR_MONITOR_SIMD
/* value * factor >> 16, with no product beyond 32 bits. */
DETECTOR_MONITOR_INLINE int32_t detector_monitor_scale(int32_t value, int32_t factor)
{
    return (value >> 16) * factor + ((value & 0xFFFF) * factor >> 16);
}
#endif

/* A twiddle is a cosine in its low half and a sine in its high half, in Q15. */
DETECTOR_MONITOR_INLINE void detector_monitor_rotate(int32_t *point, int32_t real, int32_t imaginary, uint32_t twiddle)
{
#if DETECTOR_MONITOR_SIMD
    int32_t product;
    __asm__("smulwb %[product], %[real], %[twiddle]\n"
            "smulwt %[real], %[real], %[twiddle]\n"
            "smlawt %[product], %[imaginary], %[twiddle], %[product]\n"
            "smulwb %[imaginary], %[imaginary], %[twiddle]"
            : [product] "=&r"(product), [real] "+&r"(real), [imaginary] "+&r"(imaginary)
            : [twiddle] "r"(twiddle)
            : "cc");
    point[0] = product;
    point[1] = imaginary - real;
#else
    const int32_t cosine = (int16_t)twiddle, sine = (int32_t)twiddle >> 16;
    point[0] = detector_monitor_scale(real, cosine) + detector_monitor_scale(imaginary, sine);
    point[1] = detector_monitor_scale(imaginary, cosine) - detector_monitor_scale(real, sine);
#endif
}

/* One radix-4 stage over blocks of `span` points. Inlined, so that the offsets are constants. */
DETECTOR_MONITOR_INLINE void detector_monitor_stage(int32_t *frame, const uint32_t span)
{
    const uint32_t quarter = span / 2u, stride = DETECTOR_MONITOR_FRAME / span;
    for (int32_t *block = frame; block != frame + DETECTOR_MONITOR_FRAME; block += 4u * quarter) {
        int32_t *a = block;
        for (uint32_t step = 0; step < DETECTOR_MONITOR_FRAME / 4u; step += stride, a += 2) {
            DETECTOR_MONITOR_OPAQUE(a);
            int32_t *const b = a + quarter, *const c = b + quarter, *const d = c + quarter;
            const int32_t even_r = a[0] + c[0], even_i = a[1] + c[1], first_r = a[0] - c[0], first_i = a[1] - c[1];
            const int32_t odd_r = b[0] + d[0], odd_i = b[1] + d[1], second_r = b[0] - d[0], second_i = b[1] - d[1];
            if (span == 4u) {
                a[0] = even_r + odd_r, a[1] = even_i + odd_i;
                b[0] = even_r - odd_r, b[1] = even_i - odd_i;
                c[0] = first_r + second_i, c[1] = first_i - second_r;
                d[0] = first_r - second_i, d[1] = first_i + second_r;
            } else {
                a[0] = (even_r + odd_r) >> 1, a[1] = (even_i + odd_i) >> 1;
                detector_monitor_rotate(b, even_r - odd_r, even_i - odd_i, detector_monitor_twiddles[2u * step]);
                detector_monitor_rotate(c, first_r + second_i, first_i - second_r, detector_monitor_twiddles[step]);
                detector_monitor_rotate(d, first_r - second_i, first_i + second_r,
                    detector_monitor_twiddles[3u * step]);
            }
        }
    }
}

DETECTOR_MONITOR_LOOP void detector_monitor_transform(int32_t *frame)
{
    detector_monitor_stage(frame, DETECTOR_MONITOR_HALF);
#if DETECTOR_MONITOR_HALF >= 16
    detector_monitor_stage(frame, DETECTOR_MONITOR_HALF / 4u);
#endif
#if DETECTOR_MONITOR_HALF >= 64
    detector_monitor_stage(frame, DETECTOR_MONITOR_HALF / 16u);
#endif
#if DETECTOR_MONITOR_HALF >= 256
    detector_monitor_stage(frame, DETECTOR_MONITOR_HALF / 64u);
#endif
#if DETECTOR_MONITOR_HALF >= 1024
    detector_monitor_stage(frame, DETECTOR_MONITOR_HALF / 256u);
#endif
#if DETECTOR_MONITOR_LAST_SPAN == 2
    for (int32_t *pair = frame; pair != frame + DETECTOR_MONITOR_FRAME; pair += 4) {
        const int32_t real = pair[0], imaginary = pair[1], next_real = pair[2], next_imaginary = pair[3];
        pair[0] = real + next_real, pair[1] = imaginary + next_imaginary;
        pair[2] = real - next_real, pair[3] = imaginary - next_imaginary;
    }
#endif
}

/* For any bin but the first. */
DETECTOR_MONITOR_INLINE uint64_t detector_monitor_power(const int32_t *frame, uint32_t bin)
{
    const int32_t *const up = frame + 2u * detector_monitor_places[bin];
    const int32_t *const down = frame + 2u * detector_monitor_places[DETECTOR_MONITOR_HALF - bin];
    int32_t odd[2];
    detector_monitor_rotate(odd, up[1] + down[1], down[0] - up[0], detector_monitor_twiddles[bin]);
    const int32_t real = ((up[0] + down[0]) >> 1) + odd[0], imaginary = ((up[1] - down[1]) >> 1) + odd[1];
    return (uint64_t)((int64_t)real * real + (int64_t)imaginary * imaginary);
}
