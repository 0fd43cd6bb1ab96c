/* Functions written wholly in assembly, for GCC and Clang. */
#ifndef BALLPASS_ASSEMBLY_H
#define BALLPASS_ASSEMBLY_H

#include <stdint.h>

#if defined(__thumb2__)
#define BALLPASS_R9_IF_FREE "=h"
#else
#define BALLPASS_R9_IF_FREE "=r" /* no routine for these cores asks */
#endif

#if defined(__ARM_FEATURE_BTI_DEFAULT)
#define BALLPASS_LANDING_PAD "bti\n"
#else
#define BALLPASS_LANDING_PAD ""
#endif

/* An assembly routine has a section of its own, where no option can make the compiler add code to it, as stack
   protection and profiling do to naked functions. The C function around it is never called: it gives the
   assembler the core's features, even under link-time optimisation. */
#define BALLPASS_ASSEMBLY(routine, code) \
    static __attribute__((used)) void routine##_definition(void) \
    { \
        uint32_t r9_or_r10; \
        __asm__ volatile( \
            ".pushsection .text." #routine ", \"ax\", %%progbits\n" \
            ".global " #routine "\n.hidden " #routine "\n.type " #routine ", %%function\n" \
            ".syntax unified\n.balign 4\n.thumb_func\n" \
            #routine ":\n" BALLPASS_LANDING_PAD code \
            ".size " #routine ", . - " #routine "\n.popsection" \
            : BALLPASS_R9_IF_FREE(r9_or_r10) : : "r8", "r11", "r12", "lr"); \
        __asm__ volatile("" : : : "r8", "r10", "r11"); /* only r9 may be the PIC register: use -mpic-register=r9 */ \
    }
#pragma GCC diagnostic ignored "-Woverlength-strings"

/* No macro tells of -ffixed-r9, so the compiler is asked for a register, and never gives a reserved one. A
   routine's second form leaves r9 alone. It also reads no literals from the code. */
#define BALLPASS_IF_R9_IS_FREE ".ifc %0,r9\n"
#if defined(BALLPASS_EXECUTE_ONLY)
#undef BALLPASS_IF_R9_IS_FREE
#define BALLPASS_IF_R9_IS_FREE ".if 0\n"
#endif

#endif
