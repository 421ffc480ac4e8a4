#include "api/cli/summary.h"

#include "api/text.h"

#include <signal.h>

#define LISTED 3
/* A serial loop with less of the run than this is not worth anybody's time. */
#define NOTABLE_SHARE 0.05

static int signal_number(const char *name)
{
    for (int number = 1; number < NSIG; number++)
        if (g_str_has_prefix(name, "SIG") && g_strcmp0(sigabbrev_np(number), name + 3) == 0)
            return number;
    return SIGKILL;
}

int summary_status(const json_t *job)
{
    const char *kind = text_at(job, "error.kind");
    if (g_str_equal(text_at(job, "state"), "canceled"))
        return STATUS_CANCELED;
    if (g_str_equal(kind, "exit"))
        return (int)number_at(job, "run.exit_code");
    if (g_str_equal(kind, "signal"))
        return STATUS_SIGNAL_BASE + signal_number(text_at(job, "run.signal"));
    if (*kind)
        return g_str_equal(kind, "infrastructure") ? STATUS_FARM : STATUS_JOB;
    return json_is_false(at(job, "gate.passed")) ? STATUS_GATE : 0;
}

char *summary_headline(const json_t *job)
{
    const char *state = text_at(job, "state");
    if (at(job, "error"))
        return g_strdup_printf("%s (%s): %s", state, text_at(job, "error.kind"),
                               text_at(job, "error.message"));
    if (summary_status(job) == STATUS_GATE)
        return g_strdup("failed its gate");
    const char *why =
        at(job, "waiting") ? text_at(job, "waiting.message") : text_at(job, "cancel_reason");
    return g_strconcat(state, *why ? ": " : "", why, NULL);
}

bool summary_is_gate(const json_t *check)
{
    return !g_str_equal(text_at(check, "name"), "state");
}

char *summary_verdict(const json_t *loop)
{
    g_autofree char *how = plain_text(at(loop, "transforms"));
    return json_is_true(at(loop, "parallel"))
               ? g_strdup_printf("parallel%s%s", *how ? ": " : "", how)
               : g_strconcat("serial: ", text_at(loop, "reason"), NULL);
}

static void G_GNUC_PRINTF(3, 4) add(json_t *facts, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(facts, json_pack("[so]", label, text_to_json(text, strlen(text))));
}

/* Returns a new array of the rows with the most of `key`. */
static json_t *top_rows(const json_t *rows, const char *key)
{
    json_t *top = json_array(), *row;
    size_t i;
    json_array_foreach(rows, i, row) {
        size_t place = json_array_size(top);
        while (place > 0 && number_at(json_array_get(top, place - 1), key) < number_at(row, key))
            place--;
        json_array_insert(top, place, row);
        json_array_remove(top, LISTED);
    }
    return top;
}

static bool contains(const json_t *outer, const json_t *inner)
{
    size_t i;
    json_t *callee;
    json_array_foreach(at(outer, "calls"), i, callee)
        if (json_equal(callee, at(inner, "function")))
            return true;
    return outer != inner && json_equal(at(outer, "file"), at(inner, "file")) &&
           number_at(inner, "line") > number_at(outer, "line") &&
           number_at(inner, "line") <= number_at(outer, "end_line");
}

/* A serial loop inside or around a parallel one is as it should be. One reason is told once. */
static bool is_notable(const json_t *loops, const json_t *loop)
{
    if (json_is_true(at(loop, "parallel")))
        return true;
    if (number_at(loop, "share") < NOTABLE_SHARE)
        return false;
    size_t i;
    json_t *other;
    json_array_foreach(loops, i, other) {
        bool parallel = json_is_true(at(other, "parallel"));
        if ((parallel && contains(loop, other)) ||
            ((parallel || json_equal(at(other, "reason"), at(loop, "reason"))) &&
             contains(other, loop)))
            return false;
    }
    return true;
}

static void add_loops(json_t *facts, const json_t *loops)
{
    size_t i, listed = 0;
    json_t *loop;
    json_array_foreach(loops, i, loop) {
        if (listed > LISTED || !is_notable(loops, loop))
            continue;
        listed++;
        g_autofree char *verdict = summary_verdict(loop);
        add(facts, "loop", "%s:%.0f, %.0f%% of the run, %s", text_at(loop, "file"),
            number_at(loop, "line"), 100 * number_at(loop, "share"), verdict);
        if (at(loop, "advice"))
            add(facts, "try", "%s", text_at(loop, "advice"));
    }
}

