/* Keeps one user from taking the whole daemon: a rate, and a cap on requests in flight. */
#pragma once

#include "server/settings.h"

struct throttle {
    double allowance; /* requests that may come at once */
    gint64 refilled_ms;
    int in_flight; /* the caller counts these down */
};

enum throttle_verdict { THROTTLE_PASS, THROTTLE_TOO_FAST, THROTTLE_TOO_MANY };

/* Counts a request if it may pass. A zeroed throttle starts with a full allowance. */
enum throttle_verdict throttle_admit(struct throttle *throttle, const struct settings *settings,
                                     gint64 now_ms);
