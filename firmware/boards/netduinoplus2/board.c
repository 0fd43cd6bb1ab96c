/* QEMU's STM32F405, which models neither clocks nor pins. */
#include "stm32_usart.h"

void board_init(void)
{
    start_usart(16000000u);
}
