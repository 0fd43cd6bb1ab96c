/* What a board supplies to the monitor's application, beside ballpass_board.h. The test firmware needs none of it. */
#ifndef BALLPASS_DRIVERS_H
#define BALLPASS_DRIVERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ballpass_board.h"

/* ---- The drivers call these from interrupts. The first two must not interrupt each other. ---- */

void application_tick(void);
void input_interrupt(void); /* the ADC has begun a block */
void application_pulses(uint32_t count, uint32_t latest_at); /* since the last call, however late this is */

/* ---- The link. From uart_open() on, bytes are received by interrupt, and ballpass_write_byte() only
 * gathers them in `frame`, which must hold all that is written between two calls of uart_send(). ---- */

void uart_open(volatile uint8_t *frame);
void uart_send(void);
bool uart_busy(void);

/* ---- Time ---- */

void timing_open(uint32_t tick_us);
uint32_t microseconds(void);
void tachometer_open(uint32_t bounce_us);

/* ---- Sensors. Each bus talks to one. ---- */

const struct ballpass_bus *open_spi(uint8_t burst_bit);
const struct ballpass_bus *open_i2c(uint8_t address);

/* The ADC fills blocks of `count` samples by itself, one every `ticks` of its clock. */
void adc_open(uint32_t ticks, size_t count);
void adc_restart(int16_t *block);

/* From input_interrupt(). Gives the time at which the ADC began the block that it is filling. */
uint32_t adc_follow_with(int16_t *block);

/* ---- Two slots of flash that are erased separately, each of a whole number of words ---- */

void flash_read(unsigned slot, uint8_t *block, size_t bytes);
void flash_write(unsigned slot, const uint8_t *block, size_t bytes);

void led_set(unsigned led, bool lit); /* 0 to 3 */

#endif
