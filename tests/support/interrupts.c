/* Runs a runner's `main` as a demanding firmware would, and writes what it saw to interrupts.bin.
   SysTick fires throughout. Its handler spoils all that a handler may, and relies on r9. */
#include <stddef.h>
#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SYST_CSR REGISTER(0xE000E010)
#define SYST_RVR REGISTER(0xE000E014)
#define CCR REGISTER(0xE000ED14)
#define CPACR REGISTER(0xE000ED88)

enum { OPEN = 1, WRITE = 5, EXIT = 0x18, SUCCESS = 0x20026, FAILURE = 0x20023 };
enum { PAINT = 0x7E57AC1D, PAINTED_WORDS = 8192, SPOILED_WORDS = 16, STACKED_PC = 6, KEPT_PCS = 16384 };
enum { SHORTEST_PERIOD = 600 }; /* ticks, of which an instruction takes one or two */

extern uint32_t stack_top[], static_base[];
extern const char archives_start[];
int main(void);

static struct {
    uint32_t fault_pc, stack_bytes, wrong_r9_pc, interrupts;
    uint32_t pcs[KEPT_PCS];
} seen;
static uint64_t handler_stack[64];

static uintptr_t semihost(uintptr_t operation, const void *arguments)
{
    register uintptr_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static void finish(int status)
{
    static const char path[] = "interrupts.bin";
    SYST_CSR = 0;
    const uint32_t *deepest = stack_top - PAINTED_WORDS;
    while (*deepest == PAINT) {
        deepest++;
    }
    seen.stack_bytes = (uintptr_t)stack_top - (uintptr_t)deepest;
    const uintptr_t opening[] = {(uintptr_t)path, 5, sizeof path - 1};
    const uintptr_t writing[] = {semihost(OPEN, opening), (uintptr_t)&seen, sizeof seen};
    semihost(WRITE, writing);
    semihost(EXIT, (const void *)(status ? FAILURE : SUCCESS));
}

static volatile uint32_t *exception_frame(void)
{
    volatile uint32_t *frame;
    __asm__ volatile("mrs %0, psp" : "=r"(frame));
    return frame;
}

static void on_fault(void)
{
    seen.fault_pc = exception_frame()[STACKED_PC];
    finish(1);
}

/* The instrumentation's hooks end in this too. */
__attribute__((naked)) void spoil_registers(void)
{
    __asm__(".syntax unified\n movs r0, #0x5D\n mvns r1, r0\n lsls r2, r1, #7\n adds r3, r1, r2\n mov r12, r3\n"
#if defined(__ARM_FEATURE_DSP)
            "uadd8 r0, r1, r2\n"
#endif
#if defined(__ARM_FEATURE_MVE)
            "vdup.32 q0, r0\n vdup.32 q1, r1\n vdup.32 q2, r2\n vdup.32 q3, r3\n vmsr p0, r2\n"
#elif defined(__ARM_FP)
            "vmov s0, s1, r0, r1\n"
#endif
            "bx lr");
}

static void on_tick(void)
{
    static uint32_t random;
    volatile uint32_t *const frame = exception_frame();
    const uint32_t pc = frame[STACKED_PC];
    const uint32_t *r9;
    __asm__ volatile("mov %0, r9" : "=r"(r9));
    if (r9 != static_base && pc < (uintptr_t)archives_start) { /* libgcc was built with other flags */
        seen.wrong_r9_pc = pc;
    }
    seen.pcs[seen.interrupts++ % KEPT_PCS] = pc;
    for (volatile uint32_t *word = frame - SPOILED_WORDS; word != frame; word++) {
        *word = *word == PAINT ? PAINT : ~PAINT; /* what was never written still shows the depth */
    }
    random = random * 1664525u + 1013904223u;
    SYST_RVR = SHORTEST_PERIOD + (random >> 23);
    spoil_registers();
}

__attribute__((used)) static void run(void)
{
    for (volatile uint32_t *word = stack_top - PAINTED_WORDS; word != stack_top - 16; word++) {
        *word = PAINT;
    }
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
    CPACR |= 0xFu << 20;
#endif
    CCR |= TRAP_UNALIGNED << 3;
    __asm__ volatile("dsb\n isb\n mov r9, %0" : : "r"(static_base) : "memory");
    SYST_RVR = SHORTEST_PERIOD;
    SYST_CSR = 7;
    finish(main());
}

/* The program gets the process stack, so that the handler's own use does not count. */
__attribute__((naked)) static void start(void)
{
    __asm__(".syntax unified\n ldr r0, =stack_top\n msr psp, r0\n movs r0, #2\n msr control, r0\n isb\n bl run\n .ltorg");
}

__attribute__((section(".first_vectors"), used)) static const struct {
    uint64_t *stack;
    void (*handlers[15])(void);
} vectors = {handler_stack + 64, {start, on_fault, on_fault, [14] = on_tick}};

/* ---- What instrumented code calls ---- */

uintptr_t __stack_chk_guard = 0xFF0A0D00;

void __stack_chk_fail(void)
{
    __builtin_trap();
}

/* Its caller has pushed lr, and its arguments are still in their registers. */
__attribute__((naked)) void __gnu_mcount_nc(void)
{
    __asm__("push {r0, lr}\n ldr r0, [sp, #8]\n mov lr, r0\n ldr r0, [sp, #4]\n str r0, [sp, #8]\n"
            "pop {r0}\n add sp, #4\n pop {pc}");
}

#define HOOK(name) __asm__(".global " #name "\n.thumb_set " #name ", spoil_registers")
HOOK(mcount);
HOOK(__aeabi_unwind_cpp_pr0);
HOOK(__aeabi_unwind_cpp_pr1);
HOOK(__cyg_profile_func_enter);
HOOK(__cyg_profile_func_exit);
HOOK(__sanitizer_cov_trace_pc);
HOOK(__gcov_init);
HOOK(__gcov_exit);
HOOK(__gcov_merge_add);
