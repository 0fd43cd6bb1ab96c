/* ---- the baseline of the detector's lines ---- */
#include "internal.h"

#define NEAR_LINES_PARTS 25u /* lines change less with speed than levels do */
#define ROUND_BATCHES 3u     /* a line must show in every batch of a round, so a brief disturbance is not learned */
#define FINAL_ROUNDS 6u

/* A machine whose speed was never found has a bit of its own. */
static uint32_t band_bit(uint32_t centi_rpm)
{
    return (uint32_t)1u << band_of(centi_rpm);
}

INTERNAL bool lines_hold(const line_baseline_t *lines, uint32_t centi_rpm)
{
    const uint32_t slack = centi_rpm / NEAR_LINES_PARTS;
    return (lines->bands & (band_bit(centi_rpm - slack) | band_bit(centi_rpm) | band_bit(centi_rpm + slack))) != 0u;
}

INTERNAL bool lines_are_final(const line_baseline_t *lines)
{
    return (lines->rounds >= FINAL_ROUNDS) && lines_hold(lines, lines->centi_rpm);
}

static void fold(lines_t *into, const lines_t *other, uint32_t (*choose)(uint32_t one, uint32_t other))
{
    into->impact = choose(into->impact, other->impact);
    for (size_t index = 0u; index < sizeof(other->depths); index++) {
        into->depths[index] = (uint8_t)choose(into->depths[index], other->depths[index]);
    }
}

/* As in training, each depth follows the largest value seen, but rises only slowly. */
static void add_window(lines_t *batch, const report_t *report)
{
    const uint8_t *const depths = (const uint8_t *)report->result.depths;
    batch->impact = maximum(batch->impact, (report->impact_micro_g == NONE) ? 0u : report->impact_micro_g);
    for (uint32_t index = 0u; index < DEPTHS; index++) {
        const uint32_t known = batch->depths[index];
        const uint32_t followed = minimum(maximum(depths[index], known), known + LARGEST_RISE);
        batch->depths[index] = (known == 0u) ? depths[index] : (uint8_t)followed;
    }
}

/* At a known speed the first round's impacts are kept, so that slow growth is not absorbed. */
static void end_round(line_baseline_t *lines, uint32_t weight)
{
    const uint32_t impact = lines->learned.impact;
    fold(&lines->learned, &lines->recurring, maximum);
    if ((impact != 0u) && lines_hold(lines, lines->round_centi_rpm)) {
        lines->learned.impact = impact;
    }
    lines->bands |= band_bit(lines->round_centi_rpm);
    lines->rounds = (uint16_t)minimum(lines->rounds + weight, FINAL_ROUNDS);
    lines->windows = 0u;
}

/* Gives whether the round has ended. */
static bool add_to_round(line_baseline_t *lines, const report_t *report, uint32_t weight)
{
    if ((lines->windows % BATCH_WINDOWS) == 0u) {
        clear(&lines->batch, sizeof(lines->batch));
    }
    add_window(&lines->batch, report);
    lines->windows++;
    if (lines->windows == BATCH_WINDOWS) {
        ballpass_copy_bytes((uint8_t *)&lines->recurring, (const uint8_t *)&lines->batch, sizeof(lines->batch));
    }
    if ((lines->windows % BATCH_WINDOWS) == 0u) {
        fold(&lines->recurring, &lines->batch, minimum);
    }
    const bool ended = lines->windows >= (ROUND_BATCHES * BATCH_WINDOWS);
    if (ended) {
        end_round(lines, weight);
    }
    return ended;
}

/* Takes a window with no fault. Gives whether the baseline has changed. */
INTERNAL bool learn_lines(memory_t *memory, const report_t *report, uint32_t weight)
{
    line_baseline_t *const lines = &memory->lines;
    const bool elsewhere = distance(lines->centi_rpm, lines->round_centi_rpm) > (lines->centi_rpm / NEAR_LINES_PARTS);
    bool changed = false;
    if (!waits_for_speed(&memory->waits[ROUND_WAIT], elsewhere && (lines->windows != 0u))) {
        if (elsewhere) {
            lines->windows = 0u;
            lines->round_centi_rpm = lines->centi_rpm;
        }
        changed = add_to_round(lines, report, weight);
    }
    return changed;
}
