/* Pulses are counted and timed with no help from the core, which a flash save halts for milliseconds.
 * An edge starts TIMER2, which further edges do not disturb. When it has run out the bounce time, it stops
 * itself, adds one to TIMER3, and captures the clock. */
#include "../nrf52840.h"

#define GPIOTE_IN0 REGISTER(0x40006100u)
#define GPIOTE_CONFIG0 REGISTER(0x40006510u)
enum { GPIOTE_EVENT = 1, GPIOTE_FALLING_EDGE = 2 << 16 };

void tachometer_open(uint32_t bounce_us)
{
    TIMER_MODE(PULSE_COUNTER) = LOW_POWER_COUNTER;
    start_timer(PULSE_COUNTER);

    TIMER_PRESCALER(BOUNCE_TIMER) = TIMER_1_MHZ;
    TIMER_CC(BOUNCE_TIMER, 0) = bounce_us;
    TIMER_INTENSET(BOUNCE_TIMER) = COMPARE0_INTERRUPT;
    connect(CHANNEL_EDGE, &GPIOTE_IN0, &TIMER_START(BOUNCE_TIMER), NULL);
    connect(CHANNEL_BOUNCE_OVER, &TIMER_COMPARE0(BOUNCE_TIMER), &TIMER_STOP(BOUNCE_TIMER), &TIMER_CLEAR(BOUNCE_TIMER));
    connect(CHANNEL_PULSE, &TIMER_COMPARE0(BOUNCE_TIMER), &TIMER_COUNT(PULSE_COUNTER),
        &TIMER_CAPTURE(CLOCK_TIMER, CAPTURE_PULSE));
    enable_interrupt(TIMER2_IRQ, PRIORITY_BRIEF);

    configure_pin(PIN_TACHOMETER, PIN_PULLED_UP);
    GPIOTE_CONFIG0 = GPIOTE_EVENT | PIN_TACHOMETER << 8 | GPIOTE_FALLING_EDGE;
}

void tachometer_interrupt(void)
{
    static uint32_t told;
    uint32_t count, latest_at;
    clear_event(&TIMER_COMPARE0(BOUNCE_TIMER));
    do { /* until no pulse falls between reading the time and the count */
        latest_at = TIMER_CC(CLOCK_TIMER, CAPTURE_PULSE);
        TIMER_CAPTURE(PULSE_COUNTER, 0) = 1;
        count = TIMER_CC(PULSE_COUNTER, 0);
    } while (latest_at != TIMER_CC(CLOCK_TIMER, CAPTURE_PULSE));
    application_pulses(count - told, latest_at);
    told = count;
}
