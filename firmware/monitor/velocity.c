/* ---- velocity: decimate, cut into half-overlapping frames, detrend, taper, and weight the spectrum by 1/f ---- */

DETECTOR_MONITOR_INLINE uint64_t detector_monitor_weigh(uint64_t power, uint32_t weight)
{
    return (uint64_t)(uint32_t)(power >> 32) * weight + (uint32_t)((uint64_t)(uint32_t)power * weight >> 32);
}

static void detector_monitor_start_meter(detector_monitor_meter *meter)
{
    detector_monitor_clear(meter, offsetof(detector_monitor_meter, latest));
    meter->unsettled = 3;
    meter->latest[0] = meter->latest[1] = meter->latest[2] = DETECTOR_MONITOR_NONE;
}

/* 0 for a line outside the spectrum. */
static uint32_t detector_monitor_first_line_bin(uint32_t order, uint32_t centi_rpm, uint32_t milli_hz)
{
    const uint64_t bin = (uint64_t)centi_rpm * (order * DETECTOR_MONITOR_FRAME * DETECTOR_MONITOR_DECIMATION)
        / (6u * (uint64_t)milli_hz);
    return bin >= 2u && bin - 1u + DETECTOR_MONITOR_LINE_BINS <= DETECTOR_MONITOR_BINS ? (uint32_t)bin - 1u : 0u;
}

/* The newer half of the frame is also the older half of the next. */
DETECTOR_MONITOR_LOOP void detector_monitor_prepare_frame(detector_monitor_meter *meter)
{
    const int32_t early = (int32_t)(meter->earlier_sum >> DETECTOR_MONITOR_HALF_BITS);
    const int32_t rise = (int32_t)(meter->later_sum >> DETECTOR_MONITOR_HALF_BITS) - early;
    const int32_t slope = (rise * 256) >> DETECTOR_MONITOR_HALF_BITS;
    int32_t trend = early * 256 - slope * (int32_t)(DETECTOR_MONITOR_HALF / 2u);
    const int32_t *rising = detector_monitor_taper, *falling = rising + DETECTOR_MONITOR_HALF;
    volatile int32_t *earlier = meter->earlier; /* or this may call memcpy */
    int32_t *first = meter->frame, *second = first + DETECTOR_MONITOR_HALF;
    do {
        const int32_t older = *earlier - (trend >> 8), newer = *second;
        *earlier++ = newer;
        *first++ = (int32_t)((int64_t)older * *rising++ >> 32);
        *second++ = (int32_t)((int64_t)(newer - (trend >> 8) - rise) * *--falling >> 32);
        trend += slope;
    } while (falling != detector_monitor_taper);
}

DETECTOR_MONITOR_LOOP uint64_t detector_monitor_band_power(const int32_t *frame)
{
    uint64_t sum = 0;
    for (uint32_t bin = 1; bin < DETECTOR_MONITOR_BINS; bin++) {
        sum += detector_monitor_weigh(detector_monitor_power(frame, bin), detector_monitor_weights[bin]);
    }
    return sum;
}

static void detector_monitor_end_half(detector_monitor_meter *meter, uint32_t centi_rpm, uint32_t milli_hz)
{
    detector_monitor_prepare_frame(meter);
    if (meter->has_earlier) {
        detector_monitor_transform(meter->frame);
        meter->frames++;
        meter->powers[0] += detector_monitor_band_power(meter->frame);
        for (uint32_t order = 1; order <= 2u; order++) {
            const uint32_t first = detector_monitor_first_line_bin(order, centi_rpm, milli_hz);
            uint64_t line = 0;
            for (uint32_t bin = first; first && bin < first + DETECTOR_MONITOR_LINE_BINS; bin++) {
                line += detector_monitor_power(meter->frame, bin);
            }
            meter->powers[order] += detector_monitor_weigh(line, detector_monitor_lifts[first + 1u]);
        }
    }
    meter->has_earlier = 1;
    meter->earlier_sum = meter->later_sum;
    meter->later_sum = 0;
    meter->filled = 0;
}

/* The integrators of a fourth-order CIC filter, which wrap around harmlessly. Every DECIMATION samples
   the last of them is put out, and the number put out is returned. */
