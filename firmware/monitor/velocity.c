/* ---- velocity: decimate, cut into half-overlapping frames, detrend, taper, and weight the spectrum by 1/f ---- */
#include "internal.h"

#define CIC_ORDER 4u
#define CIC_STAGES 7u
#define DECIMATED_FRACTION_BITS 6u /* decimated samples are in up to 64ths of a count */
#define TREND_FRACTION 256 /* which also makes a frame fill the 30 bits that the FFT takes */
#define SHAFT_HARMONICS 2u /* of the lines at multiples of shaft speed */
#define LINE_BINS 4u /* hold a tone's power wherever it falls between two bins */
#define LOWEST_HZ 10u
#define SLOW_LOWEST_HZ 2u
#define LOWEST_HZ_AT 3u /* among the latest values, after the band and its lines */
#define FIRST_BIN 3u    /* the bins below hold what is left of drift */
/* The highest bin of noise is at most FLAT_RATIO + ONE_FRAME_RATIO / frames times the mean. */
#define FLAT_RATIO 3u
#define ONE_FRAME_RATIO 12u
/* Lines below this velocity, and below 3 mg, may be hum or a neighbour's. At this speed the two are equal. */
#define FAINT_LINES_UM_S 150u
#define FAINT_LINES_CENTI_RPM 187000u
#define MICRO_G_PER_UM_S 20u /* at that speed */
#define FLOOR_BINS 24u /* a line must also stand that far above most of these, which lie below it */
#define PART_BINS 32u  /* about 100 Hz, the width of the parts in which a hump shows */
/* By chance, a part of flat noise has up to RIPPLE + ONE_FRAME_RIPPLE / frames 16ths of another's power. */
#define RIPPLE 22u
#define ONE_FRAME_RIPPLE 48u
#define FAINT_HUMP_UM_S 50u /* as for lines, so 1 mg */
#define DRIFT_PARTS 32u /* a line may move by one part in this many */
#define MOST_FRAMES 12u /* a line must stand out no less after more, since a hump of noise does not average away */
#define EDGE_BINS 12u   /* a line also stands out from a third of so many above it, where a band of noise does not */

static void drop_latest(meter_t *meter)
{
    ballpass_set_bytes((volatile uint8_t *)meter->latest, sizeof(meter->latest), UINT8_MAX); /* NONE */
}

INTERNAL void start_meter(meter_t *meter)
{
    clear(meter, offsetof(meter_t, latest));
    meter->transient = CIC_ORDER - 1u;
    drop_latest(meter);
}

/* The newer half of the frame is also the older half of the next. */
BALLPASS_NOINLINE void prepare_frame(meter_t *meter)
{
    const int32_t early = (int32_t)(meter->earlier_sum >> HALF_FRAME_BITS);
    const int32_t rise = (int32_t)(meter->later_sum >> HALF_FRAME_BITS) - early;
    const int32_t slope = (rise * TREND_FRACTION) >> HALF_FRAME_BITS;
    int32_t trend = (early * TREND_FRACTION) - (slope * ((int32_t)FRAME / 4));
    const int32_t *rising = taper;
    const int32_t *falling = &taper[HALF_FRAME];
    volatile int32_t *earlier = meter->earlier; /* or this may call memcpy */
    int32_t *first = meter->frame;
    int32_t *second = &meter->frame[HALF_FRAME];
    UNROLL_FOUR
    while (falling != taper) {
        const int32_t newest = *second;
        const int32_t older = (*earlier * TREND_FRACTION) - trend;
        const int32_t newer = ((newest - rise) * TREND_FRACTION) - trend;
        falling--;
        *earlier = newest;
        *first = (int32_t)(((int64_t)older * *rising) >> 32);
        *second = (int32_t)(((int64_t)newer * *falling) >> 32);
        earlier++;
        first++;
        second++;
        rising++;
        trend += slope;
    }
}

/* Even and odd samples went through the FFT as one complex signal. A bin and its mirror separate them again.
   The amplitude drops two bits, so that a window's powers can be summed. For any bin but the first. */
