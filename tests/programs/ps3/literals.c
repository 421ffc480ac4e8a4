/* An SPE has its own copies of string literals, and their addresses must not show. */
#include "checksum.h"

enum { COUNT = 5003 };

static const char *const names[] = { "red", "green", "blue" };
static const char *kinds[COUNT];
static uintptr_t addresses[COUNT];
static uint32_t out[COUNT];

#define EACH(statement)                                                                            \
    for (int i = 0; i < COUNT; i++) {                                                              \
        statement;                                                                                 \
    }                                                                                              \
    SHOW(out)

int main(void)
{
    EACH(kinds[i] = names[noise(i) % 3]);
    EACH(out[i] = kinds[i] == names[1]);
    EACH(kinds[i] = names[1] + noise(i) % 5);
    EACH(out[i] = kinds[i] - names[1]);
    EACH(for (const char *at = names[1]; at < kinds[i]; at++) out[i] = out[i] * 31 + *at);
    EACH(addresses[i] = (uintptr_t)names[2] + noise(i) % 4);
    EACH(out[i] = *(const char *)addresses[i]);
    EACH(out[i] = (i % 3 ? kinds[i] : "none")[0]);
    /* This one needs nothing from main memory. */
    EACH(const char *digits = "0123456789"; out[i] = strchr(digits, '0' + i % 10) - digits);
    return 0;
}
