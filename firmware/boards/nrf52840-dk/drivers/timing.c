/* A microsecond clock, the tick that serves the input, and the tachometer's pin. */
#include "../nrf52840.h"

#define TIMER0 0x40008000u
#define TIMER1 0x40009000u
enum {
    TIMER_START = 0x000,
    TIMER_CLEAR = 0x00C,
    TIMER_CAPTURE0 = 0x040,
    TIMER_COMPARE0 = 0x140,
    TIMER_INTENSET = 0x304,
    TIMER_BITMODE = 0x508,
    TIMER_PRESCALER = 0x510,
    TIMER_CC0 = 0x540
};
enum { TIMER_32_BITS = 3, TIMER_1_MHZ = 4 };

#define GPIOTE_IN0 REGISTER(0x40006100u)
#define GPIOTE_INTENSET REGISTER(0x40006304u)
#define GPIOTE_CONFIG0 REGISTER(0x40006510u)
enum { GPIOTE_EVENT = 1, GPIOTE_FALLING_EDGE = 2 << 16 };

static void start_timer(uint32_t timer)
{
    REGISTER(timer + TIMER_BITMODE) = TIMER_32_BITS;
    REGISTER(timer + TIMER_PRESCALER) = TIMER_1_MHZ;
    REGISTER(timer + TIMER_START) = 1;
}

void timing_open(uint32_t tick_us)
{
    start_timer(TIMER0);
    REGISTER(TIMER1 + TIMER_INTENSET) = 1u << 16;
    REGISTER(TIMER1 + TIMER_CC0) = tick_us;
    /* Through a channel, since Renode's timers lack the shortcut that does this. */
    connect(CHANNEL_TICK, &REGISTER(TIMER1 + TIMER_COMPARE0), &REGISTER(TIMER1 + TIMER_CLEAR));
    start_timer(TIMER1);
    enable_interrupt(TIMER1_IRQ, PRIORITY_SAMPLING);
}

uint32_t microseconds(void)
{
    REGISTER(TIMER0 + TIMER_CAPTURE0) = 1;
    return REGISTER(TIMER0 + TIMER_CC0);
}

void tick_interrupt(void)
{
    clear_event(&REGISTER(TIMER1 + TIMER_COMPARE0));
    application_tick();
}

void tachometer_open(void)
{
    configure_pin(PIN_TACHOMETER, PIN_PULLED_UP);
    GPIOTE_CONFIG0 = GPIOTE_EVENT | PIN_TACHOMETER << 8 | GPIOTE_FALLING_EDGE;
    GPIOTE_INTENSET = 1;
    enable_interrupt(GPIOTE_IRQ, PRIORITY_BRIEF);
}

void tachometer_interrupt(void)
{
    clear_event(&GPIOTE_IN0);
    application_pulse();
}
