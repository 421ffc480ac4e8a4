/*
 * A difference between two runs convicts the parallel build only if the serial build agrees with
 * itself. Clocks and random sources are pinned for the further runs that settle this.
 */
#include "agent/job/verify.h"

#include "agent/files.h"
#include "agent/job/build.h"
#include "agent/job/compare.h"

struct difference {
    char *text;     /* NULL if there is none */
    bool in_binary; /* the only differences lie where a tolerance cannot be applied */
};

typedef struct difference Difference;

static void difference_clear(struct difference *difference)
{
    g_clear_pointer(&difference->text, g_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Difference, difference_clear)

/* A difference in text outranks an earlier one in a binary file. */
static void compare_files(struct difference *difference, const char *name, int serial, int parallel,
                          double tolerance)
{
    if ((difference->text && !difference->in_binary) || file_equal(serial, parallel))
        return;
    g_autoptr(GBytes) left = file_map(serial, NULL);
    g_autoptr(GBytes) right = file_map(parallel, NULL);
    bool binary = tolerance >= 0 && left && compare_is_binary(left);
    g_autofree char *where = left && right
                                 ? compare_bytes(left, right, binary ? COMPARE_EXACTLY : tolerance)
                                 : g_strdup("it cannot be read");
    if (!where)
        return;
    difference_clear(difference);
    *difference = (struct difference){ g_strdup_printf("%s differs: %s", name, where), binary };
}

static char *compare_endings(const struct execution *serial, const struct execution *parallel)
{
    g_autofree char *expected = execution_describe_end(serial);
    g_autofree char *found = execution_describe_end(parallel);
    if (g_str_equal(expected, found))
        return NULL;
    return g_strdup_printf("the serial build %s, and this one %s", expected, found);
}

static char *compare_file_names(const GPtrArray *serial, const GPtrArray *parallel)
{
    for (unsigned i = 0; i < MAX(serial->len, parallel->len); i++) {
        const char *expected = i < serial->len ? serial->pdata[i] : NULL;
        const char *found = i < parallel->len ? parallel->pdata[i] : NULL;
        if (!found || (expected && strcmp(expected, found) < 0))
            return g_strdup_printf("only the serial build wrote the file %s", expected);
        if (g_strcmp0(expected, found) != 0)
            return g_strdup_printf("the serial build did not write the file %s", found);
    }
    return NULL;
}

static struct difference compare_runs(const struct execution *serial,
                                      const struct execution *parallel, double tolerance)
{
    struct difference difference = { compare_endings(serial, parallel), false };
    if (!difference.text)
        difference.text = compare_file_names(serial->written, parallel->written);
    if (difference.text)
        return difference;
    compare_files(&difference, "stdout", serial->outputs[0], parallel->outputs[0], tolerance);
    for (unsigned i = 0; i < serial->written->len; i++) {
        const char *path = serial->written->pdata[i];
        g_autofree char *name = g_strconcat("the file ", path, NULL);
        AUTO_FD int expected = folder_open_file(serial->work, path);
        AUTO_FD int found = folder_open_file(parallel->work, path);
        compare_files(&difference, name, expected, found, tolerance);
    }
    return difference;
}

static bool runs_agree(const struct execution *a, const struct execution *b, double tolerance)
{
    g_auto(Difference) difference = compare_runs(a, b, tolerance);
    return !difference.text;
}

static bool G_GNUC_PRINTF(3, 4)
    decide(struct verification *verification, enum verdict verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *verification = (struct verification){ verdict, g_strdup_vprintf(format, arguments) };
    va_end(arguments);
    return true;
}

static bool convict(const struct spec *spec, const struct difference *difference,
                    struct verification *verification)
{
    if (g_str_equal(spec->fp, "fast") && spec->tolerance < 0)
        return decide(verification, VERDICT_UNDECIDED,
                      "fp=fast may change results, and no tolerance was given; %s",
                      difference->text);
    if (difference->in_binary)
        return decide(verification, VERDICT_UNDECIDED,
                      "a tolerance applies only to numbers in text; %s", difference->text);
    return decide(verification, VERDICT_DIFFERENT, "%s", difference->text);
}

static bool excuse(const struct difference *difference, struct verification *verification)
{
    return decide(verification, VERDICT_UNDECIDED,
                  "the serial build's own results vary from run to run; %s", difference->text);
}

static bool note_limit(const struct execution *rerun, struct verification *verification)
{
    g_autofree char *end = execution_describe_end(rerun);
    return decide(verification, VERDICT_UNDECIDED,
                  "the results differ, and a further run to find out why %s", end);
}

/* The program reads a clock or a random source, so the pinned runs decide. */
static bool judge_pinned(struct task *task, const struct execution *serial,
                         const struct execution *parallel, struct verification *verification,
                         GError **error)
{
    if (parallel->outcome.limit != WITHIN_LIMITS)
        return note_limit(parallel, verification);
    g_auto(Difference) difference = compare_runs(serial, parallel, task->spec->tolerance);
    if (!difference.text)
        return decide(verification, VERDICT_SAME,
                      "the program reads a clock, a pid or a random source; with those pinned, "
                      "both builds give the same results");
    g_autoptr(Execution) again = execution_run(task, BUILT_SERIAL, PURPOSE_PINNED, error);
    if (!again)
        return false;
    return runs_agree(serial, again, COMPARE_EXACTLY)
               ? convict(task->spec, &difference, verification)
               : excuse(&difference, verification);
}

bool verify_runs(struct task *task, const struct execution *serial,
                 const struct execution *parallel, struct verification *verification,
                 GError **error)
{
    double tolerance = task->spec->tolerance;
    g_auto(Difference) difference = compare_runs(serial, parallel, tolerance);
    *verification = (struct verification){ VERDICT_SAME, NULL };
    if (!difference.text)
        return true;

    /* In this order, a coarse clock that both serial runs agree on also held for the one between.
     */
    g_autoptr(Execution) parallel_again = execution_run(task, BUILT_PROGRAM, PURPOSE_PINNED, error);
    g_autoptr(Execution) serial_again =
        parallel_again ? execution_run(task, BUILT_SERIAL, PURPOSE_PINNED, error) : NULL;
    if (!serial_again)
        return false;
    if (serial_again->outcome.limit != WITHIN_LIMITS)
        return note_limit(serial_again, verification);
    if (serial_again->read_pinned)
        return judge_pinned(task, serial_again, parallel_again, verification, error);
    if (!runs_agree(serial, serial_again, COMPARE_EXACTLY))
        return excuse(&difference, verification);
    if (!serial_again->pinned && runs_agree(serial, parallel_again, tolerance))
        return decide(
            verification, VERDICT_UNDECIDED,
            "only one of two runs matched, and this program's clocks cannot be pinned; %s",
            difference.text);
    return convict(task->spec, &difference, verification);
}

static bool note_unchecked(const char *problem, struct verification *verification)
{
    g_autofree char *note = verification->note;
    return decide(verification, verification->verdict,
                  "%s%sthe claims of #pragma weft parallel were not checked: %s", note ? note : "",
                  note ? "; " : "", problem);
}

bool verify_claims(struct task *task, const char *problem, struct verification *verification,
                   GError **error)
{
    enum { REFUTED_STATUS = 70, REFUTATION_BYTES_MAX = 4000 };
    if (!task_built_file(task, BUILT_CLAIMS))
        return !problem || note_unchecked(problem, verification);
    g_autoptr(Execution) checked = execution_run(task, BUILT_CLAIMS, PURPOSE_SERIAL, error);
    if (!checked)
        return false;
    g_autoptr(GString) said = file_tail(checked->outputs[1], REFUTATION_BYTES_MAX);
    static const char start[] = "\nweft: the loop at ";
    const char *line = memmem(said->str, said->len, start, strlen(start));
    if (line && checked->outcome.exit_code == REFUTED_STATUS) {
        line += strlen("\nweft: ");
        g_free(verification->note);
        return decide(verification, VERDICT_DIFFERENT, "%.*s", (int)strcspn(line, "\n"), line);
    }
    if (checked->outcome.limit == WITHIN_LIMITS && checked->outcome.exit_code >= 0)
        return true;
    g_autofree char *end = execution_describe_end(checked);
    g_autofree char *cut_short = g_strconcat("the run that checks them ", end, NULL);
    return note_unchecked(cut_short, verification);
}
