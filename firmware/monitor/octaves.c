/* ---- the noise above the velocity's band, in up to three broad octaves. The highest is called the treble ----
   Each is the second difference of the signal's sums over blocks, which double in length from one to the next.
   Its level is the RMS of white noise that is as dense, up to the treble's peak. */
#include "internal.h"

#define TREBLE_BLOCKS 4096u /* give it to 2% */
#define MOST_OCTAVES 3u
#define LONGEST_BLOCK (4u * TREBLE_BLOCK)
#define OCTAVE_NOISE_GAIN 6u
#define OCTAVE_FRACTION 8u

/* Takes the sum of a block, and gives that of the last two. */
BALLPASS_INLINE int32_t add_block(octave_t *octave, int32_t sum, bool counts)
{
    const int32_t last = octave->last;
    const int32_t bend = (sum - last) - octave->rise;
    if (counts) {
        octave->squares += (int64_t)bend * bend;
    }
    octave->rise = sum - last;
    octave->last = sum;
    return sum + last;
}

/* The first two blocks of an octave give no second difference. */
static void add_sample(octaves_t *octaves, int16_t sample)
{
    octaves->sum += sample;
    octaves->samples++;
    if ((octaves->samples % TREBLE_BLOCK) == 0u) {
        int32_t sum = octaves->sum;
        for (uint32_t below = 0u; (below < MOST_OCTAVES) && ((octaves->samples % (TREBLE_BLOCK << below)) == 0u); below++) {
            sum = add_block(&octaves->each[below], sum, octaves->samples > ((2u * TREBLE_BLOCK) << below));
        }
        octaves->sum = 0;
    }
}

BALLPASS_INLINE int32_t add_treble_block(octave_t *treble, const int16_t *samples)
{
    int32_t sum = 0;
    UNROLL
    for (uint32_t index = 0u; index < TREBLE_BLOCK; index++) {
        sum += samples[index];
    }
    return add_block(treble, sum, true);
}

/* Takes whole blocks of the lowest octave, with no tests. */
BALLPASS_NOINLINE void add_longest_blocks(octave_t each[MOST_OCTAVES], const int16_t *samples, uint32_t blocks)
{
    for (uint32_t block = 0u; block < blocks; block++) {
        const int16_t *const next = &samples[block * LONGEST_BLOCK];
        (void)add_treble_block(&each[0], next);
        (void)add_block(&each[1], add_treble_block(&each[0], &next[TREBLE_BLOCK]), true);
        (void)add_treble_block(&each[0], &next[2u * TREBLE_BLOCK]);
        const int32_t sum = add_block(&each[1], add_treble_block(&each[0], &next[3u * TREBLE_BLOCK]), true);
        (void)add_block(&each[2], sum, true);
    }
}

INTERNAL void add_octaves(octaves_t *octaves, const int16_t *samples, uint32_t count)
{
    const uint32_t used = minimum(count, (TREBLE_BLOCKS * TREBLE_BLOCK) - octaves->samples);
    uint32_t done = 0u;
    while (done < used) {
        const uint32_t blocks = (used - done) / LONGEST_BLOCK;
        if ((blocks != 0u) && ((octaves->samples % LONGEST_BLOCK) == 0u) && (octaves->samples > LONGEST_BLOCK)) {
            add_longest_blocks(octaves->each, &samples[done], blocks);
            octaves->samples += blocks * LONGEST_BLOCK;
            done += blocks * LONGEST_BLOCK;
        } else {
            add_sample(octaves, samples[done]);
            done++;
        }
    }
}

/* In millionths of a g, for the octave so many below the treble. */
INTERNAL uint32_t octave_level(const octaves_t *octaves, uint32_t below, uint32_t nano_g_per_count)
{
    const uint32_t bends = maximum((octaves->samples / TREBLE_BLOCK) >> below, 3u) - 2u;
    const uint32_t divisor = (OCTAVE_NOISE_GAIN * bends) << below;
    const uint64_t power = ((uint64_t)octaves->each[below].squares * OCTAVE_FRACTION * OCTAVE_FRACTION) / divisor;
    return saturate(((uint64_t)square_root(power) * nano_g_per_count) / ((uint64_t)NANO_PER_MICRO * OCTAVE_FRACTION * TREBLE_BLOCK));
}
