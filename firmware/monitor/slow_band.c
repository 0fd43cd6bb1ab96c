/* ---- the velocity of a slow machine, below the usual band: decimate again, difference, and transform ---- */
#include "internal.h"

#define SLOW_ORDER 3u
#define SLOW_STAGES 7u
#define SLOW_FIRST_BIN 3u
#define SLOW_FRACTION_BITS 2u
#define SINE_BITS 15u
#define SLOW_GAIN_BITS 16u

/* The fourth comb is the difference that turns a drift into a constant. */
static void end_slow_group(slow_band_t *slow, uint64_t integral)
{
    uint64_t value = integral;
    for (uint32_t stage = SLOW_ORDER; stage < SLOW_STAGES; stage++) {
        const uint64_t delayed = slow->stages[stage];
        slow->stages[stage] = value;
        value -= delayed;
    }
    value <<= SLOW_FRACTION_BITS;
    slow->frame[slow->oldest] = (int32_t)((int64_t)value >> SLOW_CIC_BITS);
    slow->oldest = ((slow->oldest + 1u) == SLOW_FRAME) ? 0u : (slow->oldest + 1u);
    slow->outputs = minimum(slow->outputs + 1u, SLOW_FRAME + SLOW_ORDER);
    slow->phase = 0u;
}

/* The integrators wrap around harmlessly. */
INTERNAL void add_slow(slow_band_t *slow, const int32_t *decimated, uint32_t count)
{
    uint32_t done = 0u;
    while (done < count) {
        const uint32_t run = minimum(count - done, SLOW_DECIMATION - slow->phase);
        uint64_t first = slow->stages[0];
        uint64_t second = slow->stages[1];
        uint64_t third = slow->stages[2];
        for (uint32_t index = done; index < (done + run); index++) {
            const int64_t input = decimated[index];
            first += (uint64_t)input;
            second += first;
            third += second;
        }
        slow->stages[0] = first;
        slow->stages[1] = second;
        slow->stages[2] = third;
        slow->phase += run;
        done += run;
        if (slow->phase == SLOW_DECIMATION) {
            end_slow_group(slow, third);
        }
    }
}

/* One part of a bin, by the table of sines or that of cosines, from the folded frame. */
BALLPASS_NOINLINE int64_t slow_bin(const int32_t *frame, uint32_t bin, const int16_t *wave)
{
    int64_t sum = 0;
    uint32_t phase = 0u;
    UNROLL_FOUR
    for (uint32_t index = 0u; index < (SLOW_FRAME / 2u); index++) {
        sum += (int64_t)frame[index] * wave[phase];
        phase += bin;
        phase -= (phase >= SLOW_FRAME) ? SLOW_FRAME : 0u;
    }
    return sum >> SINE_BITS;
}

/* Half a period on, an even bin's wave is the same and an odd one's has the other sign. That halves the work. */
static void fold_frame(const slow_band_t *slow, int32_t folded[2][SLOW_FRAME / 2u])
{
    for (uint32_t index = 0u; index < (SLOW_FRAME / 2u); index++) {
        const int32_t earlier = slow->frame[(slow->oldest + index) % SLOW_FRAME];
        const int32_t later = slow->frame[(slow->oldest + index + (SLOW_FRAME / 2u)) % SLOW_FRAME];
        folded[0][index] = earlier + later;
        folded[1][index] = earlier - later;
    }
}

/* Gives false until a frame is full. A Hann window takes half of each neighbour from a bin. */
INTERNAL bool slow_powers(slow_band_t *slow)
{
    const bool full = slow->outputs == (SLOW_FRAME + SLOW_ORDER);
    int32_t folded[2][SLOW_FRAME / 2u];
    fold_frame(slow, folded);
    clear(slow->powers, sizeof(slow->powers));
    for (uint32_t part = 0u; full && (part < 2u); part++) {
        const int16_t *const wave = &slow_sines[part * (SLOW_FRAME / 4u)];
        int64_t below = slow_bin(folded[(SLOW_FIRST_BIN - 1u) % 2u], SLOW_FIRST_BIN - 1u, wave);
        int64_t middle = slow_bin(folded[SLOW_FIRST_BIN % 2u], SLOW_FIRST_BIN, wave);
        for (uint32_t bin = SLOW_FIRST_BIN; bin < SLOW_BINS; bin++) {
            const int64_t above = slow_bin(folded[(bin + 1u) % 2u], bin + 1u, wave);
            const int64_t scaled = ((middle - ((below + above) >> 1)) * slow_gains[bin]) >> SLOW_GAIN_BITS;
            const int64_t power = scaled * scaled;
            slow->powers[bin] += (uint64_t)power;
            below = middle;
            middle = above;
        }
    }
    return full;
}
