/* Encrypts a message with XTEA in counter mode, and decrypts it again. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void encipher(uint32_t block[2], const uint32_t key[4])
{
    uint32_t left = block[0], right = block[1], sum = 0;
    for (int round = 0; round < 32; round++) {
        left += (((right << 4) ^ (right >> 5)) + right) ^ (sum + key[sum & 3]);
        sum += 0x9E3779B9;
        right += (((left << 4) ^ (left >> 5)) + left) ^ (sum + key[(sum >> 11) & 3]);
    }
    block[0] = left;
    block[1] = right;
}

static void apply_stream(unsigned char *data, size_t length, const uint32_t *key, uint32_t nonce)
{
    for (size_t offset = 0; offset < length; offset += 8) {
        uint32_t block[2] = { nonce, (uint32_t)(offset / 8) };
        encipher(block, key);
        for (size_t i = 0; i < 8 && offset + i < length; i++)
            data[offset + i] ^= block[i / 4] >> (i % 4 * 8);
    }
}

int main(void)
{
    static const uint32_t key[4] = { 0x01234567, 0x89abcdef, 0xfedcba98, 0x76543210 };
    size_t length = 500003, wrong = 0;
    unsigned char *message = malloc(length);
    if (!message)
        return 1;
    for (size_t i = 0; i < length; i++)
        message[i] = 'a' + i % 26;
    apply_stream(message, length, key, 42);
    uint32_t sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += message[i] * (uint32_t)i;
    apply_stream(message, length, key, 42);
    for (size_t i = 0; i < length; i++)
        if (message[i] != 'a' + i % 26)
            wrong++;
    printf("%08x, %zu wrong\n", sum, wrong);
    free(message);
    return 0;
}