DETECTOR_MONITOR_LOOP uint32_t detector_monitor_integrate(detector_monitor_meter *meter, const int16_t *samples,
    uint32_t count, detector_monitor_sum *outputs)
{
    detector_monitor_sum a = meter->integrals[0], b = meter->integrals[1];
    detector_monitor_sum c = meter->integrals[2], d = meter->integrals[3];
    detector_monitor_sum *output = outputs;
    uint32_t phase = meter->phase;
    while (count > 0) {
        const uint32_t whole = phase == 0 ? count / DETECTOR_MONITOR_DECIMATION : 0;
        count -= whole * DETECTOR_MONITOR_DECIMATION;
        for (const detector_monitor_sum *const end = output + whole; output != end;) {
            DETECTOR_MONITOR_UNROLL
            for (uint32_t index = 0; index < DETECTOR_MONITOR_DECIMATION; index++) {
                const detector_monitor_sum sample = (detector_monitor_sum)*samples++;
                a += sample, b += a, c += b, d += c;
            }
            *output++ = d;
        }
        if (count > 0) {
            const detector_monitor_sum sample = (detector_monitor_sum)*samples++;
            a += sample, b += a, c += b, d += c;
            count--;
            if (++phase == DETECTOR_MONITOR_DECIMATION) {
                phase = 0;
                *output++ = d;
            }
        }
    }
    meter->integrals[0] = a, meter->integrals[1] = b, meter->integrals[2] = c, meter->integrals[3] = d;
    meter->phase = phase;
    return (uint32_t)(output - outputs);
}

/* The filter's combs. Its outputs, in up to 64ths of a count, join the newer half of the frame. */
DETECTOR_MONITOR_LOOP void detector_monitor_comb(detector_monitor_meter *meter, const detector_monitor_sum *inputs,
    uint32_t count)
{
    detector_monitor_sum a = meter->delays[0], b = meter->delays[1], c = meter->delays[2], d = meter->delays[3];
    int32_t *output = meter->frame + DETECTOR_MONITOR_HALF + meter->filled, sum = 0;
    DETECTOR_MONITOR_UNROLL_FOUR
    for (const detector_monitor_sum *const end = inputs + count; inputs != end; inputs++) {
        const detector_monitor_sum first = *inputs - a, second = first - b, third = second - c;
        const detector_monitor_signed_sum fourth = (detector_monitor_signed_sum)(third - d);
        a = *inputs, b = first, c = second, d = third;
#if DETECTOR_MONITOR_DECIMATION_SHIFT >= 6
        *output = (int32_t)(fourth >> (DETECTOR_MONITOR_DECIMATION_SHIFT - 6u));
#else
        *output = fourth * (64 >> DETECTOR_MONITOR_DECIMATION_SHIFT);
#endif
        sum += *output++;
    }
    meter->delays[0] = a, meter->delays[1] = b, meter->delays[2] = c, meter->delays[3] = d;
    if (meter->unsettled) {
        meter->unsettled -= count;
    } else {
        meter->filled += count;
        meter->later_sum += sum;
    }
}

static void detector_monitor_add_velocity(detector_monitor_meter *meter, const int16_t *samples, uint32_t count,
    uint32_t centi_rpm, uint32_t milli_hz)
{
    enum { AT_ONCE = 64 };
    detector_monitor_sum integrals[AT_ONCE];
    while (count > 0) {
        const uint32_t wanted = meter->unsettled ? meter->unsettled : DETECTOR_MONITOR_HALF - meter->filled;
        const uint32_t room = detector_monitor_least(wanted, AT_ONCE) * DETECTOR_MONITOR_DECIMATION - meter->phase;
        const uint32_t taken = detector_monitor_least(count, room);
        detector_monitor_comb(meter, integrals, detector_monitor_integrate(meter, samples, taken, integrals));
        samples += taken;
        count -= taken;
        if (meter->filled == DETECTOR_MONITOR_HALF) {
            detector_monitor_end_half(meter, centi_rpm, milli_hz);
        }
    }
}

/* Over the frames that ended in this window. A window too short to end one repeats the last values. */
static void detector_monitor_report_velocity(detector_monitor_meter *meter, uint32_t milli_hz,
    uint32_t nano_g_per_count, detector_monitor_report *report)
{
    for (uint32_t order = 0; meter->frames && order <= 2u; order++) {
        const uint64_t scaled =
            (uint64_t)detector_monitor_root(meter->powers[order] / meter->frames) * nano_g_per_count;
        const uint64_t divisor = order ? (uint64_t)DETECTOR_MONITOR_LINE_DIVISOR * order * report->centi_rpm >> 8
                                       : (uint64_t)DETECTOR_MONITOR_DIVISOR * milli_hz / DETECTOR_MONITOR_MILLI_HZ;
        const bool known = order == 0 || detector_monitor_first_line_bin(order, report->centi_rpm, milli_hz);
        const uint64_t rounded = (scaled + divisor / 2u) / (divisor ? divisor : 1u);
        meter->latest[order] = known ? detector_monitor_saturate(rounded) : DETECTOR_MONITOR_NONE;
        meter->powers[order] = 0;
    }
    meter->frames = 0;
    report->velocity_um_s = meter->latest[0];
    report->shaft_1x_um_s = meter->latest[1];
    report->shaft_2x_um_s = meter->latest[2];
}
