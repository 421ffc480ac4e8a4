/* Encodes a buffer as base64, decodes it, and counts the differences. */
#include <stdio.h>
#include <stdlib.h>
static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
static void encode(char *out, const unsigned char *in, size_t n)
{
    for (size_t i = 0; i + 2 < n; i += 3) {
        unsigned v = in[i] << 16 | in[i + 1] << 8 | in[i + 2];
        *out++ = digits[v >> 18];
        *out++ = digits[v >> 12 & 63];
        *out++ = digits[v >> 6 & 63];
        *out++ = digits[v & 63];
    }
}
static int value(char c)
{
    return c >= 'a'   ? c - 'a' + 26
           : c >= 'A' ? c - 'A'
           : c >= '0' ? c - '0' + 52
           : c == '+' ? 62
                      : 63;
}
static void decode(unsigned char *out, const char *in, size_t n)
{
    while (n >= 4) {
        unsigned v = value(in[0]) << 18 | value(in[1]) << 12 | value(in[2]) << 6 | value(in[3]);
        out[0] = v >> 16;
        out[1] = v >> 8;
        out[2] = v;
        in += 4;
        out += 3;
        n -= 4;
    }
}
int main(int argc, char **argv)
{
    size_t n = 3 * (argc > 1 ? atoi(argv[1]) : 500000), wrong = 0, capitals = 0;
    unsigned char *data = malloc(n), *back = malloc(n);
    char *text = malloc(n / 3 * 4);
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < n; i++)
            data[i] = (unsigned)(i + round) * 2654435761u >> 24;
        encode(text, data, n);
        decode(back, text, n / 3 * 4);
        for (size_t i = 0; i < n; i++)
            wrong += data[i] != back[i];
        for (size_t i = 0; i < n / 3 * 4; i++)
            capitals += text[i] >= 'A' && text[i] <= 'Z';
    }
    printf("%zu %zu\n", wrong, capitals);
}
