/* What the test firmware and the monitor's application both use of the nRF52840. */
#ifndef BALLPASS_NRF52840_REGISTERS_H
#define BALLPASS_NRF52840_REGISTERS_H

#include "ballpass_board.h"

#define CLOCK_HFCLKSTART REGISTER(0x40000000u)
#define CLOCK_HFCLKSTARTED REGISTER(0x40000100u)
#define NVMC_ICACHECNF REGISTER(0x4001E540u)

#define UARTE(offset) REGISTER(0x40002000u + (offset))
#define UARTE_STARTRX UARTE(0x000u)
#define UARTE_STARTTX UARTE(0x008u)
#define UARTE_ENDRX UARTE(0x110u)
#define UARTE_ENDTX UARTE(0x120u)
#define UARTE_INTENSET UARTE(0x304u)
#define UARTE_ENABLE UARTE(0x500u)
#define UARTE_PSEL_TXD UARTE(0x50Cu)
#define UARTE_PSEL_RXD UARTE(0x514u)
#define UARTE_BAUDRATE UARTE(0x524u)
#define UARTE_RXD_PTR UARTE(0x534u)
#define UARTE_RXD_MAXCNT UARTE(0x538u)
#define UARTE_TXD_PTR UARTE(0x544u)
#define UARTE_TXD_MAXCNT UARTE(0x548u)

enum { TX_PIN = 6, RX_PIN = 8, BAUD_115200 = 0x01D60000 };

/* 64 MHz from the crystal, with the instruction cache on. */
static inline void start_clock(void)
{
    CLOCK_HFCLKSTART = 1;
    while (!CLOCK_HFCLKSTARTED) {
    }
    NVMC_ICACHECNF = 1;
}

#endif
