/* QEMU's micro:bit, with more memory than the real one. Unlike the MPS2, it faults on unaligned access. */
#include "ballpass_board.h"

#define UART(offset) REGISTER(0x40002000u + (offset))
#define UART_STARTRX UART(0x000u)
#define UART_STARTTX UART(0x008u)
#define UART_RXDRDY UART(0x108u)
#define UART_TXDRDY UART(0x11Cu)
#define UART_INTENSET UART(0x304u)
#define UART_ENABLE UART(0x500u)
#define UART_RXD UART(0x518u)
#define UART_TXD UART(0x51Cu)
#define UART_INTERRUPT 2u

void board_init(void)
{
    UART_ENABLE = 4;
    UART_INTENSET = 1u << 2; /* RXDRDY */
    UART_STARTRX = 1;
    UART_STARTTX = 1;
    /* QEMU looks for input again only when something wakes it, as starting SysTick does. */
    REGISTER(0xE000E014u) = 0xFFFFFFu;
    REGISTER(0xE000E010u) = 5;
}

int ballpass_read_byte(void)
{
    if (!UART_RXDRDY) {
        return -1;
    }
    UART_RXDRDY = 0;
    return (int)(UART_RXD & 0xFFu);
}

void ballpass_write_byte(uint8_t byte)
{
    UART_TXD = byte;
    while (!UART_TXDRDY) {
    }
    UART_TXDRDY = 0;
}

void board_wait_for_byte(void)
{
    board_sleep_until(UART_INTERRUPT);
}
