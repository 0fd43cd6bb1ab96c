ENTRY(reset)
SECTIONS
{
    .text CODE : {
        KEEP(*(.first_vectors)) KEEP(*(.vectors))
        *(EXCLUDE_FILE(*.a:*) .text*)
        archives_start = .;
        *(.text*) *(.rodata*)
    }
    .ARM.exidx : { *(.ARM.exidx*) }
    . = RAM;
    .got : { static_base = .; *(.got*) }
    .data : { *(.data*) }
    .bss (NOLOAD) : { *(.bss*) *(COMMON) }
    stack_top = RAM + 512K;
}
