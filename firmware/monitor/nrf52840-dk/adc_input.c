/* An analogue sensor on AIN1 (P0.03, A0): 12 bits from 0 to 3.6 V. Its own timer starts each conversion,
 * DMA fills two blocks in turn, and the hardware itself goes on from one to the other. */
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
#define SAADC_SAMPLERATE REGISTER(SAADC + 0x5F8u)
#define SAADC_RESULT_PTR REGISTER(SAADC + 0x62Cu)
#define SAADC_RESULT_MAXCNT REGISTER(SAADC + 0x630u)
enum { AIN1 = 2, ACQUIRE_5_US = 1 << 16, TWELVE_BITS = 2, OWN_TIMER = 1 << 12, STARTED_INTERRUPT = 1 };

#define BLOCK_US (ADC_BLOCK * ADC_TICKS / 16u)

static int16_t blocks[2][ADC_BLOCK];
static unsigned next; /* the block that the DMA takes when it next starts */
static bool sound;    /* whether the block that it is filling began when expected */
static uint32_t began_at;

void input_open(void)
{
    SAADC_PSELP = AIN1;
    SAADC_CONFIG = ACQUIRE_5_US; /* with a gain of 1/6 and the internal 0.6 V, which are all zeros */
    SAADC_RESOLUTION = TWELVE_BITS;
    SAADC_SAMPLERATE = OWN_TIMER | ADC_TICKS;
    SAADC_RESULT_PTR = (uint32_t)(uintptr_t)blocks[next];
    SAADC_RESULT_MAXCNT = ADC_BLOCK;
    SAADC_INTENSET = STARTED_INTERRUPT;
    SAADC_ENABLE = 1;
    connect(CHANNEL_ADC_RESTART, &SAADC_END, &SAADC_START);
    enable_interrupt(SAADC_IRQ, PRIORITY_SAMPLING);
    input_recover();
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
    wait_microseconds(5);
    SAADC_SAMPLE = 1;
}

uint32_t input_connection(void)
{
    return INPUT_ADC;
}
