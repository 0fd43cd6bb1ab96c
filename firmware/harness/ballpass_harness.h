/* The test harness: answers `ballpass verify`, `ballpass bench` and the pytest plugin over any byte stream.
 *
 * To use it in your own firmware, compile the files named ballpass_*.c in this folder, supply the first
 * two functions, and call ballpass_harness_poll() from your main loop. */
#ifndef BALLPASS_HARNESS_H
#define BALLPASS_HARNESS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* You supply this. Returns the next byte from the host, or -1 if none is waiting. */
int ballpass_read_byte(void);

/* You supply this. Sends one byte to the host, waiting for room if need be. */
void ballpass_write_byte(uint8_t byte);

/* Reads the bytes that are waiting, and answers each request that they complete. */
void ballpass_harness_poll(void);

/* Runs the model's self-test in the harness's workspace. */
bool ballpass_harness_self_test(void);

/* Optional: call it from a fault handler with the stacked PC and LR. It reports them until the host
 * asks for a reset, and never returns. */
void ballpass_harness_fault(uint32_t pc, uint32_t lr);

#ifdef __cplusplus
}
#endif

#endif
