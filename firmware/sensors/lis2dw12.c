/* ST LIS2DW12: 1.952 mg a count, to 16 g, at up to 1,600 Hz. */
#include "ballpass_sensor.h"

enum {
    WHO_AM_I = 0x0F,
    CTRL1 = 0x20,
    CTRL2 = 0x21,
    CTRL6 = 0x25,
    OUT_X_L = 0x28,
    FIFO_CTRL = 0x2E,
    FIFO_SAMPLES = 0x2F
};
enum { IDENTITY = 0x44, RATE_100_HZ = 5, HIGH_PERFORMANCE = 0x04, INCREMENT_ADDRESS = 0x04 };
enum { WIDEST_BAND_16_G_LOW_NOISE = 0x34 };
enum { FIFO_BYPASS = 0x00, FIFO_CONTINUOUS = 0xC0, OVERRUN = 0x40, ENTRIES = 0x3F, MOST_ENTRIES = 32 };
enum { LEFT_ALIGNED_14_BITS = 4 };

static bool start(const ballpass_bus *bus, uint32_t rate_hz)
{
    const uint8_t rate = ballpass_rate_code(rate_hz, RATE_100_HZ, 1600);
    uint8_t identity = 0;
    return rate && bus->read(WHO_AM_I, &identity, 1) && identity == IDENTITY
        && bus->write(CTRL6, WIDEST_BAND_16_G_LOW_NOISE) && bus->write(CTRL2, INCREMENT_ADDRESS)
        && bus->write(FIFO_CTRL, FIFO_CONTINUOUS) && bus->write(CTRL1, (uint8_t)(rate << 4 | HIGH_PERFORMANCE));
}

static bool take(const ballpass_bus *bus, int16_t axes[3])
{
    return ballpass_read_axes(bus, OUT_X_L, LEFT_ALIGNED_14_BITS, axes);
}

static bool waiting(const ballpass_bus *bus, size_t *samples, bool *overrun)
{
    uint8_t status = 0;
    if (!bus->read(FIFO_SAMPLES, &status, 1)) {
        return false;
    }
    *samples = status & ENTRIES;
    *overrun = status & OVERRUN;
    return *samples <= MOST_ENTRIES;
}

static bool empty(const ballpass_bus *bus)
{
    return bus->write(FIFO_CTRL, FIFO_BYPASS) && bus->write(FIFO_CTRL, FIFO_CONTINUOUS);
}

const ballpass_sensor ballpass_lis2dw12 = {
    .i2c_addresses = {0x19, 0x18},
    .start = start,
    .empty = empty,
    .waiting = waiting,
    .read = take,
    .fifo_samples = MOST_ENTRIES,
};
