/* ---- the saved block, in little-endian words ---- */
#include "internal.h"

#define FORMAT_WORD 0u
#define SIGNATURE_WORD 1u
#define SEQUENCE_WORD 2u
#define LINES_SIGNATURE_WORD 3u
#define FIRST_MACHINE_WORD 4u
#define MACHINE_WORDS 28u
#define FIRST_MEMORY_WORD (FIRST_MACHINE_WORD + MACHINE_WORDS)
#define MEMORY_WORDS (sizeof(memory_t) / 4u)
#define CRC_WORD (FIRST_MEMORY_WORD + (AXES * MEMORY_WORDS))
#define OLDER_FIRST_WORD 3u
#define OLDER_CRC_WORD (OLDER_FIRST_WORD + OLDER_MEMORY_WORDS)

#define BLOCK_FORMAT 0x036D7062u /* "bpm", then the version */
#define ALL_ALARMS 0xFu
#define SLOTS 2u

typedef struct {
    bool found;
    bool unreadable; /* either slot */
    unsigned slot;
    uint32_t sequence;
} newest_t;

static uint32_t get_word(const uint8_t *block, size_t index)
{
    const uint8_t *const bytes = &block[4u * index];
    return (uint32_t)bytes[0] | ((uint32_t)bytes[1] << 8u) | ((uint32_t)bytes[2] << 16u) | ((uint32_t)bytes[3] << 24u);
}

static void set_word(uint8_t *block, size_t index, uint32_t word)
{
    for (size_t byte = 0u; byte < 4u; byte++) {
        block[(4u * index) + byte] = (uint8_t)(word >> (8u * byte));
    }
}

static uint32_t crc_of(const uint8_t *block, size_t words)
{
    /* zlib's CRC-32, four bits at a time. */
    static const uint32_t remainders[16] = {
        0x00000000u, 0x1DB71064u, 0x3B6E20C8u, 0x26D930ACu, 0x76DC4190u, 0x6B6B51F4u, 0x4DB26158u, 0x5005713Cu,
        0xEDB88320u, 0xF00F9344u, 0xD6D6A3E8u, 0xCB61B38Cu, 0x9B64C2B0u, 0x86D3D2D4u, 0xA00AE278u, 0xBDBDF21Cu,
    };
    uint32_t crc = UINT32_MAX;
    for (size_t index = 0u; index < words; index++) {
        crc ^= get_word(block, index);
        UNROLL
        for (uint32_t nibble = 0u; nibble < 8u; nibble++) {
            crc = (crc >> 4u) ^ remainders[crc & 15u];
        }
    }
    return ~crc;
}

static void write_words(uint8_t *block, size_t first, const void *object, size_t count)
{
    const uint32_t *const words = (const uint32_t *)object;
    for (size_t index = 0u; index < count; index++) {
        set_word(block, first + index, words[index]);
    }
}

static void read_words(const uint8_t *block, size_t first, void *object, size_t count)
{
    volatile uint32_t *const words = (volatile uint32_t *)object; /* or this may call memcpy */
    for (size_t index = 0u; index < count; index++) {
        words[index] = get_word(block, first + index);
    }
}

static void fill_block(const monitor_t *monitor, uint32_t sequence, uint8_t *block)
{
    set_word(block, FORMAT_WORD, BLOCK_FORMAT);
    set_word(block, SIGNATURE_WORD, SIGNATURE);
    set_word(block, SEQUENCE_WORD, sequence);
    set_word(block, LINES_SIGNATURE_WORD, LINES_SIGNATURE);
    clear(&block[4u * FIRST_MACHINE_WORD], 4u * MACHINE_WORDS);
#if TAKES_MACHINE
    if (monitor->machine_is_set) {
        write_words(block, FIRST_MACHINE_WORD, &monitor->machine, MACHINE_WORDS);
    }
#endif
    for (uint32_t axis = 0u; axis < AXES; axis++) {
        write_words(block, FIRST_MEMORY_WORD + (axis * MEMORY_WORDS), &monitor->axes[axis].memory, MEMORY_WORDS);
    }
    set_word(block, CRC_WORD, crc_of(block, CRC_WORD));
}

/* Whether the block is of version 1, which may also lie at the start of a whole slot. Its signature rules out three axes. */
static bool is_older(const uint8_t *block)
{
    return get_word(block, FORMAT_WORD) == OLDER_FORMAT;
}