BALLPASS_INLINE uint64_t bin_power(const int32_t *spectrum, uint32_t bin)
{
    const int32_t *const up = &spectrum[2u * bin];
    const int32_t *const down = &spectrum[2u * (HALF_FRAME - bin)];
    const int32_t sine = sines[bin];
    const int32_t cosine = sines[bin + (FRAME / 4u)];
    const int32_t odd_real = up[1] + down[1];
    const int32_t odd_imaginary = down[0] - up[0];
    const int32_t rotated_real = ballpass_mul16(odd_real, cosine) + ballpass_mul16(odd_imaginary, sine);
    const int32_t rotated_imaginary = ballpass_mul16(odd_imaginary, cosine) - ballpass_mul16(odd_real, sine);
    const int32_t real = (((up[0] + down[0]) >> 1) + rotated_real) >> 2;
    const int32_t imaginary = (((up[1] - down[1]) >> 1) + rotated_imaginary) >> 2;
    const int64_t power = ((int64_t)real * real) + ((int64_t)imaginary * imaginary);
    return (uint64_t)power;
}

/* The weight is in Q32. */
BALLPASS_INLINE uint64_t weigh(uint64_t power, uint32_t weight)
{
    const uint32_t high = (uint32_t)(power >> 32u);
    const uint32_t low = (uint32_t)power;
    return ((uint64_t)high * weight) + (((uint64_t)low * weight) >> 32u);
}

BALLPASS_NOINLINE void add_powers(uint64_t powers[BINS], const int32_t *spectrum)
{
    uint64_t sum = powers[0];
    for (uint32_t bin = 1u; bin < BINS; bin++) {
        const uint64_t power = bin_power(spectrum, bin);
        powers[bin] += power;
        sum += weigh(power, velocity_weights[bin]);
    }
    powers[0] = sum;
}

static void pass_to_slow_band(meter_t *meter)
{
    add_slow(&meter->slow, &meter->frame[HALF_FRAME + meter->passed], meter->filled - meter->passed);
    meter->passed = meter->filled;
}

static void end_half_frame(meter_t *meter)
{
    pass_to_slow_band(meter);
    prepare_frame(meter);
    if (meter->has_earlier) {
        frame_cfft(meter->frame);
        meter->frames++;
        add_powers(meter->powers, meter->frame);
    }
    meter->has_earlier = true;
    meter->earlier_sum = meter->later_sum;
    meter->later_sum = 0;
    meter->filled = 0u;
    meter->passed = 0u;
}

/* The integrators of a fourth-order CIC filter, which wrap around harmlessly. */
BALLPASS_INLINE void integrate(sum_t stages[CIC_STAGES], int16_t sample)
{
    const sum_t input = (sum_t)sample;
    stages[0] += input;
    stages[1] += stages[0];
    stages[2] += stages[1];
    stages[3] += stages[2];
}

/* Its combs, which give a decimated sample. Emptying the last integrator does the work of the first. */
BALLPASS_INLINE int32_t comb(sum_t stages[CIC_STAGES])
{
    const sum_t second = stages[3] - stages[4];
    const sum_t third = second - stages[5];
    const sum_t fourth = third - stages[6];
    stages[4] = stages[3];
    stages[5] = second;
    stages[6] = third;
    stages[3] = 0u;
#if CIC_GAIN_BITS >= DECIMATED_FRACTION_BITS
    return (int32_t)((signed_sum_t)fourth >> (CIC_GAIN_BITS - DECIMATED_FRACTION_BITS));
#else
    const sum_t scaled = fourth << (DECIMATED_FRACTION_BITS - CIC_GAIN_BITS);
    return (signed_sum_t)scaled;
#endif
}

/* Takes whole groups of DECIMATION samples, with the filter in registers. Gives the sum of its outputs,
   of which half a frame fits 32 bits. */
BALLPASS_NOINLINE int32_t decimate_groups(sum_t kept[CIC_STAGES], const int16_t *samples, int32_t *outputs,
    uint32_t groups)
{
    sum_t stages[CIC_STAGES] = {kept[0], kept[1], kept[2], 0u, kept[4], kept[5], kept[6]};
    int32_t sum = 0;
    for (uint32_t group = 0u; group < groups; group++) {
        UNROLL
        for (uint32_t index = 0u; index < DECIMATION; index++) {
            integrate(stages, samples[(group * DECIMATION) + index]);
        }
        outputs[group] = comb(stages);
        sum += outputs[group];
    }
    kept[0] = stages[0];
    kept[1] = stages[1];
    kept[2] = stages[2];
    kept[4] = stages[4];
    kept[5] = stages[5];
    kept[6] = stages[6];
    return sum;
}

