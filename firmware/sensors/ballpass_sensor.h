/* A digital accelerometer with a FIFO, on any bus. A driver is one constant of this type. */
#ifndef BALLPASS_SENSOR_H
#define BALLPASS_SENSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each function here that gives a bool gives false if the bus or the sensor failed. */
typedef struct ballpass_bus {
    bool (*read)(uint8_t first_register, uint8_t *values, size_t count);
    bool (*write)(uint8_t address, uint8_t value);
    void (*wait)(uint32_t microseconds);
} ballpass_bus;

/* Of one sample of three axes in a FIFO, with any tag. */
#define BALLPASS_MOST_ENTRY_BYTES 8u

typedef struct ballpass_sensor {
    uint8_t i2c_addresses[2]; /* zeros for a part that is driven only by SPI */
    uint8_t spi_burst_bit;    /* set in the address to read several registers */

    /* Checks which part answers, and starts it at its widest range and band. */
    bool (*start)(const ballpass_bus *bus, uint32_t rate_hz);

    /* Throws away what the FIFO holds, and clears its overrun. */
    bool (*empty)(const ballpass_bus *bus);

    bool (*waiting)(const ballpass_bus *bus, size_t *samples, bool *overrun);

    /* A part has one of these two. The first takes the oldest sample from the FIFO. The second takes the `count`
     * oldest, one or more, in one transfer, as x, y and z in turn, and has BALLPASS_MOST_ENTRY_BYTES of room for each. */
    bool (*read)(const ballpass_bus *bus, int16_t axes[3]);
    bool (*read_burst)(const ballpass_bus *bus, int16_t *samples, size_t count);

    bool spi_mode_0;       /* and otherwise mode 3 */
    bool spi_10_mhz;       /* and otherwise at most 5 */
    uint8_t start_ms;      /* to boot when it is powered, and to settle when it is started */
    uint16_t fifo_samples; /* how many it holds, or 0 to rely on `waiting` alone for overruns */
} ballpass_sensor;

extern const ballpass_sensor ballpass_iis3dwb, ballpass_kx134, ballpass_adxl345, ballpass_lis2dw12;

/* Three axes of two bytes each, low byte first, in one transfer. */
static inline bool ballpass_read_axes(const ballpass_bus *bus, uint8_t first_register, int32_t divisor, int16_t axes[3])
{
    uint8_t bytes[6];
    if (!bus->read(first_register, bytes, sizeof bytes)) {
        return false;
    }
    for (int axis = 0; axis < 3; axis++) {
        const int32_t word = bytes[2 * axis] | bytes[2 * axis + 1] << 8;
        axes[axis] = (int16_t)(((word ^ 0x8000) - 0x8000) / divisor);
    }
    return true;
}

/* For parts that double their rate with each step of its code. Gives 0 for a rate that they do not have. */
static inline uint8_t ballpass_rate_code(uint32_t rate_hz, uint8_t code_of_100_hz, uint32_t fastest_hz)
{
    uint8_t code = code_of_100_hz;
    for (uint32_t rate = 100; rate <= fastest_hz; rate *= 2u, code++) {
        if (rate == rate_hz) {
            return code;
        }
    }
    return 0;
}

#endif