static bool is_valid(const uint8_t *block)
{
    const size_t older = OLDER_CRC_WORD;
    const size_t current = CRC_WORD;
    const size_t crc_word = is_older(block) ? older : current;
    return (is_older(block) || (get_word(block, FORMAT_WORD) == BLOCK_FORMAT))
        && is_signature(get_word(block, SIGNATURE_WORD)) && (get_word(block, crc_word) == crc_of(block, crc_word));
}

void monitor_export(const monitor_t *monitor, uint8_t block[BLOCK_BYTES])
{
    fill_block(monitor, 0u, block);
}

static void read_older(const uint8_t *block, memory_t *memory)
{
    clear_memory(memory);
    read_words(block, OLDER_FIRST_WORD, memory, OLDER_MEMORY_WORDS);
    memory->severity = (uint8_t)(memory->alarms & WATCH); /* the bearing alarm is the lowest bit */
    for (uint32_t index = 0u; index < BANDS; index++) {
        band_t *const band = &memory->bands[index];
        if ((band->batches != 0u) && (band->slowest <= SLOW_CENTI_RPM)) {
            band->velocity = NONE; /* it was measured from 10 Hz */
        }
    }
}

bool monitor_import(monitor_t *monitor, const uint8_t *block, size_t length)
{
    const bool whole = (length == BLOCK_BYTES) || ((length == (4u * (OLDER_CRC_WORD + 1u))) && is_older(block));
    const bool valid = whole && is_valid(block);
    for (uint32_t index = 0u; valid && (index < AXES); index++) {
        axis_t *const axis = &monitor->axes[index];
        if (is_older(block)) {
            read_older(block, &axis->memory);
        } else {
            read_words(block, FIRST_MEMORY_WORD + (index * MEMORY_WORDS), &axis->memory, MEMORY_WORDS);
        }
        if (get_word(block, LINES_SIGNATURE_WORD) != LINES_SIGNATURE) {
            clear(&axis->memory.lines, sizeof(axis->memory.lines));
        }
        axis->memory.alarms &= ALL_ALARMS;
        axis->memory.severity = (uint8_t)minimum(axis->memory.severity, DANGER);
        axis->warm_up = 0u; /* or a device that loses its RAM in each sleep would never learn */
        axis->progressed = false;
        axis->powering = (axis->early != 0u) ? monitor->settings.settle_windows : 0u;
    }
#if TAKES_MACHINE
    if (valid) {
        machine_t saved;
        read_words(block, FIRST_MACHINE_WORD, &saved, MACHINE_WORDS);
        adopt(monitor, is_older(block) ? NULL : &saved);
    }
#endif
    return valid;
}

/* `block` is only working memory. */
static void find_newest(const storage_t *storage, uint8_t *block, newest_t *newest)
{
    newest->found = false;
    newest->unreadable = false;
    newest->slot = SLOTS - 1u;
    newest->sequence = 0u;
    for (unsigned slot = 0u; slot < SLOTS; slot++) {
        const bool readable = storage->read(storage->context, slot, block);
        newest->unreadable = newest->unreadable || !readable;
        if (readable && is_valid(block)) {
            const uint32_t sequence = get_word(block, SEQUENCE_WORD);
            if (!newest->found || ((sequence - newest->sequence) <= (uint32_t)INT32_MAX)) { /* it may wrap */
                newest->found = true;
                newest->slot = slot;
                newest->sequence = sequence;
            }
        }
    }
}

bool monitor_save(const monitor_t *monitor, const storage_t *storage)
{
    uint8_t block[BLOCK_BYTES];
    newest_t newest;
    find_newest(storage, block, &newest);
    const unsigned slot = newest.slot ^ 1u;
    const uint32_t sequence = newest.sequence + 1u;
    bool saved = false;
    if (!newest.unreadable) { /* or that slot may hold the newest block */
        fill_block(monitor, sequence, block);
        if (storage->write(storage->context, slot, block)) {
            saved = storage->read(storage->context, slot, block) && is_valid(block)
                && (get_word(block, SEQUENCE_WORD) == sequence);
        }
    }
    return saved;
}

bool monitor_load(monitor_t *monitor, const storage_t *storage)
{
    uint8_t block[BLOCK_BYTES];
    newest_t newest;
    find_newest(storage, block, &newest);
    bool loaded = false;
    if (newest.found) {
        if (storage->read(storage->context, newest.slot, block)) {
            loaded = monitor_import(monitor, block, sizeof(block));
        }
    }
    return loaded;
}
