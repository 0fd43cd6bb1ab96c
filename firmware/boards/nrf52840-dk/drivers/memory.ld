/* The last two pages of flash hold the baseline. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 0xFE000
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 0x40000
}

STACK_BYTES = 4096;
