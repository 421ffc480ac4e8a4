/* Loops whose iterations meet in the C library's own state. */
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 300 };
static double values[N];
static int marks[N], done;
static jmp_buf escape;

static void show(const char *what)
{
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum = sum * 0.99 + (isnan(values[i]) ? 1 : values[i]) + marks[i];
    printf("%s %a %d\n", what, sum, done);
}

static void at_end(void) { show("exit"); }
static void give_up(int i) { if (i == 200) longjmp(escape, 1); }
static void check(int i) { if (i == 100) exit(3); }

static void memory_stream(void)
{
    char *text;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    for (int i = 0; i < N; i++) {
        fprintf(stream, "%d", i);
        fflush(stream);
        marks[i] = length;
    }
    fclose(stream);
    show("stream");
}

int main(int argc, char **argv)
{
    errno = 0;
    for (int i = 0; i < N; i++)
        values[i] = log(250.0 - i + argc);
    done = errno == EDOM;
    show("errno");

    fesetround(FE_UPWARD);
    for (int i = 0; i < N; i++)
        values[i] = rint((i + argc) / 7.0) + 1.0 / (i + 3 * argc);
    fesetround(FE_TONEAREST);
    show("rounding");

    char words[] = "a bb ccc dddd", line[2000] = "";
    for (int i = 0; i < 4; i++)
        marks[i] = strlen(strtok(i ? NULL : words, " "));
    for (int i = 0; i < N; i++)
        marks[i] += strlen(strcat(line, i & 1 ? "x" : "yz"));
    for (int i = 0; i < N; i++)
        sprintf(line + i, "%d", i);
    for (int i = 0; i < N; i++)
        snprintf(line + 1000, 9, "%d%n", i * i, &marks[i]);
    for (int i = 0; i < N; i++)
        values[i] = frexp(i + line[i], &done);
    show("strings");
    memory_stream();

    if (!setjmp(escape))
        for (int i = 0; i < N; i++) {
            marks[i] = -i;
            done++;
            give_up(i);
        }
    show("longjmp");

    atexit(at_end);
    for (int i = 0; i < N; i++) {
        values[i] = i;
        done += 2;
        check(i);
    }
}