INTERNAL void add_velocity(meter_t *meter, const int16_t *samples, uint32_t count)
{
    uint32_t done = 0u;
    while (done < count) {
        int32_t *const outputs = &meter->frame[HALF_FRAME + meter->filled];
        const uint32_t groups = minimum((count - done) / DECIMATION, HALF_FRAME - meter->filled);
        if ((groups != 0u) && (meter->phase == 0u) && (meter->transient == 0u)) {
            meter->later_sum += decimate_groups(meter->stages, &samples[done], outputs, groups);
            meter->filled += groups;
            done += groups * DECIMATION;
        } else {
            integrate(meter->stages, samples[done]);
            done++;
            meter->phase++;
        }
        if (meter->phase == DECIMATION) {
            meter->phase = 0u;
            outputs[0] = comb(meter->stages);
            if (meter->transient != 0u) {
                meter->transient--;
            } else {
                meter->later_sum += outputs[0];
                meter->filled++;
            }
        }
        if (meter->filled == HALF_FRAME) {
            end_half_frame(meter);
        }
    }
}

static uint32_t velocity_of(uint64_t power, uint32_t nano_g_per_count, uint64_t divisor)
{
    const uint64_t root = square_root(power);
    return saturate(((root * nano_g_per_count) + (divisor / 2u)) / ((divisor != 0u) ? divisor : 1u));
}

static uint64_t undrooped(const meter_t *meter, uint32_t bin)
{
    return weigh(meter->powers[bin], droop_compensation[bin]);
}

/* The velocity that this power would be at the speed of the faintest lines. */
static uint64_t level_of(const meter_t *meter, uint64_t power, uint32_t nano_g)
{
    return velocity_of(power / meter->frames, nano_g, ((uint64_t)LINE_DIVISOR * FAINT_LINES_CENTI_RPM) >> 8u);
}

/* Noise does not rise with frequency, so the bins below bound the floor. Where there are too few, some above
   stand in, since noise falls no faster than 1/f^2. */
static bool tops_floor(const uint64_t powers[BINS], uint32_t bin, uint32_t allowed)
{
    const uint64_t bar = powers[bin] / maximum(1u, allowed);
    const uint32_t start = maximum(bin, FIRST_BIN + FLOOR_BINS) - FLOOR_BINS;
    const uint32_t end = minimum(minimum(start + FLOOR_BINS, (3u * bin) + 2u), BINS);
    uint32_t below = 0u;
    for (uint32_t at = start; at < end; at++) {
        const uint32_t above = minimum(at, 2u * bin);
        const uint64_t limit = (at > bin) ? weigh(bar, (((bin * bin) << 16u) / (above * above)) << 16u) : bar;
        below += (powers[at] < limit) ? 1u : 0u;
    }
    return (2u * below) > (end - start);
}

static uint32_t allowed_in(uint32_t frames)
{
    return minimum(FLAT_RATIO + (ONE_FRAME_RATIO / frames), (BINS - FIRST_BIN) / 4u);
}

static bool stands_out(const uint64_t powers[BINS], uint32_t bin, uint32_t allowed)
{
    const uint64_t bar = powers[bin] / maximum(1u, allowed);
    const uint32_t above = minimum(EDGE_BINS, (BINS - 1u) - bin);
    uint32_t lower = 0u;
    for (uint32_t step = 1u; step <= above; step++) {
        lower += (powers[bin + step] < bar) ? 1u : 0u;
    }
    return ((3u * lower) >= above) && tops_floor(powers, bin, allowed);
}

static uint32_t highest_bin(const uint64_t powers[BINS], uint32_t first, uint32_t last)
{
    uint32_t top = first;
    for (uint32_t bin = first; bin <= last; bin++) {
        top = (powers[bin] > powers[top]) ? bin : top;
    }
    return top;
}

/* With the higher of its neighbours, since it may fall between two bins. */
static uint32_t tone_at(const meter_t *meter, uint32_t bin, uint32_t nano_g)
{
    const uint64_t below = undrooped(meter, maximum(bin - 1u, FIRST_BIN));
    const uint64_t above = undrooped(meter, minimum(bin + 1u, BINS - 1u));
    return saturate(level_of(meter, undrooped(meter, bin) + ((below > above) ? below : above), nano_g) * MICRO_G_PER_UM_S);
}