static void add_profile(json_t *facts, const json_t *profile)
{
    size_t i;
    json_t *row;
    json_auto_t *lines = top_rows(at(profile, "cache.lines"), "cycles");
    json_array_foreach(lines, i, row)
        add(facts, "hot line", "%s:%.0f, %.0f cycles, %.0f L1 and %.0f L2 misses (simulated)",
            text_at(row, "file"), number_at(row, "line"), number_at(row, "cycles"),
            number_at(row, "l1_misses"), number_at(row, "l2_misses"));
    json_auto_t *sites = top_rows(at(profile, "dma.sites"), "ns");
    json_array_foreach(sites, i, row) {
        g_autofree char *place =
            g_strdup_printf("%s:%.0f, ", text_at(row, "file"), number_at(row, "line"));
        add(facts, "DMA", "%s%s %s, %.0f transfers, %.0f bytes, %.0f ns (%s)",
            *text_at(row, "file") ? place : "", text_at(row, "direction"), text_at(row, "array"),
            number_at(row, "transfers"), number_at(row, "bytes"), number_at(row, "ns"),
            text_at(profile, "method"));
    }
}

json_t *summary_facts(const json_t *job)
{
    json_t *facts = json_array(), *row;
    size_t i;
    const char *clock = at(job, "run.cycles") ? "simulated" : "measured";
    if (at(job, "speedup"))
        add(facts, "speed-up", "%.2f on %.0f core%s, %.4g s to %.4g s (%s)",
            number_at(job, "speedup"), number_at(job, "cores"),
            number_at(job, "cores") == 1 ? "" : "s", number_at(job, "serial.seconds"),
            number_at(job, "run.seconds"), clock);
    else if (at(job, "run.seconds"))
        add(facts, "time", "%.4g s (%s)", number_at(job, "run.seconds"), clock);
    if (json_is_true(at(job, "verified")) || (!at(job, "verified") && at(job, "verify_note")))
        add(facts, "verified", "%s%s%s", at(job, "verified") ? "yes" : "undecided",
            at(job, "verify_note") ? "; " : "", text_at(job, "verify_note"));
    json_array_foreach(at(job, "tuning.plans"), i, row)
        if (at(row, "seconds"))
            add(facts, "plan", "%s, %.4g s%s", text_at(row, "name"), number_at(row, "seconds"),
                json_equal(at(row, "name"), at(job, "tuning.chosen")) ? " (kept)" : "");
    json_array_foreach(at(job, "gate.checks"), i, row)
        if (summary_is_gate(row))
            add(facts, "gate", "%s %s: %s", text_at(row, "name"),
                json_is_true(at(row, "passed")) ? "passed" : "FAILED", text_at(row, "message"));
    json_array_foreach(at(job, "diagnostics"), i, row)
        if (at(row, "file"))
            add(facts, text_at(row, "severity"), "%s:%.0f:%.0f: %s", text_at(row, "file"),
                number_at(row, "line"), number_at(row, "column"), text_at(row, "message"));
    add_loops(facts, at(job, "report.loops"));
    add_profile(facts, at(job, "profile"));
    const json_t *notes[] = { at(job, "profile_note"), at(job, "notes"), at(job, "report.notes"),
                              at(job, "error.console") };
    for (i = 0; i < G_N_ELEMENTS(notes); i++) {
        g_autofree char *note = plain_text(notes[i]);
        if (*note)
            add(facts, "note", "%s", note);
    }
    return facts;
}

void summary_print(FILE *stream, const json_t *job)
{
    g_autofree char *headline = summary_headline(job);
    say(stream, summary_status(job) == 0 ? GREEN : RED, "job %s on %s: %s\n", text_at(job, "id"),
        text_at(job, "target"), headline);
    json_auto_t *facts = summary_facts(job);
    size_t i;
    json_t *fact;
    json_array_foreach(facts, i, fact) {
        say(stream, BOLD, "  %-9s ", json_string_value(json_array_get(fact, 0)));
        say(stream, PLAIN, "%s\n", json_string_value(json_array_get(fact, 1)));
    }
}
