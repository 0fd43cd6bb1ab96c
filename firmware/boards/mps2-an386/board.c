#define UART_BASE 0x40004000u
#define UART_RECEIVE_INTERRUPT 0u
#include "cmsdk_uart.h"
