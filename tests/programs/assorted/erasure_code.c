// Reed-Solomon parity over GF(256) for stripes of disk blocks, with a CRC-32 of every block.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DATA_BLOCKS 10
#define PARITY_BLOCKS 4
#define ALL_BLOCKS (DATA_BLOCKS + PARITY_BLOCKS)
#ifdef SMALL
#define BLOCK_BYTES 256
#define STRIPES 6
#else
#define BLOCK_BYTES 8192
#define STRIPES 320
#endif

struct stripe {
    uint8_t *block[ALL_BLOCKS];
    uint32_t crc[ALL_BLOCKS];
};

static uint8_t gf_exp[510], gf_log[256];
static uint8_t cauchy[PARITY_BLOCKS][DATA_BLOCKS];
static uint32_t crc_table[256];

static void make_tables(void)
{
    unsigned x = 1;
    for (int i = 0; i < 255; i++) {
        gf_exp[i] = gf_exp[i + 255] = (uint8_t)x;
        gf_log[x] = (uint8_t)i;
        x = x & 0x80 ? x << 1 ^ 0x11d : x << 1;
    }
    for (int p = 0; p < PARITY_BLOCKS; p++)
        for (int d = 0; d < DATA_BLOCKS; d++)
            cauchy[p][d] = gf_exp[255 - gf_log[(DATA_BLOCKS + p) ^ d]];
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t c = byte;
        for (int bit = 0; bit < 8; bit++)
            c = c & 1 ? c >> 1 ^ 0xedb88320u : c >> 1;
        crc_table[byte] = c;
    }
}

static uint8_t gf_multiply(uint8_t a, uint8_t b)
{
    return a && b ? gf_exp[gf_log[a] + gf_log[b]] : 0;
}

static void multiply_add(uint8_t *to, const uint8_t *from, uint8_t factor, size_t length)
{
    const uint8_t *end = from + length;
    while (from < end)
        *to++ ^= gf_multiply(*from++, factor);
}

static uint32_t block_crc(const uint8_t *p, size_t length)
{
    uint32_t crc = ~0u;
    while (length--)
        crc = crc_table[(crc ^ *p++) & 0xff] ^ crc >> 8;
    return ~crc;
}

static void encode(struct stripe *s)
{
    for (int p = 0; p < PARITY_BLOCKS; p++) {
        memset(s->block[DATA_BLOCKS + p], 0, BLOCK_BYTES);
        for (int d = 0; d < DATA_BLOCKS; d++)
            multiply_add(s->block[DATA_BLOCKS + p], s->block[d], cauchy[p][d], BLOCK_BYTES);
    }
    for (int b = 0; b < ALL_BLOCKS; b++)
        s->crc[b] = block_crc(s->block[b], BLOCK_BYTES);
}

/* Whether a lost data block comes back from the others and the first parity block. */
static int can_rebuild(const struct stripe *s, int lost)
{
    uint8_t rest[BLOCK_BYTES], inverse = gf_exp[255 - gf_log[cauchy[0][lost]]];
    memcpy(rest, s->block[DATA_BLOCKS], BLOCK_BYTES);
    for (int d = 0; d < DATA_BLOCKS; d++)
        if (d != lost)
            multiply_add(rest, s->block[d], cauchy[0][d], BLOCK_BYTES);
    for (size_t i = 0; i < BLOCK_BYTES; i++)
        rest[i] = gf_multiply(rest[i], inverse);
    return block_crc(rest, BLOCK_BYTES) == s->crc[lost];
}

int main(void)
{
    static struct stripe stripes[STRIPES];
    uint8_t *disk = malloc((size_t)STRIPES * ALL_BLOCKS * BLOCK_BYTES);
    if (disk == NULL)
        return 1;
    make_tables();
    for (size_t s = 0; s < STRIPES; s++) {
        for (size_t b = 0; b < ALL_BLOCKS; b++)
            stripes[s].block[b] = disk + (s * ALL_BLOCKS + b) * BLOCK_BYTES;
        for (uint32_t i = 0; i < DATA_BLOCKS * BLOCK_BYTES; i++)
            stripes[s].block[0][i] =
                (uint8_t)((i + (uint32_t)s * 7919) * (i | 1) * 2654435761u >> 24);
    }
    for (int s = 0; s < STRIPES; s++)
        encode(&stripes[s]);

    int rebuilt = 0;
    uint32_t check = 0;
    for (int s = 0; s < STRIPES; s++)
        rebuilt += can_rebuild(&stripes[s], s % DATA_BLOCKS);
    for (int s = 0; s < STRIPES; s++)
        for (int b = 0; b < ALL_BLOCKS; b++)
            check = check * 33 + stripes[s].crc[b];
    printf("%d of %d stripes rebuilt, checksum %08x\n", rebuilt, STRIPES, check);
    free(disk);
    return 0;
}
