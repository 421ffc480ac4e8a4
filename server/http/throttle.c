#include "server/http/throttle.h"

#define BURST_SECONDS 5.0

enum throttle_verdict throttle_admit(struct throttle *throttle, const struct settings *settings,
                                     gint64 now_ms)
{
    double earned = (double)MAX(now_ms - throttle->refilled_ms, 0) * settings->rate / 1000;
    throttle->allowance = MIN(throttle->allowance + earned, BURST_SECONDS * settings->rate);
    throttle->refilled_ms = now_ms;
    if (throttle->in_flight >= settings->max_requests)
        return THROTTLE_TOO_MANY;
    if (throttle->allowance < 1)
        return THROTTLE_TOO_FAST;
    throttle->allowance--;
    throttle->in_flight++;
    return THROTTLE_PASS;
}
