#include "agent/boards/care.h"

#include "agent/boards/remote.h"
#include "agent/error.h"
#include "agent/files.h"
#include "agent/flag.h"
#include "agent/process.h"
#include "api/bounds.h"

#include <poll.h>
#include <sys/eventfd.h>

#define HOOK_MS 120000
#define BOOT_PROBE_EVERY_MS 1000
#define CONSOLE_BYTES (16 * KIB)
#define MESSAGE_BYTES 500

/* Returns the end of what the hook printed, or NULL if it failed. A missing hook succeeds. */
static GString *run_hook(const struct board *board, enum hook hook, GError **error)
{
    static const char *const names[HOOK_COUNT] = { "before", "after", "health", "power_cycle",
                                                   "console" };
    if (!board->hooks[hook])
        return g_string_new(NULL);
    AUTO_FD int log = file_from_bytes("", 0, error);
    g_autofree char *name = g_strndup(board->name, strcspn(board->name, "+"));
    g_autofree char *variable = g_strconcat("WEFT_BOARD=", name, NULL);
    struct command command = { .argv = (const char *[]){ "sh", "-c", board->hooks[hook], NULL },
                               .environment = (const char *[]){ variable, NULL },
                               .limits = { .time_ms = HOOK_MS, .output_bytes = 64 * MIB },
                               .input = -1,
                               .outputs = { log, log },
                               /* What `before` took, `after` must give back. */
                               .cancel = hook == HOOK_AFTER ? -1 : board->stop };
    struct outcome outcome;
    if (log < 0 || !process_run(&command, &outcome, error))
        return NULL;
    if (outcome.exit_code == 0)
        return file_tail(log, CONSOLE_BYTES);
    g_autoptr(GString) said = file_tail(log, MESSAGE_BYTES);
    g_set_error(error, AGENT_ERROR, AGENT_ERROR_MACHINE, "the %s hook %s%s%s", names[hook],
                outcome.limit == OVER_TIME ? "did not end" : "failed", said->len ? ": " : "",
                g_strchomp(said->str));
    return NULL;
}

static bool hook_succeeds(const struct board *board, enum hook hook, GError **error)
{
    g_autoptr(GString) said = run_hook(board, hook, error);
    return said != NULL;
}

GString *care_read_console(const struct board *board)
{
    g_autoptr(GError) failure = NULL;
    GString *log = board->hooks[HOOK_CONSOLE] ? run_hook(board, HOOK_CONSOLE, &failure) : NULL;
    return failure ? g_string_new(failure->message) : log;
}

static void set_problem(struct board *board, const char *problem)
{
    g_mutex_lock(&board->lock);
    bool changed = g_strcmp0(board->problem, problem) != 0;
    g_free(board->problem);
    board->problem = g_strdup(problem);
    g_mutex_unlock(&board->lock);
    if (changed && board->on_change) {
        g_message("board %s: %s", board->name, problem ? problem : "in service");
        board->on_change(board->context);
    }
}

void care_attach(struct board *board, int stop, void (*on_change)(void *context), void *context)
{
    board->problem = g_strdup("not checked yet");
    board->stop = stop;
    board->wake = flag_new();
    board->on_change = on_change;
    board->context = context;
}

bool care_probe(struct board *board, GError **error)
{
    return remote_clean(&board->runner, board->name, board->stop, error) &&
           hook_succeeds(board, HOOK_HEALTH, error);
}

static bool power_cycle(struct board *board, GError **error)
{
    if (!hook_succeeds(board, HOOK_POWER_CYCLE, error))
        return false;
    gint64 deadline_us = g_get_monotonic_time() + (gint64)(board->boot_s * G_USEC_PER_SEC);
    while (!flag_wait(board->stop, BOOT_PROBE_EVERY_MS) && g_get_monotonic_time() < deadline_us)
        if (care_probe(board, NULL))
            return true;
    if (care_probe(board, error))
        return true;
    g_prefix_error(error, "a power cycle did not help: ");
    return false;
}

static bool is_retired(struct board *board)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&board->lock);
    return board->faults >= board->max_faults;
}

/* Returns whether the board is well. */
static bool check(struct board *board, bool may_power_cycle)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&board->busy);
    g_autoptr(GError) failure = NULL;
    if (is_retired(board))
        return false;
    if (!care_probe(board, &failure) && may_power_cycle && board->hooks[HOOK_POWER_CYCLE] &&
        !flag_wait(board->stop, 0)) {
        g_autofree char *problem = g_strconcat("power cycling: ", failure->message, NULL);
        set_problem(board, problem);
        g_clear_error(&failure);
        power_cycle(board, &failure);
    }
    if (!flag_wait(board->stop, 0))
        set_problem(board, failure ? failure->message : NULL);
    return !failure;
}

void care_watch(struct board *board)
{
    struct pollfd flags[] = { { .fd = board->stop, .events = POLLIN },
                              { .fd = board->wake, .events = POLLIN } };
    /* One power cycle for each illness: a board that stays down may be on somebody's bench. */
    for (bool well = true; !flags[0].revents && !board->lacks;) {
        well = check(board, well);
        eventfd_t wakes;
        if (poll(flags, G_N_ELEMENTS(flags), (int)(board->health_every_s * 1000)) > 0 &&
            flags[1].revents)
            eventfd_read(board->wake, &wakes);
    }
}

bool care_begin(struct board *board, GError **error)
{
    g_mutex_lock(&board->busy);
    g_mutex_lock(&board->lock);
    bool in_service = !board->problem ||
                      error_set(error, "%s is out of service: %s", board->name, board->problem);
    g_mutex_unlock(&board->lock);
    board->prepared = in_service && hook_succeeds(board, HOOK_BEFORE, error);
    return board->prepared;
}

static void record_fault(struct board *board, const GError *fault)
{
    g_mutex_lock(&board->lock);
    unsigned faults = ++board->faults;
    g_mutex_unlock(&board->lock);
    g_autofree char *problem =
        is_retired(board)
            ? g_strdup_printf("taken out of service after %u faults in a row, until its agent is "
                              "restarted; the last: %s",
                              faults, fault->message)
            : g_strconcat("being checked after a fault: ", fault->message, NULL);
    set_problem(board, problem);
    flag_raise(board->wake);
}

void care_end(struct board *board, const GError *fault)
{
    g_autoptr(GError) late = NULL;
    if (board->prepared)
        hook_succeeds(board, HOOK_AFTER, &late);
    if (g_error_matches(fault, AGENT_ERROR, AGENT_ERROR_MACHINE) || late) {
        record_fault(board, fault ? fault : late);
    } else if (!fault) {
        g_mutex_lock(&board->lock);
        board->faults = 0;
        g_mutex_unlock(&board->lock);
    }
    g_mutex_unlock(&board->busy);
}
