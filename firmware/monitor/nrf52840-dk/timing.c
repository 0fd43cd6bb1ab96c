/* A microsecond clock, the tick that serves the input, and the tachometer's pin. */
#include "application.h"

#define GPIOTE_IN0 REGISTER(0x40006100u)
#define GPIOTE_INTENSET REGISTER(0x40006304u)
#define GPIOTE_CONFIG0 REGISTER(0x40006510u)
enum { GPIOTE_EVENT = 1, GPIOTE_FALLING_EDGE = 2 << 16 };

static detector_monitor_tachometer tachometer;

void timing_start(void)
{
    start_timer(TIMER0, TIMER_1_MHZ, 0);
    if (TACHOMETER_PULSES) {
        detector_monitor_tachometer_init(&tachometer, TACHOMETER_PULSES);
        configure_pin(PIN_TACHOMETER, PIN_PULLED_UP);
        GPIOTE_CONFIG0 = GPIOTE_EVENT | PIN_TACHOMETER << 8 | GPIOTE_FALLING_EDGE;
        GPIOTE_INTENSET = 1;
        enable_interrupt(GPIOTE_IRQ, PRIORITY_BRIEF);
    }
    REGISTER(TIMER1 + TIMER_INTENSET) = 1u << 16;
    start_timer(TIMER1, TIMER_1_MHZ, TICK_US);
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

void tachometer_interrupt(void)
{
    clear_event(&GPIOTE_IN0);
    detector_monitor_tachometer_pulse(&tachometer, microseconds());
}

uint32_t tachometer_centi_rpm(void)
{
    __asm__ volatile("cpsid i" ::: "memory");
    const uint32_t centi_rpm = detector_monitor_tachometer_speed(&tachometer, microseconds());
    __asm__ volatile("cpsie i" ::: "memory");
    return centi_rpm;
}
