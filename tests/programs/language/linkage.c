/* Names that reach an object or a function by a way that the code does not show. */
#include <stdarg.h>
#include <stdio.h>

int original[64];
extern int second_name[64] __attribute__((alias("original")));
extern int absent(void) __attribute__((weak));
static _Thread_local int per_thread = 3;
static int scale = 1, cleaned;

__attribute__((constructor)) static void early(void) { scale = 4; }
__attribute__((weak)) int replaceable(int x) { return x + scale++; }
static void clean(int *p) { cleaned += *p; }
inline int halve(int x) { return x / 2; }
extern int halve(int);

static int add_all(int count, ...)
{
    va_list list;
    va_start(list, count);
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += va_arg(list, int);
    va_end(list);
    return sum;
}

int main(void)
{
    for (int i = 0; i < 64; i++)
        original[i] = i * scale + per_thread;
    for (int i = 1; i < 64; i++)
        second_name[i] = replaceable(halve(i));
    for (int i = 0; i < 8; i++) {
        __attribute__((cleanup(clean))) int guard = i;
        if (i & 1)
            continue;
        guard += absent ? absent() : 100;
    }
    int through_asm = 1;
    for (int i = 0; i < 8; i++)
        __asm__("addl %1, %0" : "+r"(through_asm) : "r"(i));
    printf("%d %d %d %d\n", original[0], scale, cleaned, add_all(2, through_asm, second_name[63]));
}
