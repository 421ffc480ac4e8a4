#include "runtime/sim/libc/clocks.h"

#include "runtime/sim/engine.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/time.h>

enum {
    NS_PER_S = 1000000000,
    START_OF_RUN_S = 1577836800, /* every run starts at the first second of 2020 */
};

/* The service compares two builds with the C library's clocks pinned; simulated ones would differ.
 */
static bool is_pinned(void)
{
    static int pinned = -1;
    if (pinned < 0)
        pinned = getenv("WEFT_PINNED") != NULL;
    return pinned;
}

static int read_clock(clockid_t clock, struct timespec *now)
{
    if (is_pinned())
        return clock_gettime(clock, now);
    uint64_t ns = (uint64_t)machine_cycles_to_ns(engine_now());
    bool is_date = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
    now->tv_sec = (time_t)(ns / NS_PER_S) + (is_date ? START_OF_RUN_S : 0);
    now->tv_nsec = (long)(ns % NS_PER_S);
    return 0;
}

uint64_t clocks_time_after(const struct timespec *interval)
{
    if (!interval)
        return FOREVER;
    double ns = (double)interval->tv_sec * NS_PER_S + (double)interval->tv_nsec;
    return engine_now() + machine_ns_to_cycles(ns + 1);
}

uint64_t clocks_time_at(clockid_t clock, const struct timespec *when)
{
    struct timespec now;
    if (!when)
        return FOREVER;
    read_clock(clock, &now);
    return clocks_time_after(
        &(struct timespec){ when->tv_sec - now.tv_sec, when->tv_nsec - now.tv_nsec });
}

SIM_REPLACES int weftsim_clock_gettime(clockid_t clock, struct timespec *now)
{
    return read_clock(clock, now);
}

SIM_REPLACES int weftsim_timespec_get(struct timespec *now, int base)
{
    if (is_pinned())
        return timespec_get(now, base);
    return base == TIME_UTC && read_clock(CLOCK_REALTIME, now) == 0 ? base : 0;
}

SIM_REPLACES int weftsim_gettimeofday(struct timeval *now, struct timezone *zone)
{
    if (is_pinned())
        return gettimeofday(now, zone);
    struct timespec exact;
    read_clock(CLOCK_REALTIME, &exact);
    if (now)
        TIMESPEC_TO_TIMEVAL(now, &exact);
    if (zone)
        *zone = (struct timezone){ 0 };
    return 0;
}

SIM_REPLACES time_t weftsim_time(time_t *result)
{
    if (is_pinned())
        return time(result);
    struct timespec now;
    read_clock(CLOCK_REALTIME, &now);
    if (result)
        *result = now.tv_sec;
    return now.tv_sec;
}

SIM_REPLACES clock_t weftsim_clock(void)
{
    if (is_pinned())
        return clock();
    return (clock_t)(uint64_t)(machine_cycles_to_ns(engine_now()) * CLOCKS_PER_SEC / NS_PER_S);
}

static int sleep_for(const struct timespec *interval, struct timespec *left)
{
    if (interval->tv_sec < 0 || interval->tv_nsec < 0 || interval->tv_nsec >= NS_PER_S)
        return fail_with(EINVAL);
    /* Other processes and alarms live in real time. */
    if (engine_expects_outside_event() && nanosleep(interval, left) != 0)
        return -1;
    engine_wait(engine.current, ACTIVITY_SYNC_WAIT, "time to pass", clocks_time_after(interval));
    return 0;
}

SIM_REPLACES int weftsim_nanosleep(const struct timespec *interval, struct timespec *left)
{
    return sleep_for(interval, left);
}

SIM_REPLACES int weftsim_thrd_sleep(const struct timespec *interval, struct timespec *left)
{
    return sleep_for(interval, left);
}

SIM_REPLACES int weftsim_usleep(unsigned us)
{
    return sleep_for(&(struct timespec){ us / 1000000, (long)(us % 1000000) * 1000 }, NULL);
}

SIM_REPLACES unsigned weftsim_sleep(unsigned seconds)
{
    struct timespec left = { 0 };
    sleep_for(&(struct timespec){ (time_t)seconds, 0 }, &left);
    return (unsigned)left.tv_sec;
}
