/* A digital sensor. Each tick empties its FIFO, so it needs no interrupt wire. */
#include "application.h"
#include "ballpass_sensor.h"

enum { MOST_SAMPLES = 40 };

extern const ballpass_sensor SENSOR_DRIVER;
static const ballpass_sensor *const sensor = &SENSOR_DRIVER;
static const ballpass_bus *bus;
static volatile uint32_t connection;
static bool settled;

static bool try_bus(const ballpass_bus *candidate, uint32_t kind)
{
    bus = candidate;
    connection = sensor->start(bus, SENSOR_RATE_HZ) ? kind : INPUT_NONE;
    return connection != INPUT_NONE;
}

/* The sensor is looked for wherever it may be wired. */
void input_open(void)
{
    settled = false;
    (void)(try_bus(open_spi(sensor->spi_burst_bit), INPUT_SPI) || try_bus(open_i2c(sensor->i2c_addresses[0]), INPUT_I2C)
        || try_bus(open_i2c(sensor->i2c_addresses[1]), INPUT_I2C));
}

void input_recover(void)
{
    input_open();
}

/* Gives false if any sample was lost. */
static bool read_fifo(void)
{
    int16_t samples[MOST_SAMPLES], axes[3];
    size_t count = 0;
    bool overrun = false;
    const uint32_t now = microseconds();
    if (!sensor->waiting(bus, &count, &overrun) || overrun || count > MOST_SAMPLES) {
        return false;
    }
    for (size_t index = 0; index < count; index++) {
        if (!sensor->read(bus, axes)) {
            return false;
        }
        samples[index] = axes[SENSOR_AXIS];
    }
    if (count > 0) {
        application_take(samples, count, now);
    }
    return true;
}

void input_tick(void)
{
    if (connection == INPUT_NONE) {
        return;
    }
    if (!settled) {
        /* The first samples are from before its filters settled, or from before a gap. */
        settled = true;
        connection = sensor->empty(bus) ? connection : INPUT_NONE;
    } else if (!read_fifo()) {
        application_overrun();
        input_open();
    }
}

void input_interrupt(void) {}

uint32_t input_connection(void)
{
    return connection;
}
