#include "compiler/driver/tune.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compiler/driver/link.h"
#include "compiler/driver/process.h"
#include "compiler/ir/arena.h"

enum { ROUNDS = 3 };

/* Less than this may be noise. A plan that is behind the first by the second factor runs once. */
static const double LEAST_GAIN = 1.03, HOPELESS = 2;

struct candidate {
    struct options options;
    double seconds; /* the best so far; infinite before the first run, and after a failure */
    bool has_failed;
};

static int link_candidate(void *options)
{
    return link_program(options) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static struct candidate *build_candidate(const struct options *options, const char *plan)
{
    struct candidate *candidate = NEW(struct candidate);
    *candidate = (struct candidate){ *options, INFINITY, false };
    candidate->options.plan_name = plan;
    candidate->options.output = work_path("program");
    candidate->options.report_path = work_path("report");
    candidate->options.emit_folder = NULL;
    candidate->has_failed = process_isolate(link_candidate, &candidate->options, NULL) != 0;
    return candidate;
}

static int open_or_fail(const char *path, int mode)
{
    int file = open(path, mode | O_CLOEXEC);
    if (file < 0)
        fail("cannot open %s: %s", path, g_strerror(errno));
    return file;
}

/* Returns the wait status. A simulator tells its own time. */
static int run(const struct options *options, double *seconds)
{
    GPtrArray *words = words_new();
    WORDS_ADD(words, options->output);
    words_extend(words, options->tune_arguments);
    const char *profile = work_path("profile");
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "WEFT_PROFILE", profile, TRUE);
    int input = open_or_fail(options->tune_input ? options->tune_input : "/dev/null", O_RDONLY);
    int output = open_or_fail("/dev/null", O_WRONLY), status;
    g_autoptr(GError) error = NULL;
    GPid pid;
    gint64 start_us = g_get_monotonic_time();
    if (!g_spawn_async_with_fds(NULL, (char **)words->pdata, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                NULL, NULL, &pid, input, output, output, &error))
        fail("--tune: %s", error->message);
    if (waitpid(pid, &status, 0) != pid) {
        kill(pid, SIGKILL);
        fail("--tune was interrupted");
    }
    *seconds = (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC;
    close(input);
    close(output);
    json_auto_t *simulated = options->target->simulated ? json_load_file(profile, 0, NULL) : NULL;
    if (simulated)
        *seconds = json_number_value(json_object_get(simulated, "seconds"));
    return status;
}

/* The candidates take turns, so that a slow spell of the machine's hits them alike. */
static struct candidate *race(GPtrArray *candidates)
{
    struct candidate *first = candidates->pdata[0], *best = first;
    for (int round = 0; round < (first->options.target->simulated ? 1 : ROUNDS); round++)
        FOR_EACH(struct candidate, candidate, candidates) {
            if (candidate->has_failed ||
                (round > 0 && candidate->seconds > HOPELESS * first->seconds))
                continue;
            double seconds;
            candidate->has_failed = run(&candidate->options, &seconds) != 0;
            if (first->has_failed)
                fail("--tune: the program fails with these arguments and this input");
            candidate->seconds =
                candidate->has_failed ? INFINITY : MIN(candidate->seconds, seconds);
        }
    FOR_EACH(struct candidate, candidate, candidates)
        if (candidate->seconds < best->seconds && candidate->seconds * LEAST_GAIN < first->seconds)
            best = candidate;
    return best;
}

bool tune_choose_plan(struct options *options)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    struct candidate *first = build_candidate(options, options->plan_name);
    if (first->has_failed)
        return false;
    g_ptr_array_add(candidates, first);
    json_auto_t *report = json_load_file(first->options.report_path, 0, NULL);
    size_t i;
    json_t *name;
    json_array_foreach(json_object_get(report, "other_plans"), i, name)
        g_ptr_array_add(candidates,
                        build_candidate(options, g_intern_string(json_string_value(name))));

    struct candidate *best = race(candidates);
    json_t *rows = json_array();
    FOR_EACH(struct candidate, candidate, candidates) {
        const char *plan = candidate->options.plan_name;
        fprintf(stderr, "weftcc: plan %-15s %s%s\n", plan,
                candidate->has_failed ? "failed" : arena_printf("%.6f s", candidate->seconds),
                candidate == best ? ", kept" : "");
        json_array_append_new(
            rows, json_pack("{ss so}", "name", plan, "seconds",
                            candidate->has_failed ? json_null() : json_real(candidate->seconds)));
    }
    options->plan_name = best->options.plan_name;
    options->tuning = json_pack("{ss so}", "chosen", options->plan_name, "plans", rows);
    return true;
}
