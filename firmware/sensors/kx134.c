/* Kionix KX134-1211: 512 counts a g, to 64 g, at up to 25,600 Hz, where its buffer holds only 3.3 ms. */
#include "ballpass_sensor.h"

enum {
    WHO_AM_I = 0x13,
    CNTL1 = 0x1B,
    CNTL2 = 0x1C,
    ODCNTL = 0x21,
    BUF_CNTL1 = 0x5E,
    BUF_CNTL2 = 0x5F,
    BUF_STATUS_1 = 0x60,
    BUF_CLEAR = 0x62,
    BUF_READ = 0x63
};
enum { IDENTITY = 0x46, STANDBY = 0x00, PC1 = 0x80, RES = 0x40, GSEL_64_G = 3 << 3, SRST = 0x80, RESET_US = 2000 };
enum { OSA_100_HZ = 7, LPRO_HALF_THE_RATE = 0x40 };
enum { BUFE = 0x80, BRES = 0x40, BM_FIFO = 0, LEAST_THRESHOLD = 2, SMP_LEV_HIGH = 0x03 };
enum { ENTRY_BYTES = 6, MOST_ENTRIES = 86, NEARLY_FULL = 84 };

/* Its settings can be changed only in standby, where the reset leaves it. */
static bool start(const ballpass_bus *bus, uint32_t rate_hz)
{
    const uint8_t rate = ballpass_rate_code(rate_hz, OSA_100_HZ, 25600);
    uint8_t identity = 0;
    if (!rate || !bus->read(WHO_AM_I, &identity, 1) || identity != IDENTITY || !bus->write(CNTL1, STANDBY)
        || !bus->write(CNTL2, SRST)) {
        return false;
    }
    bus->wait(RESET_US);
    return bus->write(ODCNTL, LPRO_HALF_THE_RATE | rate) && bus->write(BUF_CNTL1, LEAST_THRESHOLD)
        && bus->write(BUF_CNTL2, BUFE | BRES | BM_FIFO) && bus->write(CNTL1, RES | GSEL_64_G)
        && bus->write(CNTL1, PC1 | RES | GSEL_64_G);
}

/* The level is in bytes. There is no flag for an overrun, so a buffer that may fill before it is read counts as one. */
static bool waiting(const ballpass_bus *bus, size_t *samples, bool *overrun)
{
    uint8_t status[2];
    /* A level that has passed 255 may have done so between its two bytes, and is read again. */
    if (!bus->read(BUF_STATUS_1, status, sizeof status)
        || (status[1] & SMP_LEV_HIGH && !bus->read(BUF_STATUS_1, status, sizeof status))) {
        return false;
    }
    *samples = (size_t)(status[0] | (status[1] & SMP_LEV_HIGH) << 8) / ENTRY_BYTES;
    *overrun = *samples >= NEARLY_FULL;
    return *samples <= MOST_ENTRIES;
}

static bool empty(const ballpass_bus *bus)
{
    return bus->write(BUF_CLEAR, 0);
}

/* The address stays at BUF_READ, and the low byte comes first, as the core has it. */
static bool take(const ballpass_bus *bus, int16_t *samples, size_t count)
{
    return bus->read(BUF_READ, (uint8_t *)samples, ENTRY_BYTES * count);
}

const ballpass_sensor ballpass_kx134 = {
    .start = start,
    .empty = empty,
    .waiting = waiting,
    .read_burst = take,
    .spi_mode_0 = true,
    .spi_10_mhz = true,
    .start_ms = 50,
    .fifo_samples = MOST_ENTRIES,
};
