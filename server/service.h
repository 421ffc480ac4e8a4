/* The parts of a running daemon that handlers reach. */
#pragma once

#include "server/settings.h"

#include <stdatomic.h>

/* Announced when the built-in worker has brought its boards. */
#define TOPIC_WORKER "worker"

struct service {
    const struct settings *settings;
    struct store *store;
    struct access *access;
    struct dispatcher *dispatcher;

    /* Written by the loop, for /metrics. */
    atomic_llong connections;
    atomic_llong requests_in_flight;
    atomic_llong responses[6]; /* by the status's first digit */
};
