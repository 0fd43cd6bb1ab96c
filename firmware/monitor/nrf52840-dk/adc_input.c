/* An analogue sensor on AIN1 (P0.03, A0): 12 bits from 0 to 3.6 V. A timer starts each conversion, DMA
 * fills two blocks in turn, and the hardware itself goes on from one to the other. */
#include "application.h"

#define SAADC 0x40007000u
#define SAADC_START REGISTER(SAADC + 0x000u)
#define SAADC_SAMPLE REGISTER(SAADC + 0x004u)
#define SAADC_STARTED REGISTER(SAADC + 0x100u)
#define SAADC_END REGISTER(SAADC + 0x104u)
#define SAADC_INTENSET REGISTER(SAADC + 0x304u)
#define SAADC_ENABLE REGISTER(SAADC + 0x500u)
#define SAADC_PSELP REGISTER(SAADC + 0x510u)
#define SAADC_CONFIG REGISTER(SAADC + 0x518u)
#define SAADC_RESOLUTION REGISTER(SAADC + 0x5F0u)
#define SAADC_RESULT_PTR REGISTER(SAADC + 0x62Cu)
#define SAADC_RESULT_MAXCNT REGISTER(SAADC + 0x630u)
enum { AIN1 = 2, ACQUIRE_5_US = 1 << 16, TWELVE_BITS = 2, STARTED_INTERRUPT = 1 };

#define PPI_CHENSET REGISTER(0x4001F504u)
#define PPI_EEP(channel) REGISTER(0x4001F510u + 8u * (channel))
#define PPI_TEP(channel) REGISTER(0x4001F514u + 8u * (channel))

#define BLOCK_US (ADC_BLOCK * ADC_TICKS / 16u)

static int16_t blocks[2][ADC_BLOCK];
static unsigned next; /* the block that the DMA takes when it next starts */
static bool sound;    /* whether the block that it is filling began when expected */
static uint32_t began_at;

static void connect(uint32_t channel, volatile uint32_t *event, volatile uint32_t *task)
{
    PPI_EEP(channel) = (uint32_t)(uintptr_t)event;
    PPI_TEP(channel) = (uint32_t)(uintptr_t)task;
    PPI_CHENSET = 1u << channel;
}

void input_start(void)
{
    SAADC_PSELP = AIN1;
    SAADC_CONFIG = ACQUIRE_5_US; /* with a gain of 1/6 and the internal 0.6 V, which are all zeros */
    SAADC_RESOLUTION = TWELVE_BITS;
    SAADC_RESULT_PTR = (uint32_t)(uintptr_t)blocks[next];
    SAADC_RESULT_MAXCNT = ADC_BLOCK;
    SAADC_INTENSET = STARTED_INTERRUPT;
    SAADC_ENABLE = 1;
    connect(0, &REGISTER(TIMER2 + TIMER_COMPARE0), &SAADC_SAMPLE);
    connect(1, &SAADC_END, &SAADC_START);
    enable_interrupt(SAADC_IRQ, PRIORITY_SAMPLING);
    SAADC_START = 1;
    start_timer(TIMER2, TIMER_16_MHZ, ADC_TICKS);
}

/* One block has begun, so the other is full, and is next. */
void input_interrupt(void)
{
    const uint32_t now = microseconds();
    clear_event(&SAADC_STARTED);
    next ^= 1u;
    SAADC_RESULT_PTR = (uint32_t)(uintptr_t)blocks[next];
    __asm__ volatile("" ::: "memory");
    if (sound && now - began_at > BLOCK_US * 3u / 2u) {
        /* This late, the DMA may have filled one block twice. */
        application_overrun();
        sound = false;
    } else if (sound) {
        application_take(blocks[next], ADC_BLOCK, now);
    } else {
        sound = true;
    }
    began_at = now;
}

void input_tick(void) {}

void input_recover(void)
{
    sound = false;
    SAADC_START = 1;
}

uint32_t input_connection(void)
{
    return INPUT_ADC;
}
