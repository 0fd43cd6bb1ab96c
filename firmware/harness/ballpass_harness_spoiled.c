/* Shows that the self-test can fail. Its source is compiled a second time, around a detector that spoils
 * one word of the result. Only the first diagnosis is computed; the others repeat it. */
#include "ballpass_harness_parts.h"

#define RESULT_WORDS (sizeof(under_test_result) / 4u)

static struct {
    uint32_t word; /* 0 for none, 1 for the status, and then each of the result */
    uint32_t status;
    under_test_result result;
    size_t room;
} spoiling;

static under_test_status spoil(under_test_result *result)
{
    memcpy(result, &spoiling.result, sizeof *result);
    if (spoiling.word >= 2u) {
        ((uint8_t *)result)[4u * (spoiling.word - 2u)] ^= 1u;
    }
    return (under_test_status)(spoiling.status ^ (spoiling.word == 1u ? 1u : 0u));
}

/* Not static, since a self-test calls only some of them. */
under_test_status ballpass_spoiled_run(under_test_workspace *workspace, const int16_t *samples, uint32_t centi_rpm,
    under_test_result *result)
{
    if (spoiling.word == 0) {
        spoiling.status = (uint32_t)under_test_run(workspace, samples, centi_rpm, &spoiling.result);
    }
    return spoil(result);
}

#if UNDER_TEST_STREAMS
size_t ballpass_spoiled_push(under_test_workspace *workspace, const int16_t *samples, size_t count, size_t stride)
{
    if (spoiling.word == 0) {
        return under_test_push(workspace, samples, count, stride);
    }
    count = count < spoiling.room ? count : spoiling.room;
    spoiling.room -= count;
    return count;
}

under_test_status ballpass_spoiled_finish(under_test_workspace *workspace, uint32_t centi_rpm,
    under_test_result *result)
{
    if (spoiling.word == 0) {
        spoiling.status = (uint32_t)under_test_finish(workspace, centi_rpm, &spoiling.result);
    }
    return spoil(result);
}
#endif

bool ballpass_spoiled_self_test(under_test_workspace *workspace);
#define UNDER_TEST_SPOILED
#include "ballpass_model.h"

void ballpass_send_spoiled_self_tests(under_test_workspace *workspace)
{
    for (spoiling.word = 0; spoiling.word < 2u + RESULT_WORDS; spoiling.word++) {
        spoiling.room = UNDER_TEST_WINDOW;
        ballpass_frame_add_word(ballpass_spoiled_self_test(workspace) ? 1u : 0u);
    }
}
