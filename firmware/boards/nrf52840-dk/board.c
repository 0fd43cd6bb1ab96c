/* nRF52840 DK: 64 MHz from the crystal, and UARTE0 on the debugger's serial port (TX P0.06, RX P0.08). */
#include "ballpass_board.h"

#define CLOCK_HFCLKSTART REGISTER(0x40000000u)
#define CLOCK_HFCLKSTARTED REGISTER(0x40000100u)
#define NVMC_ICACHECNF REGISTER(0x4001E540u)
#define P0_OUTSET REGISTER(0x50000508u)
#define P0_PIN_CNF(pin) REGISTER(0x50000700u + 4u * (pin))

#define UARTE(offset) REGISTER(0x40002000u + (offset))
#define UARTE_STARTRX UARTE(0x000u)
#define UARTE_STARTTX UARTE(0x008u)
#define UARTE_ENDRX UARTE(0x110u)
#define UARTE_ENDTX UARTE(0x120u)
#define UARTE_INTENSET UARTE(0x304u)
#define UARTE_ENABLE UARTE(0x500u)
#define UARTE_PSEL_TXD UARTE(0x50Cu)
#define UARTE_PSEL_RXD UARTE(0x514u)
#define UARTE_BAUDRATE UARTE(0x524u)
#define UARTE_RXD_PTR UARTE(0x534u)
#define UARTE_RXD_MAXCNT UARTE(0x538u)
#define UARTE_TXD_PTR UARTE(0x544u)
#define UARTE_TXD_MAXCNT UARTE(0x548u)
#define UARTE_INTERRUPT 2u

enum { TX_PIN = 6, RX_PIN = 8, PIN_OUTPUT = 3, PIN_INPUT_PULLED_UP = 3 << 2, BAUD_115200 = 0x01D60000 };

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
    CLOCK_HFCLKSTART = 1;
    while (!CLOCK_HFCLKSTARTED) {
    }
    NVMC_ICACHECNF = 1;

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
