/* The agent's errors. Any error that is not the job's own fault is an infrastructure fault. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define AGENT_ERROR (g_quark_from_static_string("weft-agent"))

enum agent_error {
    AGENT_ERROR_FAILED,
    AGENT_ERROR_CANCELED, /* the task was canceled, its lease was lost, or the worker is stopping */
    AGENT_ERROR_LIMIT,    /* what the job left behind is past a limit */
    AGENT_ERROR_MACHINE,  /* a board or a build host failed, and may be in any state */
};

/* These return false, so that a function can end with `return error_set(...)`. */
bool error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool error_from_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool error_canceled(GError **error);
