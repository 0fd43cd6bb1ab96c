/* ST IIS3DWB: 0.488 mg a count, to 16 g, at 26,667 Hz and flat to 6.3 kHz. Its FIFO holds 19 ms. */
#include "ballpass_sensor.h"

enum {
    FIFO_CTRL3 = 0x09,
    FIFO_CTRL4 = 0x0A,
    WHO_AM_I = 0x0F,
    CTRL1_XL = 0x10,
    CTRL3_C = 0x12,
    CTRL4_C = 0x13,
    FIFO_STATUS1 = 0x3A,
    FIFO_DATA_OUT_TAG = 0x78
};
enum { IDENTITY = 0x7B, RATE_HZ = 26667, POWER_DOWN = 0x00, XL_EN = 5 << 5, FS_16_G = 1 << 2 };
enum { SW_RESET = 0x01, IF_INC = 0x04, BDU = 0x40, I2C_DISABLE = 0x04, RESET_US = 200 };
enum { BATCH_EVERY_SAMPLE = 10, FIFO_BYPASS = 0, FIFO_CONTINUOUS = 6 };
enum { DIFF_FIFO_HIGH = 0x03, FIFO_OVR_LATCHED = 0x08, FIFO_OVR_IA = 0x40, MOST_ENTRIES = 512 };
enum { ENTRY_BYTES = 7, TAG_SHIFT = 3, ACCELERATION_TAG = 2 };

static bool start(const ballpass_bus *bus, uint32_t rate_hz)
{
    uint8_t identity = 0;
    if (rate_hz != RATE_HZ || !bus->read(WHO_AM_I, &identity, 1) || identity != IDENTITY
        || !bus->write(CTRL1_XL, POWER_DOWN) || !bus->write(CTRL3_C, SW_RESET | IF_INC)) {
        return false;
    }
    bus->wait(RESET_US);
    /* BDU keeps the two bytes of the FIFO's level together. */
    return bus->write(CTRL3_C, BDU | IF_INC) && bus->write(CTRL4_C, I2C_DISABLE)
        && bus->write(FIFO_CTRL3, BATCH_EVERY_SAMPLE) && bus->write(CTRL1_XL, XL_EN | FS_16_G);
}

static bool waiting(const ballpass_bus *bus, size_t *samples, bool *overrun)
{
    uint8_t status[2];
    if (!bus->read(FIFO_STATUS1, status, sizeof status)) {
        return false;
    }
    *samples = (size_t)(status[0] | (status[1] & DIFF_FIFO_HIGH) << 8);
    *overrun = status[1] & (FIFO_OVR_LATCHED | FIFO_OVR_IA);
    return *samples <= MOST_ENTRIES;
}

/* Reading the status clears its latched overrun. */
static bool empty(const ballpass_bus *bus)
{
    size_t samples;
    bool overrun;
    return bus->write(FIFO_CTRL4, FIFO_BYPASS) && waiting(bus, &samples, &overrun)
        && bus->write(FIFO_CTRL4, FIFO_CONTINUOUS);
}

/* After an entry's last byte the address goes back to the tag. A transfer that has slipped or broken off shows in
 * its last tag. The tags are then squeezed out in place; the low byte comes first, as the core has it. */
static bool take(const ballpass_bus *bus, int16_t *samples, size_t count)
{
    uint8_t *const entries = (uint8_t *)samples;
    if (!bus->read(FIFO_DATA_OUT_TAG, entries, ENTRY_BYTES * count)
        || entries[ENTRY_BYTES * (count - 1u)] >> TAG_SHIFT != ACCELERATION_TAG) {
        return false;
    }
#pragma GCC unroll 8
    for (const uint8_t *axes = &entries[1]; count > 0; count--, axes += ENTRY_BYTES, samples += 3) {
        uint32_t x_and_y;
        uint16_t z;
        __builtin_memcpy(&x_and_y, axes, sizeof x_and_y);
        __builtin_memcpy(&z, &axes[4], sizeof z);
        __builtin_memcpy(samples, &x_and_y, sizeof x_and_y);
        samples[2] = (int16_t)z;
    }
    return true;
}

const ballpass_sensor ballpass_iis3dwb = {
    .start = start,
    .empty = empty,
    .waiting = waiting,
    .read_burst = take,
    .spi_10_mhz = true,
    .start_ms = 15,
    .fifo_samples = MOST_ENTRIES,
};
