/* Loops whose trip count is easy to get wrong: huge limits, wrapping counters, mixed signs. */
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define TEST __attribute__((noinline)) static long

static char text[] = "a text of some length";
static int cells[700];

static long unknown(long value)
{
    volatile long hidden = value;
    return hidden;
}

TEST bounded_length(size_t n)
{
    const char *p = text;
    while (n-- && *p)
        p++;
    return p - text + n % 7;
}
TEST down_with_exit(size_t n)
{
    const char *p = text;
    for (; n > 0; n--)
        if (!*p++)
            break;
    return p - text;
}
TEST up_with_exit(size_t n)
{
    size_t i;
    for (i = 0; i < n; i++)
        if (!text[i])
            break;
    return i;
}
TEST inclusive_with_exit(size_t n)
{
    size_t i;
    for (i = 0; i <= n; i++)
        if (!text[i])
            break;
    return i;
}
TEST unequal_with_exit(size_t n)
{
    size_t i;
    for (i = 0; i != n; i++)
        if (!text[i])
            break;
    return i;
}
TEST strided_with_exit(size_t n)
{
    size_t i, k = 0;
    for (i = 0; i < n; i += 3, k++)
        if (i > 30)
            break;
    return i + k;
}
TEST post_test_with_exit(size_t n)
{
    int k = 0;
    do
        if (++k > 9)
            break;
    while (--n);
    return k;
}
TEST long_span(long from, long to)
{
    int k = 0;
    for (long i = from; i <= to; i++)
        if (++k > 9)
            break;
    return k;
}
TEST long_span_down(long from, long to)
{
    int k = 0;
    for (long i = to; i > from; i -= 2)
        if (++k > 9)
            break;
    return k;
}
TEST long_span_unequal(long from, long to)
{
    int k = 0;
    for (long i = from; i != to; i++)
        if (++k > 9)
            break;
    return k;
}
TEST int_span(int from, int to)
{
    int k = 0;
    for (int i = from; i <= to; i++)
        if (++k > 9)
            break;
    return k;
}
TEST high_start(size_t from, size_t to)
{
    long k = 0;
    for (size_t i = from; i < to; i++)
        cells[k++] += i & 7;
    return k;
}
TEST past_zero(unsigned n)
{
    long sum = 0;
    for (unsigned i = n - 1; i < n; i--)
        sum += cells[i] += i;
    return sum;
}
TEST to_minus_one(size_t n)
{
    long sum = 0;
    for (size_t i = n - 1; i != (size_t)-1; i--)
        sum += cells[i] ^= i;
    return sum;
}
TEST byte_round(uint8_t from, uint8_t to)
{
    long k = 0;
    for (uint8_t i = from; i != to; i++)
        k += cells[i]++;
    return k;
}
TEST byte_stride(uint8_t to)
{
    long k = 0;
    for (uint8_t i = 0; i < to; i += 100)
        k += ++cells[i];
    return k;
}
TEST signed_byte(int to)
{
    long k = 0;
    for (int8_t i = 120; i > to; i++)
        k += i;
    return k;
}
TEST byte_once_round(uint8_t n)
{
    long k = 0;
    do
        k += cells[n]++;
    while (--n);
    return k;
}
TEST mixed_signs(int from, unsigned to)
{
    long k = 0;
    for (int i = from; i < to; i++)
        k += cells[i]++;
    return k;
}
TEST word_round(unsigned from)
{
    long k = 0;
    for (unsigned i = from; i >= from; i++)
        k += i & 15;
    return k;
}
TEST word_stride(unsigned from)
{
    long k = 0;
    for (unsigned i = from; i > 10; i += 4)
        k++;
    return k;
}
TEST offset_test(unsigned n)
{
    long k = 0;
    for (unsigned i = 0; i - 2 < n; i++)
        k++;
    return k;
}
TEST blocks(size_t n)
{
    size_t i;
    for (i = 0; i + 4 <= n; i += 4)
        cells[i] += 2;
    return i;
}
TEST remaining(size_t n)
{
    int *p = cells;
    for (; n >= 8; n -= 8, p += 8)
        *p += 1;
    return p - cells + n;
}
TEST meeting(int n)
{
    int i, j;
    for (i = 0, j = n; i < j; i++, j--)
        cells[i] += cells[j];
    return i * 1000 + j;
}
TEST pointers_down(int n)
{
    int *p = cells + n;
    while (p > cells + 2)
        *(p -= 3) += 1;
    return p - cells;
}
TEST huge_step(int step)
{
    long k = 0;
    for (int i = -step; i < step; i += step)
        k += i / 3;
    return k;
}
TEST long_stride(long from, long to, long step)
{
    long k = 0;
    for (long i = from; i < to; i += step)
        k += 1 + (i & 6);
    return k;
}
TEST long_stride_inclusive(long from, long to, long step)
{
    long k = 0;
    for (long i = from; i <= to; i += step)
        k++;
    return k;
}
TEST long_up(long from, long to)
{
    long k = 0;
    for (long i = from; i < to; i += 3)
        cells[k++] += 1;
    return k;
}
TEST long_inclusive(long from, long to)
{
    long k = 0;
    for (long i = from; i <= to; i++)
        cells[k++] += 1;
    return k;
}
TEST long_down_to_one(long to)
{
    long k = 0;
    for (long i = to; i >= 1; i--)
        cells[k++] += 1;
    return k;
}
TEST real_counter(int n)
{
    long k = 0;
    for (float x = 0; x < n; x += 0.1f)
        k++;
    return k;
}

