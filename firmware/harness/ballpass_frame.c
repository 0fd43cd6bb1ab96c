#include "ballpass_frame.h"

#include "ballpass_harness.h"

enum { END = 0xC0, ESCAPE = 0xDB, ESCAPED_END = 0xDC, ESCAPED_ESCAPE = 0xDD };

#define CRC_BYTES 4u
/* The CRC of any payload followed by its own CRC. */
#define CRC_RESIDUE 0x2144DF1Cu

static uint32_t outgoing_crc;

uint32_t ballpass_crc32(uint32_t crc, const void *data, size_t length)
{
    static const uint32_t of_nibble[16] = {
        0x00000000u, 0x1DB71064u, 0x3B6E20C8u, 0x26D930ACu, 0x76DC4190u, 0x6B6B51F4u, 0x4DB26158u, 0x5005713Cu,
        0xEDB88320u, 0xF00F9344u, 0xD6D6A3E8u, 0xCB61B38Cu, 0x9B64C2B0u, 0x86D3D2D4u, 0xA00AE278u, 0xBDBDF21Cu,
    };
    const uint8_t *bytes = data;
    crc = ~crc;
    for (size_t index = 0; index < length; index++) {
        crc ^= bytes[index];
        crc = (crc >> 4) ^ of_nibble[crc & 15u];
        crc = (crc >> 4) ^ of_nibble[crc & 15u];
    }
    return ~crc;
}

size_t ballpass_frame_receive(ballpass_receiver *receiver, uint8_t byte)
{
    if (byte == END) {
        const size_t length = receiver->length;
        const bool whole = !receiver->overflowed && !receiver->escaped && length > CRC_BYTES;
        receiver->length = 0;
        receiver->escaped = false;
        receiver->overflowed = false;
        return whole && ballpass_crc32(0, receiver->payload.bytes, length) == CRC_RESIDUE ? length - CRC_BYTES : 0;
    }
    if (receiver->escaped) {
        receiver->escaped = false;
        if (byte == ESCAPED_END) {
            byte = END;
        } else if (byte == ESCAPED_ESCAPE) {
            byte = ESCAPE;
        }
    } else if (byte == ESCAPE) {
        receiver->escaped = true;
        return 0;
    }
    if (receiver->length < BALLPASS_FRAME_BYTES) {
        receiver->payload.bytes[receiver->length++] = byte;
    } else {
        receiver->overflowed = true;
    }
    return 0;
}

void ballpass_frame_begin(void)
{
    outgoing_crc = 0;
    ballpass_write_byte(END); /* parts the frame from any noise or log text before it */
}

void ballpass_frame_add(const void *data, size_t length)
{
    const uint8_t *bytes = data;
    outgoing_crc = ballpass_crc32(outgoing_crc, data, length);
    for (size_t index = 0; index < length; index++) {
        if (bytes[index] == END || bytes[index] == ESCAPE) {
            ballpass_write_byte(ESCAPE);
            ballpass_write_byte(bytes[index] == END ? ESCAPED_END : ESCAPED_ESCAPE);
        } else {
            ballpass_write_byte(bytes[index]);
        }
    }
}

void ballpass_frame_add_word(uint32_t word)
{
    ballpass_frame_add(&word, sizeof word);
}

void ballpass_frame_end(void)
{
    ballpass_frame_add_word(outgoing_crc);
    ballpass_write_byte(END);
}
