/* With -Dfprintf=hashed_fprintf, a program that prints many rounded numbers prints one hash of all
 * their bits instead, when it ends. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static uint64_t hash;

static void mix(uint64_t bits)
{
    hash = (hash ^ hash >> 29 ^ bits) * UINT64_C(0x9e3779b97f4a7c15) + 1;
}

/* Takes %d, %s and the conversions of a double. */
int hashed_fprintf(FILE *stream, const char *format, ...)
{
    (void)stream;
    va_list arguments;
    va_start(arguments, format);
    while ((format = strchr(format, '%'))) {
        format += 1 + strspn(format + 1, "0123456789.l");
        if (*format == 'd') {
            mix(va_arg(arguments, int));
        } else if (*format == 's') {
            mix(strlen(va_arg(arguments, const char *)));
        } else {
            union {
                double value;
                uint64_t bits;
            } number = { va_arg(arguments, double) };
            mix(number.bits);
        }
    }
    va_end(arguments);
    return 0;
}

__attribute__((destructor)) static void print_hash(void)
{
    printf("hash %016llx\n", (unsigned long long)hash);
}
