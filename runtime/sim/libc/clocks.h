/* The program's clocks, which show simulated time. */
#pragma once

#include <stdint.h>
#include <time.h>

/* The simulated time at which `clock` will show `when`; FOREVER for NULL. */
uint64_t clocks_time_at(clockid_t clock, const struct timespec *when);

/* The simulated time when `interval` has passed; FOREVER for NULL. */
uint64_t clocks_time_after(const struct timespec *interval);
