#define UART_BASE 0x50200000u
#define UART_RECEIVE_INTERRUPT 32u
#include "cmsdk_uart.h"
