/* QEMU's STM32F405, which models neither clocks nor pins. */
#define USART_BASE 0x40011000u
#define USART_INTERRUPT 37u
#include "stm32_usart.h"

void board_init(void)
{
    start_usart(16000000u);
}
