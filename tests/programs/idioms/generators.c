/* Random numbers that are drawn all through an iteration's work. */
#include "common.h"

static uint32_t word = 1;
static int masked = -77; /* has bits that its first step drops */
static uint64_t wide = 3, shifted[2] = { 5, 9 };

static uint32_t next_word(void)
{
    return word = word * 1664525u + 1013904223u;
}

static int next_masked(void)
{
    return masked = (int)((masked * 1103515245ul + 12345) & 0x7fffffff);
}

static double next_wide(void)
{
    wide = (6364136223846793005u * wide - 7) % (1ul << 48);
    return (double)wide * 0x1p-48;
}

static double next_shifted(void)
{
    uint64_t a = shifted[0], b = shifted[1];
    shifted[0] = b;
    a ^= a << 23;
    shifted[1] = a ^ b ^ a >> 17 ^ b >> 26;
    return (double)((shifted[1] + b) >> 11) * 0x1p-53;
}

static double polar(void)
{
    double u, v, s;
    do {
        u = 2 * next_shifted() - 1;
        v = 2 * next_shifted() - 1;
        s = u * u + v * v;
    } while (s >= 1 || s == 0);
    return u * sqrt(-2 * log(s) / s);
}

static void fill(int count)
{
    static uint32_t cells[3000];
    uint32_t sum = 0;
    for (int i = 3; i < count; i++) {
        cells[i] = (uint32_t)masked;
        cells[i] ^= (uint32_t)next_masked() >> 3;
    }
    for (int i = 0; i < count; i++)
        for (int k = 0; k < 3; k++)
            cells[i] += next_word() >> (8 + k);
    for (int i = 0; i < count; i++)
        if (cells[i] & 1)
            cells[i] += next_word();
    for (int i = 0; i < count; i++) {
        cells[i] += (uint32_t)(next_wide() * 1e6);
        if (cells[i] % 5 == 0)
            continue;
        cells[i] += (uint32_t)(next_wide() * 1e3);
    }
    for (int i = 0; i < count; i++) {
        word = (word & 0xffff) * 69069u + 1;
        sum += word ^ cells[i];
    }
    printf("%x %x %d %lx\n", sum, word, masked, (unsigned long)wide);
}

static void hash(int count)
{
    static signed char bytes[3000];
    uint32_t small = 5381, seen = 0;
    uint64_t large = 7, narrowed = 1;
    for (int i = 0; i < count; i++)
        bytes[i] = (signed char)(i * i);
    for (int i = 1; i < count; i += 2)
        small = (small << 5) + small + bytes[i];
    for (int i = 0; i < count; i++)
        large = large * 0xcbf29ce484222325u - bytes[i];
    for (int i = 0; i < count; i++)
        narrowed = (uint32_t)narrowed * 31u + bytes[i];
    for (int i = 0; i < count; i++) {
        small = small * 31 + bytes[i];
        seen |= small;
    }
    printf("%x %x %lx %lx\n", small, seen, (unsigned long)large, (unsigned long)narrowed);
}

static void simulate(int paths, int steps)
{
    double total = 0;
    for (int p = 0; p < paths; p++) { /* parallel */
        double price = 1;
        for (int t = 0; t < steps; t++)
            price *= exp(0.01 * (next_wide() - next_wide()));
        total += price;
    }
    for (int p = 0; p < paths; p++) { /* parallel */
        double price = 1;
        for (int t = 0; t < steps - p % 7; t++)
            price *= exp(0.01 * polar());
        total += price;
    }
    long far = 0;
    for (int p = 0; p < paths; p++) { /* parallel */
        int x = 0;
        for (int t = p % 3; t < steps; t++)
            x += (next_masked() >> 20) % 3 - 1;
        far += x * x;
    }
    /* The work decides how many numbers are drawn. */
    for (int p = 0; p < paths; p++) { /* serial */
        double height = 1;
        while (height < 3)
            height *= exp(next_word() * 0x1p-34);
        total += height;
    }
    printf("%a %ld %x %d %lx %lx\n", total, far, word, masked, (unsigned long)wide,
           (unsigned long)shifted[1]);
}

int main(void)
{
    static const int counts[] = { 700, 0, 3, 4, 128, 131, 257, 3000 };
    for (int i = 0; i < 8; i++) {
        fill(size(counts[i]));
        hash(size(counts[i]));
    }
    simulate(size(900), size(70));
    simulate(size(300), size(1));
    simulate(size(300), size(-1));
}
