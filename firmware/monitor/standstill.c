/* ---- telling a machine that stands still from one that runs, where no tachometer says which ----
   The floor passes a neighbour's bass, but little treble. So treble is either the sensor's noise or the machine. */
#include "internal.h"

#define NOISE_CENTI_KURTOSIS 400u
#define AMBIENT_PARTS 2u /* noise below the loudest baseline over this is not the machine */
/* Levels below both are never learned. */
#define IDLE_MICRO_G 20000u
#define IDLE_UM_S 500u
/* The most that an idle machine is taken to get from its neighbours, and the treble that it usually gets. */
#define NEIGHBOUR_MICRO_G 100000u
#define NEIGHBOUR_TREBLE_MICRO_G 30000u
#define FLOOR_TREBLE_MICRO_G 3000u
#define START_GROWTH 2u /* of the treble */
/* In halves: a line's power grows so much at a start, and so much more than the whole signal's. */
#define NEW_LINE_HALVES 4u
#define OUTGROWN_HALVES 3u
#define SHAFT_RANGES 3u /* the lowest of the peaks, up to about 130 Hz, where an imbalance shows */

/* Neither a tachometer nor a stated level says when the machine runs. */
INTERNAL bool listens_for_stops(const settings_t *settings)
{
    return (settings->speed_is_measured == 0u) && (settings->noise_below_micro_g != 0u);
}

/* A level in a byte, rounded up. 0 stands for one that is not known. */
INTERNAL uint8_t to_steps(uint32_t micro_g)
{
    return (uint8_t)minimum(square_root((uint64_t)micro_g / 2u) + 1u, MOST_STEPS);
}

static uint32_t from_steps(uint32_t steps)
{
    return 2u * steps * steps;
}

/* Apart from the sensor's stated noise. */
static bool is_below(uint64_t micro_g, uint64_t limit, const settings_t *settings)
{
    const uint64_t stated = settings->sensor_noise_micro_g;
    return (micro_g * micro_g) < ((limit * limit) + (stated * stated));
}

/* It has no lines but faint ones, and no impacts. */
INTERNAL bool is_plain(const report_t *report, const spectrum_t *spectrum)
{
    return spectrum->flat && (report->centi_kurtosis < NOISE_CENTI_KURTOSIS);
}

/* Gives whether it fell, which it does by an eighth of its steps at least, to spare the flash. */
INTERNAL bool note_quietest(memory_t *memory, const report_t *report, const spectrum_t *spectrum)
{
    const uint32_t steps = to_steps(spectrum->treble_micro_g);
    const uint32_t before = memory->quietest;
    const bool fell = is_plain(report, spectrum) && ((before == 0u) || ((8u * steps) < (7u * before)));
    if (fell) {
        memory->quietest = (uint8_t)steps;
    }
    return fell;
}

/* `sensor` is the most treble that the sensor may give, or 0 if that is not known. */
static bool is_brighter(const spectrum_t *spectrum, uint64_t sensor)
{
    return (sensor != 0u) && (spectrum->treble_micro_g >= (sensor + FLOOR_TREBLE_MICRO_G));
}

/* Whether the sensor and the floor could make this noise by themselves. A stop is never a rise. */
INTERNAL bool is_background(const settings_t *settings, const memory_t *memory, const report_t *report,
    const spectrum_t *spectrum)
{
    const uint64_t stated = settings->sensor_noise_micro_g; /* which is a typical figure */
    const uint64_t heard = from_steps((uint32_t)memory->quietest % MOST_STEPS);
    const bool beyond = is_brighter(spectrum, (stated * 11u) / 8u) || is_brighter(spectrum, (heard * 5u) / 4u);
    const bool too_loud = spectrum->dull ? (report->rms_micro_g >= settings->noise_below_micro_g) : beyond;
    uint32_t loudest = 0u;
    for (uint32_t index = 0u; index < BANDS; index++) {
        loudest = maximum(loudest, memory->bands[index].rms);
    }
    const uint32_t rms = report->rms_micro_g;
    const bool risen = (loudest != 0u) && (loudest < (rms - (rms / 4u)));
    return !(too_loud || spectrum->humped || spectrum->resonant || risen) || (rms < minimum(loudest / AMBIENT_PARTS, NEIGHBOUR_MICRO_G));
}

/* The treble in steps, or the most steps if no neighbour could give this window. */
INTERNAL uint8_t idle_treble(const settings_t *settings, const report_t *report, const spectrum_t *spectrum)
{
    const uint32_t treble = spectrum->treble_micro_g;
    const bool own = spectrum->ringing && !spectrum->dull; /* which a floor would not have passed */
    const bool faint = is_below(treble, NEIGHBOUR_TREBLE_MICRO_G, settings) && (report->rms_micro_g < NEIGHBOUR_MICRO_G);
    return to_steps(((treble != 0u) && faint && !own) ? treble : NONE);
}

/* It has about the treble, in steps, that the machine had before it was seen to start. */
INTERNAL bool is_like_standstill(const memory_t *memory, uint32_t treble)
{
    return ((treble % MOST_STEPS) != 0u) && ((6u * treble) < (7u * (uint32_t)memory->standstill));
}

INTERNAL bool may_be_idle(const settings_t *settings, const memory_t *memory, const band_t *levels)
{
    const bool faint = is_below(levels->rms, IDLE_MICRO_G, settings) && (levels->velocity < IDLE_UM_S);
    return listens_for_stops(settings) && (faint || is_like_standstill(memory, levels->treble));
}