/* The ranges widen upwards, so that hum does not hide a shaft's line. */
BALLPASS_NOINLINE void find_peaks(meter_t *meter, uint32_t nano_g)
{
    const uint32_t allowed = allowed_in(minimum(meter->frames, MOST_FRAMES));
    uint32_t first = FIRST_BIN;
    for (uint32_t range = 0u; range < PEAKS; range++) {
        const uint32_t last = FIRST_BIN + ((((BINS - FIRST_BIN) - 1u) * (range + 1u) * (range + 3u)) / (PEAKS * (PEAKS + 2u)));
        const uint32_t drift = last / DRIFT_PARTS;
        const uint32_t top = highest_bin(meter->powers, first, last);
        const uint32_t nearby = highest_bin(meter->powers, maximum(first - drift, FIRST_BIN), minimum(last + drift, BINS - 1u));
        meter->spectrum.peaks_micro_g[range] = tone_at(meter, nearby, nano_g);
        meter->spectrum.lines_micro_g[range] = stands_out(meter->powers, top, allowed) ? tone_at(meter, top, nano_g) : 0u;
        first = last;
    }
}

#if AVERAGES_FRAMES
/* One frame alone hides a faint line. A treble that changes by half starts a new sum. */
static void add_recent_frames(meter_t *meter, shape_t *shape)
{
    const uint32_t treble = meter->spectrum.treble_micro_g;
    const uint64_t higher = maximum(treble, shape->treble);
    const uint64_t lower = minimum(treble, shape->treble);
    const bool steady = (2u * higher) <= (3u * lower);
    const uint32_t kept = minimum(steady ? shape->frames : 0u, MOST_FRAMES - 1u);
    for (uint32_t bin = FIRST_BIN; bin < BINS; bin++) {
        meter->powers[bin] += (shape->powers[bin] / maximum(1u, shape->frames)) * kept;
        shape->powers[bin] = meter->powers[bin];
    }
    meter->frames += kept;
    shape->frames = meter->frames;
    shape->treble = treble;
}
#endif

/* A line is a bin that stands out further than one of noise would. */
static void describe_spectrum(meter_t *meter, shape_t *shape, uint32_t nano_g)
{
    const uint32_t allowed = allowed_in(meter->frames);
    const uint32_t ripple = RIPPLE + (ONE_FRAME_RIPPLE / meter->frames);
    spectrum_t *const spectrum = &meter->spectrum;
    uint64_t sum = 0u;
    uint64_t bass = 0u;
    uint64_t lines = 0u;
    uint64_t weighted = 0u;
    uint64_t part = 0u;
    uint64_t least = UINT64_MAX;
    uint64_t hump = 0u;
    for (uint32_t bin = FIRST_BIN; bin < BINS; bin++) {
        sum += undrooped(meter, bin);
        bass = (bin < (FIRST_BIN + ((BINS - FIRST_BIN) / 2u))) ? sum : bass;
    }
    const uint64_t highest_noise = (sum / (BINS - FIRST_BIN)) * allowed;
    for (uint32_t bin = FIRST_BIN; bin < BINS; bin++) {
        const uint64_t power = undrooped(meter, bin);
        if ((power > highest_noise) && tops_floor(meter->powers, bin, allowed)) {
            lines += power;
            weighted += weigh(meter->powers[bin], velocity_weights[bin]);
        } else {
            part += power;
        }
        if (((bin - FIRST_BIN) % PART_BINS) == (PART_BINS - 1u)) {
            least = (part < least) ? part : least;
            const uint64_t usual = (least / 16u) * ripple;
            if (part > (usual + hump)) {
                hump = part - usual;
            }
            part = 0u;
        }
    }
    const uint32_t size = (uint32_t)level_of(meter, lines, nano_g);
    const uint32_t velocity = velocity_of(weighted / meter->frames, nano_g, BAND_DIVISOR);
    const uint32_t shaft = or_zero(meter->latest[1]);
    const bool faint = maximum(maximum(size, velocity), shaft) < FAINT_LINES_UM_S;
    /* A slow shaft's line lies below these bins. */
    const bool slow_shaft = (meter->latest[LOWEST_HZ_AT] == SLOW_LOWEST_HZ) && ((8u * (uint64_t)shaft) > (7u * (uint64_t)meter->latest[0]));
    spectrum->flat = (meter->latest[0] != NONE) && (faint || ((lines == 0u) && !slow_shaft));
    const uint64_t skirts = lines / 4u;
    spectrum->humped = (hump > skirts) && (level_of(meter, hump - skirts, nano_g) >= FAINT_HUMP_UM_S);
    spectrum->treble_micro_g = treble_of(&meter->wide_band, nano_g);
    add_to_shape(shape, &meter->wide_band, meter->block_shift);
    /* Loud lines are hum only in the bass. */
    const uint32_t most_hum = maximum(saturate(level_of(meter, bass, nano_g) * MICRO_G_PER_UM_S), FAINT_LINES_UM_S * MICRO_G_PER_UM_S);
    describe_shape(shape, meter->block_shift, minimum(saturate((uint64_t)size * MICRO_G_PER_UM_S), most_hum), nano_g, spectrum);
    clear(&meter->wide_band, sizeof(meter->wide_band));
#if AVERAGES_FRAMES
    add_recent_frames(meter, shape);
#endif
    find_peaks(meter, nano_g);
}

