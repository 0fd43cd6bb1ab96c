/* ---- the saved block: format, signature, sequence, the memory and a CRC-32, as little-endian words ---- */

#define DETECTOR_MONITOR_MEMORY_WORDS (sizeof(detector_monitor_memory) / 4u)
#define DETECTOR_MONITOR_CRC_WORD (3u + DETECTOR_MONITOR_MEMORY_WORDS)

typedef char detector_monitor_block_holds_memory[4u * (DETECTOR_MONITOR_CRC_WORD + 1u)
    == DETECTOR_MONITOR_BLOCK_BYTES ? 1 : -1];

static uint32_t detector_monitor_word(const uint8_t *block, size_t index)
{
    const uint8_t *const bytes = block + 4u * index;
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static void detector_monitor_set_word(uint8_t *block, size_t index, uint32_t word)
{
    for (unsigned byte = 0; byte < 4u; byte++) {
        block[4u * index + byte] = (uint8_t)(word >> 8u * byte);
    }
}

static uint32_t detector_monitor_crc(const uint8_t *block)
{
    uint32_t crc = 0xFFFFFFFFu;
    for (size_t index = 0; index < DETECTOR_MONITOR_CRC_WORD; index++) {
        crc ^= detector_monitor_word(block, index);
        for (int bit = 0; bit < 32; bit++) {
            crc = crc >> 1 ^ (crc & 1u ? 0xEDB88320u : 0u);
        }
    }
    return ~crc;
}

static void detector_monitor_fill_block(const detector_monitor *monitor, uint32_t sequence, uint8_t *block)
{
    const uint32_t *const words = (const uint32_t *)&monitor->memory;
    detector_monitor_set_word(block, 0, DETECTOR_MONITOR_BLOCK_FORMAT);
    detector_monitor_set_word(block, 1, DETECTOR_MONITOR_SIGNATURE);
    detector_monitor_set_word(block, 2, sequence);
    for (size_t index = 0; index < DETECTOR_MONITOR_MEMORY_WORDS; index++) {
        detector_monitor_set_word(block, 3u + index, words[index]);
    }
    detector_monitor_set_word(block, DETECTOR_MONITOR_CRC_WORD, detector_monitor_crc(block));
}

static bool detector_monitor_is_sound(const uint8_t *block)
{
    return detector_monitor_word(block, 0) == DETECTOR_MONITOR_BLOCK_FORMAT
        && detector_monitor_word(block, 1) == DETECTOR_MONITOR_SIGNATURE
        && detector_monitor_word(block, DETECTOR_MONITOR_CRC_WORD) == detector_monitor_crc(block);
}

void detector_monitor_export(const detector_monitor *monitor, uint8_t block[DETECTOR_MONITOR_BLOCK_BYTES])
{
    detector_monitor_fill_block(monitor, 0, block);
}

bool detector_monitor_import(detector_monitor *monitor, const uint8_t *block, size_t length)
{
    volatile uint32_t *const words = (volatile uint32_t *)&monitor->memory; /* or this may call memcpy */
    if (length != DETECTOR_MONITOR_BLOCK_BYTES || !detector_monitor_is_sound(block)) {
        return false;
    }
    for (size_t index = 0; index < DETECTOR_MONITOR_MEMORY_WORDS; index++) {
        words[index] = detector_monitor_word(block, 3u + index);
    }
    monitor->memory.alarms &= 15u;
    monitor->warming = 0; /* or a device that loses its RAM in each sleep would never learn */
    return true;
}

typedef struct {
    bool found, unread;
    unsigned slot;
    uint32_t sequence;
} detector_monitor_newest;

/* `block` is only working memory. */
static void detector_monitor_find_newest(const detector_monitor_storage *storage, uint8_t *block,
    detector_monitor_newest *newest)
{
    newest->found = newest->unread = false;
    newest->slot = 1;
    newest->sequence = 0;
    for (unsigned slot = 0; slot < 2u; slot++) {
        if (!storage->read(storage->context, slot, block)) {
            newest->unread = true;
        } else if (detector_monitor_is_sound(block)) {
            const uint32_t sequence = detector_monitor_word(block, 2);
            if (!newest->found || sequence - newest->sequence < 0x80000000u) {
                newest->found = true;
                newest->slot = slot;
                newest->sequence = sequence;
            }
        }
    }
}

bool detector_monitor_save(const detector_monitor *monitor, const detector_monitor_storage *storage)
{
    uint8_t block[DETECTOR_MONITOR_BLOCK_BYTES];
    detector_monitor_newest newest;
    detector_monitor_find_newest(storage, block, &newest);
    if (newest.unread) {
        return false; /* that slot may hold the newest block */
    }
    const unsigned slot = newest.slot ^ 1u;
    const uint32_t sequence = newest.sequence + 1u;
    detector_monitor_fill_block(monitor, sequence, block);
    return storage->write(storage->context, slot, block) && storage->read(storage->context, slot, block)
        && detector_monitor_is_sound(block) && detector_monitor_word(block, 2) == sequence;
}

bool detector_monitor_load(detector_monitor *monitor, const detector_monitor_storage *storage)
{
    uint8_t block[DETECTOR_MONITOR_BLOCK_BYTES];
    detector_monitor_newest newest;
    detector_monitor_find_newest(storage, block, &newest);
    return newest.found && storage->read(storage->context, newest.slot, block)
        && detector_monitor_import(monitor, block, sizeof block);
}
