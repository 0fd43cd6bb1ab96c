/* How the parts of the example application call each other. */
#ifndef APPLICATION_PARTS_H
#define APPLICATION_PARTS_H

#include "configuration.h"
#include "nrf52840.h"

/* ---- main.c. The input calls the first three, from a sampling interrupt. ---- */

/* `taken_at` is the time of the last sample. */
void application_take(const int16_t *samples, size_t count, uint32_t taken_at);
void application_overrun(void);
void application_tick(void);

void application_set_speed(uint32_t centi_rpm);
void application_forget(void);

/* ---- The input: fifo_input.c, adc_input.c or your own. ---- */

enum { INPUT_NONE, INPUT_SPI, INPUT_I2C, INPUT_ADC };

void input_open(void);
void input_tick(void);      /* every TICK_US */
void input_interrupt(void); /* the ADC's */
void input_recover(void);   /* no sample has come for a window's time */
uint32_t input_connection(void);

/* ---- timing.c ---- */

void timing_open(void);
uint32_t microseconds(void);
uint32_t tachometer_centi_rpm(void);
void tachometer_interrupt(void);
void tick_interrupt(void);

/* ---- host.c and uart.c ---- */

void host_serve(void);
void host_report(const detector_monitor_report *report);
void host_capture(const int16_t *samples, size_t count, uint32_t centi_rpm);
void host_capture_gap(void);

#define HOST_CHUNK_BYTES 256u
#define HOST_PAYLOAD_BYTES \
    (32u + (sizeof(detector_monitor_report) > HOST_CHUNK_BYTES ? sizeof(detector_monitor_report) : HOST_CHUNK_BYTES))

void uart_open(void);
bool uart_busy(void);
void uart_send(void); /* what ballpass_write_byte() has gathered */
void uart_interrupt(void);

/* ---- flash.c ---- */

extern const detector_monitor_storage flash_storage;

#endif
