/* A digital sensor. Each tick empties its FIFO, so it needs no interrupt wire. */
#include "application.h"
#include "ballpass_sensor.h"

enum { SPI_READ_BIT = 0x80 };

extern const ballpass_sensor SENSOR_DRIVER;
static const ballpass_sensor *const sensor = &SENSOR_DRIVER;
static const ballpass_bus *bus;
static volatile uint32_t connection;
static uint32_t started_at;
static volatile bool booting;
static bool settled;

static bool end_transfer(bool sound)
{
    spi_select(false);
    return sound;
}

static bool read_by_spi(uint8_t first_register, uint8_t *values, size_t count)
{
    const uint8_t command = (uint8_t)(SPI_READ_BIT | (count > 1u ? sensor->spi_burst_bit : 0) | first_register);
    spi_select(true);
    return end_transfer(spi_send(command) && spi_receive(values, count));
}

static bool write_by_spi(uint8_t address, uint8_t value)
{
    spi_select(true);
    return end_transfer(spi_send(address) && spi_send(value));
}

/* The sensor is looked for wherever it may be wired. */
void input_recover(void)
{
    static const ballpass_bus spi = {read_by_spi, write_by_spi, wait_microseconds};
    spi_open(sensor);
    bus = &spi;
    connection = sensor->start(bus, SENSOR_RATE_HZ) ? INPUT_SPI : INPUT_NONE;
    for (size_t index = 0; index < 2u && sensor->i2c_addresses[index] && connection == INPUT_NONE; index++) {
        bus = open_i2c(sensor->i2c_addresses[index]);
        connection = sensor->start(bus, SENSOR_RATE_HZ) ? INPUT_I2C : INPUT_NONE;
    }
    started_at = microseconds();
    settled = false;
    booting = false;
}

/* The sensor may have been powered with the core, so a later tick starts it. */
void input_open(void)
{
    booting = true;
}

static bool has_had_time(void)
{
    return microseconds() - started_at >= 1000u * sensor->start_ms;
}

/* A stall after the level was read can overflow the FIFO, and reading on would then clear every sign of it. So this
 * goes by the time, and allows for a sensor whose clock is 5% fast. */
static bool may_have_overflowed(size_t unread, uint32_t level_read_at)
{
    const uint32_t room = sensor->fifo_samples + 1u - (uint32_t)unread;
    return sensor->fifo_samples && microseconds() - level_read_at >= room * 950000u / SENSOR_RATE_HZ;
}

static bool read_samples(int16_t *samples, size_t count, size_t unread, uint32_t level_read_at)
{
    if (sensor->read_burst) {
        return sensor->read_burst(bus, samples, count) && !may_have_overflowed(unread, level_read_at);
    }
    for (size_t index = 0; index < count; index++) {
        if (!sensor->read(bus, &samples[3u * index]) || may_have_overflowed(unread - index, level_read_at)) {
            return false;
        }
    }
    return true;
}

/* Gives false if any sample was lost. */
static bool read_fifo(void)
{
    static int16_t samples[SENSOR_BLOCK * BALLPASS_MOST_ENTRY_BYTES / 2u];
    size_t left = 0;
    bool overrun = false;
    const uint32_t now = microseconds();
    if (!sensor->waiting(bus, &left, &overrun) || overrun) {
        return false;
    }
    while (left > 0) {
        const size_t count = left < SENSOR_BLOCK ? left : SENSOR_BLOCK;
        if (!read_samples(samples, count, left, now)) {
            return false;
        }
        for (size_t index = 0; DETECTOR_MONITOR_AXES == 1 && index < count; index++) {
            samples[index] = samples[3u * index + SENSOR_AXIS];
        }
        left -= count;
        application_take(samples, count, now - (uint32_t)left * 1000000u / SENSOR_RATE_HZ);
    }
    return true;
}

void input_tick(void)
{
    if (connection == INPUT_NONE) {
        if (booting && has_had_time()) {
            input_recover();
        }
        return;
    }
    if (!settled) {
        /* The first samples are from before its filters settled, or from before a gap. */
        settled = has_had_time();
        if (settled && !sensor->empty(bus)) {
            connection = INPUT_NONE;
        }
    } else if (!read_fifo()) {
        application_overrun();
        input_recover();
    }
}

void input_interrupt(void) {}

uint32_t input_connection(void)
{
    while (booting) {
        board_sleep();
    }
    return connection;
}
