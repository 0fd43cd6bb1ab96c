/* What a board supplies, beside the two byte functions of ballpass_harness.h. */
#ifndef BALLPASS_BOARD_H
#define BALLPASS_BOARD_H

#include <stdint.h>

#include "ballpass_harness.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

/* Sets up the clock, and the UART at 115,200 baud, 8N1. */
void board_init(void);

/* May sleep until a byte arrives, and may return at any time. */
void board_wait_for_byte(void);

/* The application may define this to hear of a fault. Both are 0 if the stack overflowed. */
void board_fault(uint32_t pc, uint32_t lr);

/* Use it for every `wfi`. With DBG_SLEEP set, as probes leave it, an STM32 can fetch wrong instructions on
 * waking. ST's errata ask for three `nop` on the F405 and F407, and an `isb` on the G4. */
static inline void board_sleep(void)
{
    __asm__ volatile("dsb\n wfi\n nop\n nop\n nop\n isb" ::: "memory");
}

/* Sleeps until the interrupt is pending, without taking it. Emulators run far faster than when polled. */
static inline void board_sleep_until(uint32_t interrupt)
{
    const uint32_t offset = 4u * (interrupt / 32u);
    const uint32_t bit = 1u << (interrupt % 32u);
    __asm__ volatile("cpsid i" ::: "memory");
    REGISTER(0xE000E100u + offset) = bit; /* enable */
    board_sleep();
    REGISTER(0xE000E180u + offset) = bit; /* disable */
    REGISTER(0xE000E280u + offset) = bit; /* clear pending */
    __asm__ volatile("dsb\n isb\n cpsie i" ::: "memory");
}

#endif
