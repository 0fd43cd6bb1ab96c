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
#define SURE_GROWTH 5u  /* at which it need not outgrow the RMS, since the sensor's noise may have hidden some */
#define LEAK_PARTS 48u  /* a hiss may add its treble over this to the bass */
#define MOST_STEPS 255u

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

/* Whether the sensor and the floor could make this noise by themselves. */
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
    return !(too_loud || spectrum->humped || spectrum->resonant) || (report->rms_micro_g < minimum(loudest / AMBIENT_PARTS, NEIGHBOUR_MICRO_G));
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

/* 0 unless the band may be the standstill. */
static uint32_t usual_treble(const settings_t *settings, const band_t *band)
{
    return listens_for_stops(settings) ? from_steps((uint32_t)band->treble % MOST_STEPS) : 0u;
}

/* A start adds bass, and more treble. An imbalance adds no treble, a hiss no bass, and a machine that only grows
   louder keeps its shape. */
INTERNAL bool has_started(const settings_t *settings, const band_t *band, const report_t *report, const spectrum_t *spectrum)
{
    const uint64_t usual = usual_treble(settings, band);
    const uint64_t treble = spectrum->treble_micro_g;
    const bool brighter = ((treble * band->rms) / maximum(report->rms_micro_g, 1u)) > ((9u * usual) / 8u);
    const uint64_t bass = spectrum->bass_micro_g;
    const uint64_t most_bass = (17u * (uint64_t)from_steps(band->bass)) / 16u;
    const uint64_t leak = treble / LEAK_PARTS;
    const bool deeper = (bass * bass) > ((most_bass * most_bass) + (leak * leak));
    const bool louder = (treble >= (START_GROWTH * usual)) && (report->rms_micro_g >= ((uint64_t)band->rms + (band->rms / 4u)));
    return (usual != 0u) && louder && deeper && (brighter || (treble >= (SURE_GROWTH * usual)));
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
