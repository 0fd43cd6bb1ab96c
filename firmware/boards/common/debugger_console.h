/* The board functions of any chip: the link is the debugger's semihosting console, so no clock, pin or
 * UART need be known. It is slow, and without a debugger that serves semihosting the chip faults. */
#include "ballpass_board.h"

enum { WRITE_CHARACTER = 3, READ_CHARACTER = 7 };

static int ask_debugger(int operation, const uint8_t *argument)
{
    register int r0 __asm__("r0") = operation;
    register const uint8_t *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

void board_init(void) {}

int ballpass_read_byte(void)
{
    return ask_debugger(READ_CHARACTER, 0);
}

void ballpass_write_byte(uint8_t byte)
{
    (void)ask_debugger(WRITE_CHARACTER, &byte);
}

void board_wait_for_byte(void) {}
