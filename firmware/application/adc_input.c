/* An analogue sensor. The board's ADC fills two blocks in turn, and goes on from one to the other by itself. */
#include "application.h"

static int16_t blocks[2][ADC_BLOCK];
static unsigned next; /* the block that the ADC takes when it next starts */
static bool sound;    /* whether the block that it is filling began when expected */
static uint32_t began_at;

void input_open(void)
{
    adc_open(ADC_TICKS, ADC_BLOCK);
    input_recover();
}

/* One block has begun, so the other is full, and is next. */
void input_interrupt(void)
{
    next ^= 1u;
    const uint32_t now = adc_follow_with(blocks[next]);
    if (sound && now - began_at > ADC_BLOCK_US * 3u / 2u) {
        /* A start went unserved, so the ADC has filled one block twice. */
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
    adc_restart(blocks[next]);
}

uint32_t input_connection(void)
{
    return INPUT_ADC;
}
