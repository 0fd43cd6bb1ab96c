/* Every request may safely arrive twice, so the host recovers from any damage by asking again. */
#include "ballpass_harness.h"

#include <string.h>

#include "ballpass_core.h"
#include "ballpass_frame.h"
#include "ballpass_model.h"

#define PROTOCOL_VERSION 1u
#define LOAD_HEADER_BYTES 12u
#define LOAD_SAMPLES ((BALLPASS_FRAME_BYTES - LOAD_HEADER_BYTES - 4u) / 2u)
#define MOST_REPEATS 32u

enum { HELLO = 1, LOAD, RUN, SELF_TEST, STEPS, RESET, REPLY = 0x80, REJECTED = 0xFE, FAULT = 0xFF };
enum { FROM_FILE = 1, MISALIGNED = 2 };

/* A model that streams is tested through start, push and finish; and through run too if there is room. */
#if !UNDER_TEST_STREAMS || defined(BALLPASS_HOLD_WINDOW)
#define HOLDS_WINDOW 1
static union {
    int16_t samples[UNDER_TEST_WINDOW + 1];
    uint32_t alignment;
} held;
#else
#define HOLDS_WINDOW 0
#endif
#define WAYS (UNDER_TEST_STREAMS + HOLDS_WINDOW)

typedef struct {
    uint32_t cycles;
    uint32_t stack_bytes;
} cost;

static ballpass_receiver receiver;
static under_test_workspace workspace;

static struct {
    uint32_t loaded;
    uint32_t crc;
    bool diagnosed;
    uint32_t centi_rpm;
    uint32_t statuses[WAYS];
    under_test_result results[WAYS];
} window;

static struct {
    uintptr_t stack_top;
    uint32_t started;
    cost total;
#ifdef UNDER_TEST_PROFILED
    cost steps[UNDER_TEST_STEPS];
#endif
} meter;

static void charge(cost *account, uint32_t cycles, uint32_t stack_bytes)
{
    account->cycles += cycles;
    if (stack_bytes > account->stack_bytes) {
        account->stack_bytes = stack_bytes;
    }
}

#define METERED(statement)                                              \
    do {                                                                \
        meter.stack_top = core_paint_stack();                           \
        meter.started = core_cycles();                                  \
        statement;                                                      \
        const uint32_t cycles = core_cycles() - meter.started;          \
        charge(&meter.total, cycles, core_stack_used(meter.stack_top)); \
    } while (0)

#ifdef UNDER_TEST_PROFILED
void under_test_step_done(uint32_t step)
{
    const uint32_t cycles = core_cycles() - meter.started;
    const uint32_t stack_bytes = core_stack_used(meter.stack_top);
    charge(&meter.steps[step], cycles, stack_bytes);
    charge(&meter.total, cycles, stack_bytes);
    (void)core_paint_stack();
    meter.started = core_cycles();
}
#endif

#ifdef UNDER_TEST_TRACED
static uintptr_t trace_file;
static int32_t trace_records[3 * 128];
static size_t trace_length;

static void flush_trace(void)
{
    (void)core_transfer(CORE_WRITE, trace_file, trace_records, trace_length * sizeof trace_records[0]);
    trace_length = 0;
}

void under_test_trace(uint32_t stage, uint32_t index, int32_t value)
{
    if (trace_file == 0) {
        return;
    }
    trace_records[trace_length++] = (int32_t)stage;
    trace_records[trace_length++] = (int32_t)index;
    trace_records[trace_length++] = value;
    if (trace_length == sizeof trace_records / sizeof trace_records[0]) {
        flush_trace();
    }
}
#endif

/* Stale contents would hide a read of unset workspace, or a field of the result that is never written. */
static void prepare_call(under_test_result *result)
{
    memset(&workspace, 0x5B, sizeof workspace);
    memset(result, 0x5B, sizeof *result);
    memset(&meter, 0, sizeof meter);
    core_start_cycle_counter();
}

/* Takes those of the samples that continue the window. Offset 0 begins a new one. */
static void load(uint32_t offset, const int16_t *samples, uint32_t count)
{
    if (offset == 0) {
        memset(&window, 0, sizeof window);
#if UNDER_TEST_STREAMS
        prepare_call(&window.results[0]);
        METERED(under_test_start(&workspace));
#endif
    }
    if (offset > window.loaded || count > UNDER_TEST_WINDOW - offset || offset + count <= window.loaded) {
        return;
    }
    const uint32_t repeated = window.loaded - offset;
    samples += repeated;
    count -= repeated;
#if HOLDS_WINDOW
    memcpy(&held.samples[window.loaded], samples, count * sizeof *samples);
#endif
#if UNDER_TEST_STREAMS
    METERED(under_test_push(&workspace, samples, count, 1));
#endif
    window.crc = ballpass_crc32(window.crc, samples, count * sizeof *samples);
    window.loaded += count;
}

static void load_from_file(void)
{
#ifdef BALLPASS_SEMIHOSTING
    const uintptr_t file = CORE_OPEN_FILE("window.bin", CORE_TO_READ);
    int16_t *const block = receiver.payload.samples;
    for (uint32_t offset = 0; offset < UNDER_TEST_WINDOW; offset += LOAD_SAMPLES) {
        const uint32_t left = UNDER_TEST_WINDOW - offset;
        const uint32_t count = left < LOAD_SAMPLES ? left : LOAD_SAMPLES;
        if (!core_transfer(CORE_READ, file, block, count * sizeof *block)) {
            break;
        }
        load(offset, block, count);
    }
    core_close_file(file);
#endif
}

