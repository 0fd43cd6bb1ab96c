/* The registers that more than one file uses, and the DK's pins. */
#ifndef BALLPASS_NRF52840_H
#define BALLPASS_NRF52840_H

#include "ballpass_drivers.h"

/* Port 1's pins are 32 and up. The comments give the names on the DK's Arduino headers. */
enum {
    PIN_TX = 6,
    PIN_RX = 8,
    PIN_FIRST_LED = 13,
    PIN_SDA = 26,
    PIN_SCL = 27,
    PIN_TACHOMETER = 32 + 3, /* D2 */
    PIN_CS = 32 + 12,        /* D10 */
    PIN_MOSI = 32 + 13,      /* D11 */
    PIN_MISO = 32 + 14,      /* D12 */
    PIN_SCK = 32 + 15        /* D13 */
};

enum { UARTE0_IRQ = 2, GPIOTE_IRQ = 6, SAADC_IRQ = 7, TIMER1_IRQ = 9, IRQS };
void uart_interrupt(void);
void tachometer_interrupt(void);
void tick_interrupt(void);

/* The sampling interrupts share a priority, so that only one at a time pushes to the monitor. */
enum { PRIORITY_BRIEF = 1, PRIORITY_SAMPLING = 2 };

#define PPI_CHENSET REGISTER(0x4001F504u)
#define PPI_EEP(channel) REGISTER(0x4001F510u + 8u * (channel))
#define PPI_TEP(channel) REGISTER(0x4001F514u + 8u * (channel))
enum { CHANNEL_TICK, CHANNEL_ADC_RESTART };

#define GPIO(pin, offset) REGISTER(0x50000000u + 0x300u * ((pin) / 32u) + (offset))
enum { PIN_OUTPUT = 3, PIN_OUTPUT_READ_BACK = 1, PIN_PULLED_UP = 3 << 2, PIN_OPEN_DRAIN = 6 << 8 };

static inline void configure_pin(uint32_t pin, uint32_t configuration)
{
    GPIO(pin, 0x700u + 4u * (pin % 32u)) = configuration;
}

static inline void set_pin(uint32_t pin, bool high)
{
    GPIO(pin, high ? 0x508u : 0x50Cu) = 1u << pin % 32u;
}

static inline void enable_interrupt(uint32_t irq, uint32_t priority)
{
    REGISTER(0xE000E400u + irq / 4u * 4u) |= priority << (5u + irq % 4u * 8u);
    REGISTER(0xE000E100u) = 1u << irq;
}

/* Reading it back keeps the interrupt from firing again while the write is on its way. */
static inline void clear_event(volatile uint32_t *event)
{
    *event = 0;
    (void)*event;
}

/* Gives false after about two milliseconds, so that a dead bus cannot hang the monitor. */
static inline bool await_event(volatile uint32_t *event)
{
    for (uint32_t tries = 0; tries < 16000u; tries++) {
        if (*event) {
            *event = 0;
            return true;
        }
    }
    return false;
}

/* At least this long. */
static inline void wait_microseconds(uint32_t count)
{
    for (count *= 22u; count > 0; count--) {
        __asm__ volatile("nop");
    }
}

/* The hardware starts the task at each event, with no help from the core. */
static inline void connect(uint32_t channel, volatile uint32_t *event, volatile uint32_t *task)
{
    PPI_EEP(channel) = (uint32_t)(uintptr_t)event;
    PPI_TEP(channel) = (uint32_t)(uintptr_t)task;
    PPI_CHENSET = 1u << channel;
}

#endif
