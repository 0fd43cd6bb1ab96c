/* ---- the saved block, in little-endian words ---- */
#include "internal.h"

#define FORMAT_WORD 0u
#define SIGNATURE_WORD 1u
#define SEQUENCE_WORD 2u
#define FIRST_MEMORY_WORD 3u
#define MEMORY_WORDS (sizeof(memory_t) / 4u)
#define CRC_WORD (FIRST_MEMORY_WORD + MEMORY_WORDS)

#define BLOCK_FORMAT 0x016D7062u   /* "bpm", then the version */
#define CRC_POLYNOMIAL 0xEDB88320u /* zlib's CRC-32 */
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

static uint32_t crc_of(const uint8_t *block)
{
    uint32_t crc = UINT32_MAX;
    for (size_t index = 0u; index < CRC_WORD; index++) {
        crc ^= get_word(block, index);
        for (uint32_t bit = 0u; bit < 32u; bit++) {
            crc = (crc >> 1u) ^ (((crc & 1u) != 0u) ? CRC_POLYNOMIAL : 0u);
        }
    }
    return ~crc;
}

static void fill_block(const monitor_t *monitor, uint32_t sequence, uint8_t *block)
{
    const void *const memory = &monitor->memory;
    const uint32_t *const words = (const uint32_t *)memory;
    set_word(block, FORMAT_WORD, BLOCK_FORMAT);
    set_word(block, SIGNATURE_WORD, SIGNATURE);
    set_word(block, SEQUENCE_WORD, sequence);
    for (size_t index = 0u; index < MEMORY_WORDS; index++) {
        set_word(block, FIRST_MEMORY_WORD + index, words[index]);
    }
    set_word(block, CRC_WORD, crc_of(block));
}

static bool is_valid(const uint8_t *block)
{
    return (get_word(block, FORMAT_WORD) == BLOCK_FORMAT) && is_signature(get_word(block, SIGNATURE_WORD))
        && (get_word(block, CRC_WORD) == crc_of(block));
}

void monitor_export(const monitor_t *monitor, uint8_t block[BLOCK_BYTES])
{
    fill_block(monitor, 0u, block);
}

bool monitor_import(monitor_t *monitor, const uint8_t *block, size_t length)
{
    void *const memory = &monitor->memory;
    volatile uint32_t *const words = (volatile uint32_t *)memory; /* or this may call memcpy */
    const bool valid = (length == BLOCK_BYTES) && is_valid(block);
    if (valid) {
        for (size_t index = 0u; index < MEMORY_WORDS; index++) {
            words[index] = get_word(block, FIRST_MEMORY_WORD + index);
        }
        monitor->memory.alarms &= ALL_ALARMS;
        monitor->warm_up = 0u; /* or a device that loses its RAM in each sleep would never learn */
    }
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
