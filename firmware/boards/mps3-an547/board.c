#define UART_BASE 0x59303000u
#define UART_RECEIVE_INTERRUPT 33u
#include "cmsdk_uart.h"
