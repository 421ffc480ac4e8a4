/* sizeof of a type whose lengths are known only at run time. */
#include "common.h"

typedef struct {
    char tag;
    double value;
} entry;

typedef struct {
    char parts[3];
} colour;

int main(void)
{
    static size_t sizes[4000];
    int count = size(4000);
    for (int n = 1; n < count; n++) { /* parallel */
        int m = n % 5 + 1;
        size_t all[] = { sizeof(double[n][m]),     sizeof(unsigned short int[n][3][m]),
                         sizeof(const entry[2 * n]), sizeof(char *[n + (m > 2)]),
                         sizeof(long[m]),          sizeof(unsigned long long [ m ] [ n ]),
                         sizeof(unsigned[n]),      sizeof(signed char[n]) };
        for (int k = 0; k < 80; k++)
            sizes[n] = sizes[n] * 1000003 + all[k % 8];
    }
    show("plain", sizes, sizeof sizes);
    for (int n = 1; n < count / 80; n++)
        sizes[n] = sizeof(long double[n]) + 3 * sizeof(float _Complex[n]) + 5 * sizeof(int (*[n])[7]) +
                   7 * sizeof(_Atomic char[n]);
    for (int n = 1, calls = 1; n < count / 80; n++)
        sizes[n] += sizeof(float[calls++]);
    for (int n = 1; n < count; n++)
        sizes[n] += sizeof(_Atomic colour[n]);
    show("odd", sizes, sizeof sizes);
}
