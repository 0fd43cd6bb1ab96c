/* Follows a board's memory.ld, which defines FLASH, RAM and STACK_BYTES. */
ENTRY(Reset_Handler)

SECTIONS
{
    .text : {
        KEEP(*(.vectors))
        KEEP(*(.vectors.interrupts))
        *(.text .text.*)
        *(.rodata .rodata.*)
        . = ALIGN(4);
    } > FLASH

    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    /* The stack comes first, so that an overflow faults instead of overwriting data. */
    .stack (NOLOAD) : ALIGN(8) {
        __stack_bottom = .;
        . += STACK_BYTES;
        __stack_top = .;
    } > RAM

    .data : ALIGN(4) {
        __data_start = .;
        *(.data .data.*)
        . = ALIGN(4);
        __data_end = .;
    } > RAM AT > FLASH
    __data_image = LOADADDR(.data);

    .bss (NOLOAD) : ALIGN(4) {
        __bss_start = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(4);
        __bss_end = .;
    } > RAM AT > RAM

    /* From __bss_end to here is free for the application. */
    __ram_end = ORIGIN(RAM) + LENGTH(RAM);
}