static void diagnose(uint32_t centi_rpm, bool misaligned)
{
#if UNDER_TEST_STREAMS
    METERED(window.statuses[0] = (uint32_t)under_test_finish(&workspace, centi_rpm, &window.results[0]));
#endif
#if HOLDS_WINDOW
    int16_t *const samples = &held.samples[misaligned ? 1 : 0];
    under_test_result *const result = &window.results[WAYS - 1];
    memmove(samples, held.samples, UNDER_TEST_WINDOW * sizeof *samples);
    prepare_call(result);
    METERED(window.statuses[WAYS - 1] = (uint32_t)under_test_run(&workspace, samples, centi_rpm, result));
#else
    (void)misaligned;
#endif
    window.diagnosed = true;
    window.centi_rpm = centi_rpm;
}

static bool run(uint32_t centi_rpm, uint32_t crc, uint32_t options)
{
#ifdef UNDER_TEST_TRACED
    trace_file = CORE_OPEN_FILE("trace.bin", CORE_TO_WRITE);
#endif
    if (options & FROM_FILE) {
        load_from_file();
    }
    const bool intact = window.loaded == UNDER_TEST_WINDOW && window.crc == crc;
    if (intact && !window.diagnosed) {
        diagnose(centi_rpm, (options & MISALIGNED) != 0);
    }
#ifdef UNDER_TEST_TRACED
    flush_trace();
    core_close_file(trace_file);
    trace_file = 0;
#endif
    return intact && window.centi_rpm == centi_rpm;
}

static void begin_reply(uint32_t header, uint32_t kind)
{
    ballpass_frame_begin();
    ballpass_frame_add_word((header & ~0xFFu) | kind);
}

static void send_identity(void)
{
    ballpass_frame_add_word(PROTOCOL_VERSION);
    ballpass_frame_add_word(under_test_id());
    ballpass_frame_add_word(LOAD_SAMPLES);
}

static void send_results(void)
{
    ballpass_frame_add_word(under_test_id());
    ballpass_frame_add(&meter.total, sizeof meter.total);
    ballpass_frame_add_word(WAYS);
    for (size_t way = 0; way < WAYS; way++) {
        ballpass_frame_add_word(window.statuses[way]);
        under_test_send_result(&window.results[way]);
    }
}

static void answer(size_t length)
{
    const uint32_t *const words = receiver.payload.words;
    const uint32_t header = words[0];
    const uint32_t kind = header & 0xFFu;

    if (kind & REPLY) {
        return; /* our own frame, on a line that echoes */
    }
    if (kind == HELLO) {
        begin_reply(header, REPLY | kind);
        send_identity();
    } else if (kind == LOAD && length > LOAD_HEADER_BYTES + 1u && words[2] <= MOST_REPEATS) {
        const uint32_t count = (uint32_t)(length - LOAD_HEADER_BYTES) / 2u;
        for (uint32_t repeat = 0; repeat < words[2]; repeat++) {
            load(words[1] + repeat * count, &receiver.payload.samples[LOAD_HEADER_BYTES / 2u], count);
        }
        begin_reply(header, REPLY | kind);
        ballpass_frame_add_word(window.loaded);
    } else if (kind == RUN && length == 16u && run(words[1], words[2], words[3])) {
        begin_reply(header, REPLY | kind);
        send_results();
    } else if (kind == SELF_TEST) {
        const bool passed = ballpass_harness_self_test();
        begin_reply(header, REPLY | kind);
        ballpass_frame_add_word(passed ? 1u : 0u);
    } else if (kind == STEPS) {
        begin_reply(header, REPLY | kind);
#ifdef UNDER_TEST_PROFILED
        ballpass_frame_add(meter.steps, sizeof meter.steps);
#endif
    } else if (kind == RESET) {
        core_reset();
        return;
    } else {
        begin_reply(header, REJECTED);
    }
    ballpass_frame_end();
}

/* The length of the next request among the waiting bytes, or 0 when they run out. */
static size_t next_request(void)
{
    for (int byte = ballpass_read_byte(); byte >= 0; byte = ballpass_read_byte()) {
        const size_t length = ballpass_frame_receive(&receiver, (uint8_t)byte);
        if (length >= sizeof receiver.payload.words[0]) {
            return length;
        }
    }
    return 0;
}

void ballpass_harness_poll(void)
{
    for (size_t length = next_request(); length != 0; length = next_request()) {
        answer(length);
    }
}

bool ballpass_harness_self_test(void)
{
    memset(&window, 0, sizeof window); /* the test takes the workspace from any window in progress */
    return under_test_self_test(&workspace);
}

void ballpass_harness_fault(uint32_t pc, uint32_t lr)
{
    memset(&receiver, 0, sizeof receiver);
    for (;;) {
        begin_reply(0, FAULT);
        ballpass_frame_add_word(pc);
        ballpass_frame_add_word(lr);
        ballpass_frame_add_word(core_fault_status());
        ballpass_frame_end();
        while (next_request() == 0 || (receiver.payload.bytes[0] & REPLY)) {
        }
        if (receiver.payload.bytes[0] == RESET) {
            core_reset();
        }
    }
}
