ENTRY(reset)
SECTIONS
{
    .text CODE : { KEEP(*(.vectors)) *(.text*) *(.rodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    .bss RAM (NOLOAD) : { *(.bss*) *(COMMON) }
    stack_top = RAM + 512K;
}
