/* AIN1 (P0.03, A0): 12 bits from 0 to 3.6 V. The SAADC's own timer, at 16 MHz, starts each conversion. */
#include "../nrf52840.h"

#define SAADC(offset) REGISTER(0x40007000u + (offset))
#define SAADC_START SAADC(0x000u)
#define SAADC_SAMPLE SAADC(0x004u)
#define SAADC_STARTED SAADC(0x100u)
#define SAADC_END SAADC(0x104u)
#define SAADC_INTENSET SAADC(0x304u)
#define SAADC_ENABLE SAADC(0x500u)
#define SAADC_PSELP SAADC(0x510u)
#define SAADC_CONFIG SAADC(0x518u)
#define SAADC_RESOLUTION SAADC(0x5F0u)
#define SAADC_SAMPLERATE SAADC(0x5F8u)
#define SAADC_RESULT_PTR SAADC(0x62Cu)
#define SAADC_RESULT_MAXCNT SAADC(0x630u)
enum { AIN1 = 2, ACQUIRE_5_US = 1 << 16, TWELVE_BITS = 2, OWN_TIMER = 1 << 12, STARTED_INTERRUPT = 1 };

void adc_open(uint32_t ticks, size_t count)
{
    SAADC_PSELP = AIN1;
    SAADC_CONFIG = ACQUIRE_5_US; /* with a gain of 1/6 and the internal 0.6 V, which are all zeros */
    SAADC_RESOLUTION = TWELVE_BITS;
    SAADC_SAMPLERATE = OWN_TIMER | ticks;
    SAADC_RESULT_MAXCNT = count;
    SAADC_INTENSET = STARTED_INTERRUPT;
    SAADC_ENABLE = 1;
    connect(CHANNEL_ADC_RESTART, &SAADC_END, &SAADC_START, &TIMER_CAPTURE(CLOCK_TIMER, CAPTURE_ADC_BLOCK));
    enable_interrupt(SAADC_IRQ, PRIORITY_SAMPLING);
}

void adc_restart(int16_t *block)
{
    SAADC_RESULT_PTR = (uint32_t)(uintptr_t)block;
    TIMER_CAPTURE(CLOCK_TIMER, CAPTURE_ADC_BLOCK) = 1;
    SAADC_START = 1;
    wait_microseconds(5);
    SAADC_SAMPLE = 1;
}

uint32_t adc_follow_with(int16_t *block)
{
    clear_event(&SAADC_STARTED);
    SAADC_RESULT_PTR = (uint32_t)(uintptr_t)block;
    __asm__ volatile("" ::: "memory"); /* the DMA has written the block behind the compiler's back */
    return TIMER_CC(CLOCK_TIMER, CAPTURE_ADC_BLOCK);
}
