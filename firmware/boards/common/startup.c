/* Start-up for any Cortex-M. An application that takes interrupts puts its table of handlers in the
 * section .vectors.interrupts, which sections.ld places right after the core's. */
#include "ballpass_board.h"

extern uint32_t __stack_bottom[], __stack_top[];
extern uint32_t __data_image[], __data_start[], __data_end[], __bss_start[], __bss_end[];

int main(void);
void Reset_Handler(void);
void HardFault_Handler(void);
void SysTick_Handler(void) __attribute__((weak, alias("HardFault_Handler")));
void report_fault(const uint32_t *stacked);

typedef void (*handler)(void);

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    handler reset;
    handler exceptions[13];
    handler tick;
} vectors = {
    __stack_top,
    Reset_Handler,
    {HardFault_Handler, HardFault_Handler, HardFault_Handler, HardFault_Handler, HardFault_Handler,
     HardFault_Handler, 0, 0, 0, HardFault_Handler, HardFault_Handler, 0, HardFault_Handler},
    SysTick_Handler,
};

void Reset_Handler(void)
{
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
    REGISTER(0xE000ED88u) |= 15u << 20; /* CPACR: allow the FPU, whose registers Helium shares */
    __asm__ volatile("dsb\n isb" ::: "memory");
#endif
    __builtin_memcpy(__data_start, __data_image, (uintptr_t)__data_end - (uintptr_t)__data_start);
    __builtin_memset(__bss_start, 0, (uintptr_t)__bss_end - (uintptr_t)__bss_start);
    (void)main();
    for (;;) {
        board_sleep();
    }
}

__attribute__((weak)) void board_fault(uint32_t pc, uint32_t lr)
{
    (void)pc;
    (void)lr;
}

__attribute__((used)) void report_fault(const uint32_t *stacked)
{
    if ((uintptr_t)stacked < (uintptr_t)__stack_bottom) {
        board_fault(0, 0);
    } else {
        board_fault(stacked[6], stacked[5]);
    }
    for (;;) {
    }
}

/* With the stack nearly or wholly spent, the report starts again from its top. */
__attribute__((naked)) void HardFault_Handler(void)
{
    __asm__ volatile("   mov r0, sp\n"
                     "   ldr r1, =__stack_bottom + 256\n"
                     "   cmp r0, r1\n"
                     "   bhs 1f\n"
                     "   ldr r1, =__stack_top\n"
                     "   mov sp, r1\n"
                     "1: bl report_fault\n"
                     "   .ltorg\n");
}
