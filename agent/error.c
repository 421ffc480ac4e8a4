#include "agent/error.h"

#include <errno.h>

bool error_set(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error,
                      g_error_new_valist(AGENT_ERROR, AGENT_ERROR_FAILED, format, arguments));
    va_end(arguments);
    return false;
}

bool error_from_errno(GError **error, const char *format, ...)
{
    const char *cause = g_strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *action = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(error, "%s: %s", action, cause);
}

bool error_canceled(GError **error)
{
    g_set_error_literal(error, AGENT_ERROR, AGENT_ERROR_CANCELED, "canceled");
    return false;
}
