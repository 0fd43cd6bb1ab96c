/* nRF52840 DK: 64 MHz from the crystal, and UARTE0 on the debugger's serial port (TX P0.06, RX P0.08). */
#include "registers.h"

#define P0_OUTSET REGISTER(0x50000508u)
#define P0_PIN_CNF(pin) REGISTER(0x50000700u + 4u * (pin))

#define UARTE_INTERRUPT 2u

enum { PIN_OUTPUT = 3, PIN_INPUT_PULLED_UP = 3 << 2 };

/* The UARTE moves bytes only by DMA, and only to and from RAM. */
static volatile uint8_t received, sent;

static void receive_next(void)
{
    UARTE_ENDRX = 0;
    UARTE_RXD_PTR = (uint32_t)(uintptr_t)&received;
    UARTE_RXD_MAXCNT = 1;
    UARTE_STARTRX = 1;
}

void board_init(void)
{
    start_clock();

    P0_OUTSET = 1u << TX_PIN;
    P0_PIN_CNF(TX_PIN) = PIN_OUTPUT;
    P0_PIN_CNF(RX_PIN) = PIN_INPUT_PULLED_UP;
    UARTE_PSEL_TXD = TX_PIN;
    UARTE_PSEL_RXD = RX_PIN;
    UARTE_BAUDRATE = BAUD_115200;
    UARTE_ENABLE = 8;
    UARTE_INTENSET = 1u << 4; /* ENDRX */
    receive_next();
}

int ballpass_read_byte(void)
{
    if (!UARTE_ENDRX) {
        return -1;
    }
    const uint8_t byte = received;
    receive_next();
    return byte;
}

void ballpass_write_byte(uint8_t byte)
{
    sent = byte;
    UARTE_ENDTX = 0;
    UARTE_TXD_PTR = (uint32_t)(uintptr_t)&sent;
    UARTE_TXD_MAXCNT = 1;
    UARTE_STARTTX = 1;
    while (!UARTE_ENDTX) {
    }
}

void board_wait_for_byte(void)
{
    board_sleep_until(UARTE_INTERRUPT);
}
