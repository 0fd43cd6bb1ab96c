/* The board functions of Arm's MPS2 and MPS3. For another UART than this, define both macros first. */
#include "ballpass_board.h"

#ifndef UART_BASE
#define UART_BASE 0x40004000u
#define UART_RECEIVE_INTERRUPT 0u
#endif

#define UART_DATA REGISTER(UART_BASE + 0x00u)
#define UART_STATE REGISTER(UART_BASE + 0x04u)
#define UART_CTRL REGISTER(UART_BASE + 0x08u)
#define UART_INTCLEAR REGISTER(UART_BASE + 0x0Cu)
#define UART_BAUDDIV REGISTER(UART_BASE + 0x10u)

enum { TRANSMIT = 1, RECEIVE = 2, INTERRUPT_ON_RECEIVE = 8 };

void board_init(void)
{
    UART_BAUDDIV = 25000000u / 115200u;
    UART_CTRL = TRANSMIT | RECEIVE | INTERRUPT_ON_RECEIVE;
    (void)UART_DATA; /* QEMU delivers nothing until the register has been read once */
}

int ballpass_read_byte(void)
{
    if (!(UART_STATE & RECEIVE)) {
        return -1;
    }
    UART_INTCLEAR = RECEIVE;
    return (int)(UART_DATA & 0xFFu);
}

void ballpass_write_byte(uint8_t byte)
{
    while (UART_STATE & TRANSMIT) {
    }
    UART_DATA = byte;
}

void board_wait_for_byte(void)
{
    board_sleep_until(UART_RECEIVE_INTERRUPT);
}
