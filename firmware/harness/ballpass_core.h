/* What the harness asks of the core: its cycle counter, its stack, a reset and semihosting.
 * On anything but a Cortex-M these do nothing, so the harness also runs on a host. */
#ifndef BALLPASS_CORE_H
#define BALLPASS_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'

#define CORE_REGISTER(address) (*(volatile uint32_t *)(address))
#define CORE_CPUID CORE_REGISTER(0xE000ED00u)
#define CORE_AIRCR CORE_REGISTER(0xE000ED0Cu)
#define CORE_CFSR CORE_REGISTER(0xE000ED28u)
#define CORE_DEMCR CORE_REGISTER(0xE000EDFCu)
#define CORE_DWT_CTRL CORE_REGISTER(0xE0001000u)
#define CORE_DWT_CYCCNT CORE_REGISTER(0xE0001004u)
#define CORE_DWT_LAR CORE_REGISTER(0xE0001FB0u)

/* Asked at run time, because code built for an M0 also runs on larger cores. */
static inline bool core_is_mainline(void)
{
    return ((CORE_CPUID >> 16) & 15u) == 15u;
}

static inline void core_start_cycle_counter(void)
{
    if (core_is_mainline()) {
        CORE_DEMCR |= 1u << 24;
        CORE_DWT_LAR = 0xC5ACCE55u; /* the M7 locks its DWT; other cores ignore the key */
        CORE_DWT_CTRL |= 1u;
    }
}

static inline uint32_t core_cycles(void)
{
    return core_is_mainline() ? CORE_DWT_CYCCNT : 0;
}

static inline uint32_t core_fault_status(void)
{
    return core_is_mainline() ? CORE_CFSR : 0;
}

static inline void core_reset(void)
{
    __asm__ volatile("dsb" ::: "memory");
    CORE_AIRCR = 0x05FA0004u | (CORE_AIRCR & 0x700u);
    __asm__ volatile("dsb" ::: "memory");
}

#else

static inline void core_start_cycle_counter(void) {}
static inline uint32_t core_cycles(void) { return 0; }
static inline uint32_t core_fault_status(void) { return 0; }
static inline void core_reset(void) {}

#endif

/* Define BALLPASS_STACK_BOTTOM as the linker's symbol for the stack's lowest address to measure stack use. */
#ifdef BALLPASS_STACK_BOTTOM

extern uint32_t BALLPASS_STACK_BOTTOM[];
#define CORE_STACK_PAINT 0xA55AC33Cu

/* These are always inlined, since a frame of their own would lie in the part that they measure. */
__attribute__((always_inline)) static inline uintptr_t core_paint_stack(void)
{
    uintptr_t top;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (volatile uint32_t *word = BALLPASS_STACK_BOTTOM; (uintptr_t)word < top; word++) {
        *word = CORE_STACK_PAINT;
    }
    return top;
}

__attribute__((always_inline)) static inline uint32_t core_stack_used(uintptr_t top)
{
    const volatile uint32_t *word = BALLPASS_STACK_BOTTOM;
    while ((uintptr_t)word < top && *word == CORE_STACK_PAINT) {
        word++;
    }
    return (uintptr_t)word < top ? (uint32_t)(top - (uintptr_t)word) : 0;
}

#else

static inline uintptr_t core_paint_stack(void) { return 0; }
static inline uint32_t core_stack_used(uintptr_t top) { return (uint32_t)top; }

#endif

/* Semihosting faults when no emulator or debugger serves it, so it is used only when the host asks. */
#ifdef BALLPASS_SEMIHOSTING

enum { CORE_OPEN = 1, CORE_CLOSE = 2, CORE_WRITE = 5, CORE_READ = 6 };
enum { CORE_TO_READ = 1, CORE_TO_WRITE = 5 };

static inline uintptr_t core_semihost(uintptr_t operation, uintptr_t first, uintptr_t second, uintptr_t third)
{
    const uintptr_t arguments[3] = {first, second, third};
    register uintptr_t r0 __asm__("r0") = operation;
    register const uintptr_t *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

/* The name must be a string literal. */
#define CORE_OPEN_FILE(name, mode) core_semihost(CORE_OPEN, (uintptr_t)(name), (mode), sizeof(name) - 1u)

static inline bool core_transfer(uintptr_t operation, uintptr_t file, void *data, size_t length)
{
    return core_semihost(operation, file, (uintptr_t)data, length) == 0;
}

static inline void core_close_file(uintptr_t file)
{
    (void)core_semihost(CORE_CLOSE, file, 0, 0);
}

#endif

#endif
