/* The baseline's two slots: the last two pages of flash, which memory.ld keeps free. */
#include "../nrf52840.h"

#define NVMC_READY REGISTER(0x4001E400u)
#define NVMC_CONFIG REGISTER(0x4001E504u)
#define NVMC_ERASEPAGEPARTIAL REGISTER(0x4001E518u)
#define NVMC_ERASEPAGEPARTIALCFG REGISTER(0x4001E51Cu)
enum { READ_ONLY, WRITING, ERASING };

/* Erasing halts the core for 85 ms. In steps, the sampling interrupts run in between and nothing is lost. */
enum { ERASE_STEP_MS = 2, ERASE_STEPS = 45 };

#define PAGE(slot) (0x000FE000u + 0x1000u * (slot))

/* The core is halted while its own flash is busy, so this is no real wait. */
static void finish(void)
{
    __asm__ volatile("dsb\n isb" ::: "memory");
    for (int tries = 0; tries < 8 && !NVMC_READY; tries++) {
    }
}

static void set_mode(uint32_t mode)
{
    NVMC_CONFIG = mode;
    finish();
}

void flash_read(unsigned slot, uint8_t *block, size_t bytes)
{
    for (uint32_t index = 0; index < bytes; index++) {
        block[index] = *(const volatile uint8_t *)(PAGE(slot) + index);
    }
}

void flash_write(unsigned slot, const uint8_t *block, size_t bytes)
{
    NVMC_ERASEPAGEPARTIALCFG = ERASE_STEP_MS;
    set_mode(ERASING);
    for (int step = 0; step < ERASE_STEPS; step++) {
        NVMC_ERASEPAGEPARTIAL = PAGE(slot);
        finish();
    }
    set_mode(WRITING);
    for (uint32_t index = 0; index < bytes; index += 4u) {
        uint32_t word;
        __builtin_memcpy(&word, block + index, sizeof word);
        REGISTER(PAGE(slot) + index) = word;
        finish();
    }
    set_mode(READ_ONLY);
}
