/* The board functions of any chip: the link is the debugger's semihosting console, so no clock, pin or
 * UART need be known. It is slow, and without a debugger that serves semihosting the chip faults. */
#define BALLPASS_SEMIHOSTING 1
#include "ballpass_board.h"
#include "ballpass_core.h"

enum { AS_INPUT = 0, AS_OUTPUT = 4 };

static uintptr_t input, output;
static uint8_t received[64];
static size_t received_count, taken_count;

void board_init(void)
{
    input = CORE_OPEN_FILE(":tt", AS_INPUT);
    output = CORE_OPEN_FILE(":tt", AS_OUTPUT);
}

int ballpass_read_byte(void)
{
    if (taken_count == received_count) {
        const uintptr_t unfilled = core_semihost(CORE_READ, input, (uintptr_t)received, sizeof received);
        received_count = unfilled < sizeof received ? sizeof received - unfilled : 0;
        taken_count = 0;
    }
    return taken_count < received_count ? received[taken_count++] : -1;
}

void ballpass_write_byte(uint8_t byte)
{
    (void)core_transfer(CORE_WRITE, output, &byte, 1);
}

void board_wait_for_byte(void) {}
