/* Frames on the link: a payload and its CRC-32, escaped and delimited as in SLIP (RFC 1055). */
#ifndef BALLPASS_FRAME_H
#define BALLPASS_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A header word, an offset, a count, 512 samples and the CRC. */
#define BALLPASS_FRAME_BYTES 1040u

/* All zeros is a receiver that is ready for use. */
typedef struct {
    union {
        uint8_t bytes[BALLPASS_FRAME_BYTES];
        int16_t samples[BALLPASS_FRAME_BYTES / 2u];
        uint32_t words[BALLPASS_FRAME_BYTES / 4u];
    } payload;
    size_t length;
    bool escaped;
    bool overflowed;
} ballpass_receiver;

/* Continues the CRC-32 of zlib; start from 0. */
uint32_t ballpass_crc32(uint32_t crc, const void *data, size_t length);

/* Takes one byte. Returns the payload's length when the byte completes a sound frame, and otherwise 0. */
size_t ballpass_frame_receive(ballpass_receiver *receiver, uint8_t byte);

/* A frame is sent as it is made, through ballpass_write_byte(). */
void ballpass_frame_begin(void);
void ballpass_frame_add(const void *data, size_t length);
void ballpass_frame_add_word(uint32_t word);
void ballpass_frame_end(void);

#endif
