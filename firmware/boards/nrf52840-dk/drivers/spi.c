/* Four-wire SPI in mode 3 at 4 MHz, on SPI2. */
#include "../nrf52840.h"
#include "ballpass_sensor.h"

#define SPI(offset) REGISTER(0x40023000u + (offset))
#define SPI_READY SPI(0x108u)
#define SPI_ENABLE SPI(0x500u)
#define SPI_PSEL_SCK SPI(0x508u)
#define SPI_PSEL_MOSI SPI(0x50Cu)
#define SPI_PSEL_MISO SPI(0x510u)
#define SPI_RXD SPI(0x518u)
#define SPI_TXD SPI(0x51Cu)
#define SPI_FREQUENCY SPI(0x524u)
#define SPI_CONFIG SPI(0x554u)
enum { FOUR_MHZ = 0x40000000, MODE_3 = 6, READ_BIT = 0x80 };

static uint8_t burst;

static bool exchange(uint8_t sent, uint8_t *received)
{
    SPI_TXD = sent;
    if (!await_event(&SPI_READY)) {
        return false;
    }
    *received = (uint8_t)SPI_RXD;
    return true;
}

static bool transfer(uint8_t command, uint8_t sent, uint8_t *received, size_t count)
{
    set_pin(PIN_CS, false);
    bool sound = exchange(command, received);
    for (size_t index = 0; sound && index < count; index++) {
        sound = exchange(sent, &received[index]);
    }
    set_pin(PIN_CS, true);
    wait_microseconds(3); /* with the next command's 2, the 5 that an ADXL345 needs to move its FIFO on */
    return sound;
}

static bool read_registers(uint8_t first_register, uint8_t *values, size_t count)
{
    return transfer((uint8_t)(READ_BIT | (count > 1u ? burst : 0) | first_register), 0, values, count);
}

static bool write_register(uint8_t address, uint8_t value)
{
    uint8_t ignored;
    return transfer(address, value, &ignored, 1);
}

const ballpass_bus *open_spi(uint8_t burst_bit)
{
    static const ballpass_bus bus = {read_registers, write_register};
    burst = burst_bit;
    SPI_ENABLE = 0;
    set_pin(PIN_CS, true);
    set_pin(PIN_SCK, true);
    configure_pin(PIN_CS, PIN_OUTPUT);
    configure_pin(PIN_SCK, PIN_OUTPUT_READ_BACK);
    configure_pin(PIN_MOSI, PIN_OUTPUT);
    configure_pin(PIN_MISO, PIN_PULLED_UP); /* so that a missing sensor reads as all ones */
    SPI_PSEL_SCK = PIN_SCK;
    SPI_PSEL_MOSI = PIN_MOSI;
    SPI_PSEL_MISO = PIN_MISO;
    SPI_FREQUENCY = FOUR_MHZ;
    SPI_CONFIG = MODE_3;
    SPI_READY = 0;
    SPI_ENABLE = 1;
    return &bus;
}
