/* The debugger's serial port, at 115,200 baud. A whole frame goes out by DMA, so sending costs no waiting. */
#include "application.h"

enum { ENABLED = 8, ENDRX_INTERRUPT = 1 << 4, INCOMING_BYTES = 64 };

static volatile uint8_t incoming[INCOMING_BYTES];
static volatile uint32_t received;
static uint32_t taken;

/* Every byte of the payload and its CRC may need escaping. */
static volatile uint8_t outgoing[2u * (HOST_PAYLOAD_BYTES + 4u) + 2u];
static uint32_t gathered;
static bool sending;

static void receive_next(void)
{
    UARTE_RXD_PTR = (uint32_t)(uintptr_t)&incoming[received % INCOMING_BYTES];
    UARTE_RXD_MAXCNT = 1;
    UARTE_STARTRX = 1;
}

void uart_open(void)
{
    set_pin(TX_PIN, true);
    configure_pin(TX_PIN, PIN_OUTPUT);
    configure_pin(RX_PIN, PIN_PULLED_UP);
    UARTE_PSEL_TXD = TX_PIN;
    UARTE_PSEL_RXD = RX_PIN;
    UARTE_BAUDRATE = BAUD_115200;
    UARTE_ENABLE = ENABLED;
    UARTE_INTENSET = ENDRX_INTERRUPT;
    enable_interrupt(UARTE0_IRQ, PRIORITY_BRIEF);
    receive_next();
}

/* Bytes that the main loop is too slow for are overwritten. Their frame fails its CRC, and is sent again. */
void uart_interrupt(void)
{
    if (UARTE_ENDRX) {
        clear_event(&UARTE_ENDRX);
        received++;
        receive_next();
    }
}

int ballpass_read_byte(void)
{
    return taken == received ? -1 : incoming[taken++ % INCOMING_BYTES];
}

bool uart_busy(void)
{
    sending = sending && !UARTE_ENDTX;
    return sending;
}

void ballpass_write_byte(uint8_t byte)
{
    while (uart_busy()) {
    }
    outgoing[gathered++] = byte;
}

void uart_send(void)
{
    UARTE_ENDTX = 0;
    UARTE_TXD_PTR = (uint32_t)(uintptr_t)outgoing;
    UARTE_TXD_MAXCNT = gathered;
    UARTE_STARTTX = 1;
    gathered = 0;
    sending = true;
}
