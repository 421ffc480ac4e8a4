/* Once a process has a second thread, the C library locks a stream for each getc and putc, which
 * makes them several times slower. Pieces use streams only in turn, so weftcc links this, with the
 * functions wrapped, into programs that have no threads of their own. A failed assertion may use
 * stderr at any time, so that keeps its lock. */
#include <stdio.h>
#include <stdio_ext.h>

static FILE *without_lock(FILE *stream)
{
    if (stream)
        __fsetlocking(stream, FSETLOCKING_BYCALLER);
    return stream;
}

__attribute__((constructor(101))) static void unlock_standard_streams(void)
{
    without_lock(stdin);
    without_lock(stdout);
}

#define WRAP(name, parameters, arguments)                                                          \
    FILE *__real_##name parameters;                                                                \
    FILE *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return without_lock(__real_##name arguments);                                              \
    }

WRAP(fopen, (const char *path, const char *mode), (path, mode))
WRAP(fopen64, (const char *path, const char *mode), (path, mode))
WRAP(freopen, (const char *path, const char *mode, FILE *stream), (path, mode, stream))
WRAP(fdopen, (int file, const char *mode), (file, mode))
WRAP(popen, (const char *command, const char *mode), (command, mode))
WRAP(tmpfile, (void), ())
