#include "agent/flag.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

int flag_new(void)
{
    return eventfd(0, EFD_CLOEXEC);
}

void flag_raise(int flag)
{
    eventfd_write(flag, 1);
}

bool flag_wait(int flag, int timeout_ms)
{
    struct pollfd watched = { .fd = flag, .events = POLLIN };
    return TEMP_FAILURE_RETRY(poll(&watched, 1, timeout_ms)) > 0;
}
