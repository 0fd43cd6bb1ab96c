/* The test firmware of a board. */
#include "ballpass_harness.h"
#include "ballpass_board.h"

int main(void)
{
    board_init();
    const char *greeting = ballpass_harness_self_test() ? "ballpass: self-test passed\r\n" : "ballpass: self-test FAILED\r\n";
    while (*greeting != '\0') {
        ballpass_write_byte((uint8_t)*greeting++);
    }
    for (;;) {
        ballpass_harness_poll();
        board_wait_for_byte();
    }
}

void board_fault(uint32_t pc, uint32_t lr)
{
    ballpass_harness_fault(pc, lr);
}