/* `slow` holds the slow band's powers, or is null. A hundredth of an rpm is a sixth of a millihertz. */
static void measure(meter_t *meter, const uint64_t *slow, uint32_t centi_rpm, uint32_t milli_hz, uint32_t nano_g)
{
    const uint64_t divisor = ((uint64_t)BAND_DIVISOR * milli_hz) / NOMINAL_MILLI_HZ;
    const uint64_t *const spectrum = (slow != NULL) ? slow : meter->powers;
    const uint64_t samples = (slow != NULL) ? ((uint64_t)DECIMATION * SLOW_FRAME * SLOW_DECIMATION)
                                            : ((uint64_t)DECIMATION * FRAME);
    const uint32_t bins = (slow != NULL) ? (uint32_t)SLOW_BINS : (uint32_t)BINS;
    uint64_t band = meter->powers[0] / meter->frames;
    for (uint32_t bin = 0u; (slow != NULL) && (bin < SLOW_BINS); bin++) {
        band += weigh(slow[bin], slow_shares[bin]);
    }
    meter->latest[0] = velocity_of(band, nano_g, divisor);
    meter->latest[LOWEST_HZ_AT] = (slow != NULL) ? (uint32_t)SLOW_LOWEST_HZ : (uint32_t)LOWEST_HZ;
    for (uint32_t order = 1u; order <= SHAFT_HARMONICS; order++) {
        const uint64_t middle = (samples * order * centi_rpm) / (6u * (uint64_t)milli_hz);
        if ((middle >= 2u) && (((middle - 1u) + LINE_BINS) <= bins)) {
            const uint64_t line_divisor = ((uint64_t)LINE_DIVISOR * order * centi_rpm) >> 8u;
            uint64_t line = 0u;
            for (uint32_t bin = 0u; bin < LINE_BINS; bin++) {
                line += spectrum[(middle - 1u) + bin];
            }
            meter->latest[order] = (slow != NULL)
                ? velocity_of(line, nano_g, divisor)
                : velocity_of(weigh(line / meter->frames, droop_compensation[middle]), nano_g, line_divisor);
        }
    }
}

/* Inlined, its folded frame would stay on the stack for the rest of the report. */
BALLPASS_NOINLINE void measure_slow(meter_t *meter, uint32_t centi_rpm, uint32_t milli_hz, uint32_t nano_g)
{
    if (slow_powers(&meter->slow)) {
        measure(meter, meter->slow.powers, centi_rpm, milli_hz, nano_g);
    }
}

/* Over the frames that ended in this window. A window too short to end one repeats the last values. */
INTERNAL void report_velocity(meter_t *meter, shape_t *shape, bool slow, uint32_t milli_hz, uint32_t nano_g_per_count,
    report_t *report)
{
    if (meter->frames != 0u) {
        pass_to_slow_band(meter);
        drop_latest(meter);
        if (slow) {
            measure_slow(meter, report->centi_rpm, milli_hz, nano_g_per_count);
        } else {
            measure(meter, NULL, report->centi_rpm, milli_hz, nano_g_per_count);
        }
        describe_spectrum(meter, shape, nano_g_per_count);
        meter->frames = 0u;
        for (uint32_t bin = 0u; bin < BINS; bin++) {
            ((volatile uint64_t *)meter->powers)[bin] = 0u; /* or this may call memset */
        }
    }
    report->velocity_um_s = meter->latest[0];
    report->shaft_1x_um_s = meter->latest[1];
    report->shaft_2x_um_s = meter->latest[2];
    report->lowest_hz = meter->latest[LOWEST_HZ_AT];
}
