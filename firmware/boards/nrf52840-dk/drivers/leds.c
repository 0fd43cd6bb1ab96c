#include "../nrf52840.h"

void led_set(unsigned led, bool lit)
{
    set_pin(PIN_FIRST_LED + led, !lit);
    configure_pin(PIN_FIRST_LED + led, PIN_OUTPUT);
}
