/* The start of every program that nests.py writes. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct item {
    float x, y;
    uint32_t count;
    uint8_t tag;
    unsigned low : 3, high : 7;
};

static struct item items[4096];
static uint32_t words[4224], bins[64], random_state;
static int shuffled[1024], repeated[1024];
static const int offsets[4] = { -2, 0, 1, 3 };
static uint64_t hash;
static uint32_t (*apply)(uint32_t);

static int unknown(int value)
{
    volatile int hidden = value;
    return hidden;
}

static uint32_t mix(uint32_t x)
{
    x = (x ^ x >> 15) * 2246822519u;
    return x ^ x >> 13;
}

static int to_int(double x)
{
    return x > -16384 && x < 16384 ? (int)x : 7;
}

static int clamp(int x)
{
    if (x < 0)
        return 0;
    return x > 255 ? 255 : x;
}

static double blend(double a, double b)
{
    return 0.25 * a + 0.75 * b;
}

static void bump(uint32_t *word, uint32_t by)
{
    *word += by;
}

static void fill_row(uint32_t *row, int count, uint32_t value)
{
    while (count--)
        *row++ ^= value++;
}

static uint32_t next_random(void)
{
    return random_state = random_state * 1664525 + 1013904223;
}

static uint32_t depth_of(uint32_t x)
{
    return x ? x + 3 * depth_of(x / 2) : 1;
}

/* C does not say which NaN an operation gives. */
static void note(double value)
{
    uint64_t bits = 1;
    if (value == value)
        memcpy(&bits, &value, sizeof bits);
    hash = (hash ^ bits ^ hash >> 29) * 0x9e3779b97f4a7c15u;
}

/* The scaffolding stays serial, so that the compiler's time goes into the nests. */
#define SERIAL _Pragma("weft serial")
#define SCAFFOLDING(type, scale)                                                                   \
    __attribute__((noinline)) static void fill_##type(void *data, size_t bytes, int seed)          \
    {                                                                                              \
        SERIAL for (size_t i = 0; i < bytes / sizeof(type); i++)((type *)data)[i] =                \
            (type)((int)mix(i + 7919 * seed) scale);                                               \
    }                                                                                              \
    __attribute__((noinline)) static void hash_##type(void *data, size_t bytes)                    \
    {                                                                                              \
        SERIAL for (size_t i = 0; i < bytes / sizeof(type); i++) NOTE(((type *)data)[i]);          \
    }
#define NOTE(value) (note(value), note(_Generic((value), uint64_t: (uint32_t)(value), default: 0)))

SCAFFOLDING(uint8_t, +0)
SCAFFOLDING(int8_t, +0)
SCAFFOLDING(int16_t, +0)
SCAFFOLDING(uint16_t, +0)
SCAFFOLDING(int32_t, +0)
SCAFFOLDING(uint32_t, +0)
SCAFFOLDING(uint64_t, +0)
SCAFFOLDING(float, % 999 / 7.0)
SCAFFOLDING(double, % 999 / 7.0)

#define FILL(array, type, seed) fill_##type(array, sizeof array, seed)
#define HASH(array, type) hash_##type(array, sizeof array)

/* Rows may overlap, or be the same. */
#define POINT_ROWS(rows, start, stride, period)                                                    \
    ({                                                                                             \
        SERIAL for (int row = 0; row < 64; row++) rows[row] = start + row % period * stride;       \
        rows;                                                                                      \
    })

static void reset(void)
{
    SERIAL for (int i = 0; i < 4096; i++) items[i] =
        (struct item){ i % 89, i % 13 - 6.5f, mix(i), i * 7, i, i / 3 };
    SERIAL for (int i = 0; i < 1024; i++)
    {
        shuffled[i] = (i * 37 + 11) % 1024;
        repeated[i] = mix(i) % 64;
    }
    FILL(words, uint32_t, 99);
    memset(bins, 0, sizeof bins);
    random_state = 1;
    apply = mix;
    hash = 0;
}

__attribute__((noinline)) static void report(int nest)
{
    SERIAL for (int i = 0; i < 4096; i++)
    {
        note(items[i].x);
        note(items[i].y);
        note(items[i].count +
             4294967296.0 * (items[i].tag << 10 | items[i].low << 7 | items[i].high));
    }
    HASH(words, uint32_t);
    HASH(bins, uint32_t);
    printf("nest %d: %016llx\n", nest, (unsigned long long)hash);
}