#if AXES > 1u
/* An axis too faint to have learned anything takes a louder one's levels. Gives whether it did. Otherwise a fault that
   shook it alone would pass for a start. A loud machine's would hide too much. */
INTERNAL bool borrow_levels(const settings_t *settings, memory_t *memory, const memory_t *other, uint32_t index,
    const report_t *report)
{
    band_t *const band = &memory->bands[index];
    const band_t *const theirs = &other->bands[index];
    const bool busy = (band->batches != 0u) || (memory->batch.windows != 0u) || (memory->hold_off != 0u);
    const bool louder = (report->rms_micro_g <= theirs->rms) && (theirs->rms < NEIGHBOUR_MICRO_G) && (theirs->batches >= READY_BATCHES);
    const bool borrows = !busy && louder && !may_be_idle(settings, memory, theirs);
    if (borrows) {
        ballpass_copy_bytes((uint8_t *)band, (const uint8_t *)theirs, sizeof(*band));
        band->velocity = maximum(theirs->velocity, report->velocity_um_s);
        for (uint32_t range = 0u; range < PEAKS; range++) {
            memory->peaks[range] = (uint8_t)maximum(memory->peaks[range], other->peaks[range]);
        }
    }
    return borrows;
}
#endif

/* 0 unless the band may be the standstill. */
INTERNAL uint32_t usual_treble(const settings_t *settings, const band_t *band)
{
    return listens_for_stops(settings) ? from_steps((uint32_t)band->treble % MOST_STEPS) : 0u;
}

/* Keeps the highest peaks of what may be the standstill. Gives whether one rose by an eighth of its steps. Of two
   windows at one speed, the one with twice the treble is a knock or the machine, and is left out. */
INTERNAL bool note_peaks(memory_t *memory, uint32_t index, uint32_t treble, const spectrum_t *spectrum)
{
    const band_t *const band = &memory->bands[index];
    const bool first = (band->batches == 0u) && (memory->batch.band == index);
    const uint32_t usual = from_steps((uint32_t)(first ? memory->batch.treble : band->treble) % MOST_STEPS);
    const bool louder = (treble == MOST_STEPS) || ((usual != 0u) && (from_steps(treble) >= (START_GROWTH * usual)));
    const bool afresh = (START_GROWTH * from_steps(treble)) <= usual;
    bool risen = false;
    for (uint32_t range = 0u; !louder && (range < PEAKS); range++) {
        const uint32_t before = afresh ? 0u : (uint32_t)memory->peaks[range];
        const uint32_t now = maximum(before, to_steps(spectrum->peaks_micro_g[range]));
        risen = risen || ((8u * now) > (9u * before));
        memory->peaks[range] = (uint8_t)now;
    }
    return risen;
}

/* By the levels alone. */
INTERNAL bool may_have_started(const settings_t *settings, const band_t *band, const report_t *report, const spectrum_t *spectrum)
{
    const uint32_t usual = usual_treble(settings, band);
    const bool doubled = (usual != 0u) && (spectrum->treble_micro_g >= (START_GROWTH * usual));
    return doubled && (report->rms_micro_g >= ((uint64_t)band->rms + (band->rms / 4u)));
}

/* A start adds treble and lines, and changes the spectrum's shape. An imbalance adds no treble, noise no line, and a
   machine that only grows louder keeps its shape. */
INTERNAL bool has_started(const settings_t *settings, const memory_t *memory, const band_t *band, const report_t *report,
    const spectrum_t *spectrum)
{
    const uint64_t usual = usual_treble(settings, band);
    const uint64_t treble = spectrum->treble_micro_g;
    const uint32_t rms = report->rms_micro_g;
    const bool louder = may_have_started(settings, band, report, spectrum);
    const bool brighter = ((treble * band->rms) / maximum(rms, 1u)) > ((5u * usual) / 4u);
    /* Unless the treble has outgrown the RMS, a line must. So they are turned down to the baseline's RMS. */
    const uint32_t scale = maximum(brighter ? band->rms : rms, 1u);
    const uint64_t halves = brighter ? (uint64_t)NEW_LINE_HALVES : (uint64_t)OUTGROWN_HALVES;
    bool grown = false;
    for (uint32_t range = brighter ? (uint32_t)0u : (uint32_t)SHAFT_RANGES; range < PEAKS; range++) {
        const uint64_t line = saturate(((uint64_t)spectrum->lines_micro_g[range] * band->rms) / scale);
        const uint64_t peak = from_steps(memory->peaks[range]);
        grown = grown || ((line * line) > ((halves * peak * peak) / 2u));
    }
    /* Faint lines come and go, so they need last only as long as an alarm's cause. */
    return louder && (grown || (memory->starts >= settings->persistence));
}

/* For a faint window that comes too soon after a gap to have a spectrum. */
INTERNAL bool seems_running(const memory_t *memory, uint32_t rms)
{
    return (memory->running_from != 0u) && (to_steps(rms) >= memory->running_from);
}

/* A step at a time, so that slow growth never looks like a start. Gives whether it moved. */
INTERNAL bool follow_treble(const settings_t *settings, band_t *band, const spectrum_t *spectrum)
{
    const uint32_t usual = usual_treble(settings, band);
    const bool grown = (usual != 0u) && (spectrum->treble_micro_g > ((5u * usual) / 4u));
    if (grown) {
        band->treble++;
    }
    return grown;
}
