/* A later run of a loop reads what an earlier run has left in its scratch. */
#include <stdio.h>
static long out[4000];
int main(int c, char **v)
{
    int tmp[400], m = 399 + c;
    for (int pass = 0; pass < 2; pass++) {
        int n = pass ? 9 + c : 399 + c; /* pass 1 refreshes only the start of tmp */
        for (int i = 0; i < 4000; i++) {
            for (int j = 0; j < n; j++)
                tmp[j] = i * j + 1;
            long s = 0;
            for (int j = 0; j < m; j++)
                s += tmp[j] % 1001;
            out[i] = s;
        }
        printf("%ld\n", out[5]);
    }
}
