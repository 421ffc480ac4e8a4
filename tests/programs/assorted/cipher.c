/* XTEA in counter mode over a buffer, and a CRC of each sector. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SECTOR = 4096, SECTORS = 6000 };

static uint32_t crc_table[256];

static void encipher(uint32_t block[2], const uint32_t key[4])
{
    uint32_t a = block[0], b = block[1], sum = 0;
    for (int round = 0; round < 32; round++) {
        a += ((b << 4 ^ b >> 5) + b) ^ (sum + key[sum & 3]);
        sum += 0x9e3779b9;
        b += ((a << 4 ^ a >> 5) + a) ^ (sum + key[sum >> 11 & 3]);
    }
    block[0] = a;
    block[1] = b;
}

static void encrypt(uint8_t *data, size_t bytes, const uint32_t key[4], uint32_t nonce)
{
    for (size_t at = 0; at < bytes; at += 8) {
        uint32_t block[2] = { nonce, (uint32_t)(at / 8) };
        uint8_t stream[8];
        encipher(block, key);
        memcpy(stream, block, 8);
        for (int i = 0; i < 8; i++)
            data[at + i] ^= stream[i];
    }
}

static uint32_t crc(const uint8_t *data, size_t bytes)
{
    uint32_t value = 0xffffffff;
    while (bytes--)
        value = crc_table[(value ^ *data++) & 255] ^ value >> 8;
    return ~value;
}

int main(void)
{
    for (uint32_t i = 0; i < 256; i++) {
        uint32_t c = i;
        for (int k = 0; k < 8; k++)
            c = c & 1 ? 0xedb88320 ^ c >> 1 : c >> 1;
        crc_table[i] = c;
    }
    const uint32_t key[4] = { rand(), 2, 3, 4 };
    size_t bytes = (size_t)SECTOR * SECTORS;
    uint8_t *data = malloc(bytes);
    for (size_t i = 0; i < bytes; i++)
        data[i] = (uint8_t)(i % 251);
    encrypt(data, bytes, key, 77);
    uint32_t all = 0;
    for (int s = 0; s < SECTORS; s++)
        all ^= crc(data + (size_t)s * SECTOR, SECTOR);
    printf("%08x\n", all);
}
