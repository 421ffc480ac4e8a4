/* Works a little, and then ends as its argument says. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int table[1 << 16], other[1 << 16];
static volatile int flag;

__attribute__((noinline)) static void fill(int *array, int value)
{
    for (int i = 0; i < 1 << 16; i++)
        array[i] = i * value; /* fill */
}

static void prepare(int value)
{
    fill(table, value);
}

__attribute__((noinline)) static int recurse(volatile int *before)
{
    volatile int here = *before + 1;
    return recurse(&here) + here;
}

static void say_goodbye(void)
{
    puts("goodbye");
}

int main(int argc, char **argv)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    const char *how = argv[1];
    prepare(argc);
    for (int i = 0; i < 1 << 16; i++)
        other[i] = table[i * 17 % (1 << 16)]; /* scatter */
    printf("%d\n", other[argc]);
    fflush(stdout);
    atexit(say_goodbye);
    if (strcmp(how, "crash") == 0)
        *(volatile int *)(size_t)argc = 0;
    if (strcmp(how, "recurse") == 0)
        return recurse(&flag);
    if (strcmp(how, "_exit") == 0)
        _exit(4);
    if (strcmp(how, "loop") == 0)
        for (;;)
            fill(other, flag);
    if (strcmp(how, "mutex") == 0)
        for (;;)
            pthread_mutex_lock(&mutex); /* mutex */
    if (strcmp(how, "spin") == 0)
        while (!flag) /* spin */
            ;
    if (strcmp(how, "hog") == 0)
        printf("%p\n", malloc(300 << 20)); /* hog */
    return 3 + (getenv("no such variable") != NULL);
}
