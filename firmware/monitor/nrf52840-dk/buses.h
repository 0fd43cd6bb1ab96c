/* Each gives a bus that talks to one sensor. */
#ifndef APPLICATION_BUSES_H
#define APPLICATION_BUSES_H

#include "ballpass_sensor.h"

const ballpass_bus *open_spi(uint8_t burst_bit);
const ballpass_bus *open_i2c(uint8_t address);

#endif
