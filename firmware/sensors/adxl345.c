/* Analog Devices ADXL345: 256 counts a g, to 16 g, at up to 3,200 Hz. Above 800 Hz it needs SPI. */
#include "ballpass_sensor.h"

enum {
    DEVID = 0x00,
    BW_RATE = 0x2C,
    POWER_CTL = 0x2D,
    INT_SOURCE = 0x30,
    DATA_FORMAT = 0x31,
    DATAX0 = 0x32,
    FIFO_CTL = 0x38,
    FIFO_STATUS = 0x39
};
enum { IDENTITY = 0xE5, RATE_100_HZ = 0x0A, STANDBY = 0x00, MEASURE = 0x08, FULL_RESOLUTION_16_G = 0x0B };
enum { FIFO_BYPASS = 0x00, FIFO_STREAM = 0x80, OVERRUN = 0x01, ENTRIES = 0x3F };
enum { POP_US = 3 }; /* with the next command's 2, the 5 that it needs to move its FIFO on */
enum { MOST_ENTRIES = 33 }; /* the FIFO's 32, and the output register */

static bool start(const ballpass_bus *bus, uint32_t rate_hz)
{
    const uint8_t rate = ballpass_rate_code(rate_hz, RATE_100_HZ, 3200);
    uint8_t identity = 0;
    return rate && bus->read(DEVID, &identity, 1) && identity == IDENTITY && bus->write(POWER_CTL, STANDBY)
        && bus->write(DATA_FORMAT, FULL_RESOLUTION_16_G) && bus->write(BW_RATE, rate)
        && bus->write(FIFO_CTL, FIFO_STREAM) && bus->write(POWER_CTL, MEASURE);
}

static bool take(const ballpass_bus *bus, int16_t axes[3])
{
    const bool sound = ballpass_read_axes(bus, DATAX0, 1, axes);
    bus->wait(POP_US);
    return sound;
}

static bool waiting(const ballpass_bus *bus, size_t *samples, bool *overrun)
{
    uint8_t status = 0, sources = 0;
    if (!bus->read(FIFO_STATUS, &status, 1) || !bus->read(INT_SOURCE, &sources, 1)) {
        return false;
    }
    *samples = status & ENTRIES;
    *overrun = sources & OVERRUN;
    return *samples <= MOST_ENTRIES;
}

/* Only reading a sample clears the overrun flag. */
static bool empty(const ballpass_bus *bus)
{
    int16_t stale[3];
    size_t samples;
    bool overrun;
    return bus->write(FIFO_CTL, FIFO_BYPASS) && bus->write(FIFO_CTL, FIFO_STREAM) && waiting(bus, &samples, &overrun)
        && (!overrun || take(bus, stale));
}

const ballpass_sensor ballpass_adxl345 = {
    .i2c_addresses = {0x53, 0x1D},
    .spi_burst_bit = 0x40,
    .start = start,
    .empty = empty,
    .waiting = waiting,
    .read = take,
    .fifo_samples = MOST_ENTRIES,
};