int main(void)
{
    const size_t sizes[] = { 0,       1, 5, SIZE_MAX, SIZE_MAX - 2, SIZE_MAX / 2, SIZE_MAX / 2 + 3,
                             UINT_MAX };
    for (int i = 0; i < 8; i++) {
        size_t n = unknown(sizes[i]);
        printf("sizes %d: %ld %ld %ld %ld %ld %ld %ld %ld\n", i, bounded_length(n),
               down_with_exit(n), up_with_exit(n), inclusive_with_exit(n), unequal_with_exit(n),
               strided_with_exit(n), post_test_with_exit(n), high_start(n - 3, n));
    }
    const long ends[] = { LONG_MIN + 40, -5, 0, 3, LONG_MAX - 40 };
    for (int i = 0; i < 25; i++) {
        long from = unknown(ends[i / 5]), to = unknown(ends[i % 5]);
        printf("ends %d: %ld %ld %ld\n", i, long_span(from, to), long_span_down(from, to),
               long_span_unequal(from, to));
    }
    printf("%ld %ld\n", long_span(unknown(0), unknown(LONG_MAX)),
           int_span(unknown(INT_MIN), unknown(INT_MAX)));
    const long strides[][3] = {
        { 0, LONG_MAX - LONG_MAX / 50, LONG_MAX / 90 },
        { -LONG_MAX, LONG_MAX / 2, LONG_MAX / 40 },
        { 0, 1, LONG_MAX },
        { -LONG_MAX, -5, LONG_MAX },
        { 5, 3, 0 },
        { LONG_MAX, LONG_MIN, 3 },
    };
    for (int i = 0; i < 6; i++) {
        long from = unknown(strides[i][0]), to = unknown(strides[i][1]),
             step = unknown(strides[i][2]);
        printf("strides %d: %ld %ld\n", i, long_stride(from, to, step),
               long_stride_inclusive(from, to, step));
    }
    printf("%ld ", long_up(unknown(LONG_MAX), unknown(LONG_MIN + 20)));
    printf("%ld ", long_inclusive(unknown(LONG_MAX), unknown(LONG_MIN)));
    printf("%ld\n", long_down_to_one(unknown(LONG_MIN)));
    for (int i = 0; i < 40; i += 13) {
        int n = unknown(i);
        printf("%ld ", past_zero(n));
        printf("%ld ", to_minus_one(n));
        printf("%ld ", byte_round(250, n));
        printf("%ld ", byte_stride(210 + n));
        printf("%ld ", signed_byte(-n));
        printf("%ld ", byte_once_round(n));
        printf("%ld ", mixed_signs(n - 14, 30));
        printf("%ld %ld %ld ", word_round(UINT_MAX - n), word_stride(UINT_MAX - n), offset_test(n));
        printf("%ld ", blocks(n));
        printf("%ld ", remaining(n));
        printf("%ld ", meeting(n));
        printf("%ld ", pointers_down(n));
        printf("%ld %ld\n", huge_step(INT_MAX - n), real_counter(n));
    }
}
