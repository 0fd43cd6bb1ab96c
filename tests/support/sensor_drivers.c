/* Runs each driver on a bus that is a plain array of registers, and prints what it does. */
#include <stdio.h>
#include <string.h>

#include "ballpass_sensor.h"

static uint8_t registers[64];

static bool read_registers(uint8_t first_register, uint8_t *values, size_t count)
{
    memcpy(values, registers + first_register, count);
    return true;
}

static bool write_register(uint8_t address, uint8_t value)
{
    return printf("%02X=%02X ", address, value) > 0;
}

static void try_driver(const ballpass_sensor *sensor, uint32_t rate_hz, const uint8_t *contents)
{
    const ballpass_bus bus = {read_registers, write_register};
    int16_t axes[3];
    size_t samples;
    bool overrun;
    memset(registers, 0, sizeof registers);
    printf("wrong part: %d\n", sensor->start(&bus, rate_hz));
    memcpy(registers, contents, sizeof registers);
    printf("wrong rate: %d\nstart: ", sensor->start(&bus, 2u * rate_hz));
    printf("%d\n", sensor->start(&bus, rate_hz));
    const bool sound = sensor->waiting(&bus, &samples, &overrun);
    printf("waiting: %d, %zu samples, overrun %d\n", sound, samples, overrun);
    (void)sensor->read(&bus, axes);
    printf("read: %d %d %d\n", axes[0], axes[1], axes[2]);
    memset(registers, 0xFF, sizeof registers);
    printf("unplugged: %d\n", sensor->waiting(&bus, &samples, &overrun));
}

int main(void)
{
    const uint8_t adxl345[64] = {0xE5, [0x30] = 0x83, [0x32] = 0x00, 0xF0, 0xFF, 0x0F, 0xFC, 0xFF, [0x39] = 33};
    const uint8_t lis2dw12[64] = {[0x0F] = 0x44, [0x28] = 0x00, 0x80, 0xFC, 0x7F, 0xFC, 0xFF, [0x2F] = 0xE0};
    try_driver(&ballpass_adxl345, 3200, adxl345);
    try_driver(&ballpass_lis2dw12, 1600, lis2dw12);
    return 0;
}
