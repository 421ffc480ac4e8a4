/* weft explain: the source, with each loop's verdict under its first line. */
#include "api/cli/commands.h"
#include "api/cli/session.h"
#include "api/cli/summary.h"
#include "api/spec.h"

static bool has_source(const json_t *job, const char *name)
{
    g_autofree char *sent = g_strconcat(name, "=sha256:", NULL);
    g_autofree char *unpacked = g_strconcat(SPEC_UNPACKED_SOURCES, name, NULL);
    size_t i;
    json_t *entry;
    json_array_foreach(at(job, "spec.source"), i, entry)
        if (g_str_has_prefix(json_string_value(entry), sent))
            return true;
    json_array_foreach(at(job, "artifacts"), i, entry)
        if (g_str_equal(text_at(entry, "name"), unpacked))
            return true;
    return false;
}

/* Returns new text, or NULL if the job does not have the file. */
static char *fetch_source(const json_t *job, const char *file)
{
    if (!has_source(job, spec_source_name(file)))
        return NULL;
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    g_autofree char *escaped = g_uri_escape_string(spec_source_name(file), "/", FALSE);
    g_autofree char *path = g_strconcat(text_at(job, "url"), "/sources/", escaped, NULL);
    session_download(path, stream);
    fclose(stream);
    return text;
}

/* Returns a new key. A line of 0 stands for all. */
static char *place_key(const char *file, double line)
{
    return g_strdup_printf("%.0f %s", line, file);
}

/* Returns a new object with a list of the rows for each place_key. */
static json_t *index_by_place(const json_t *rows)
{
    json_t *index = json_object(), *row;
    size_t i;
    json_array_foreach(rows, i, row) {
        double line = number_at(row, "line");
        for (int has_line = 0; has_line <= (line != 0); has_line++) {
            g_autofree char *key = place_key(text_at(row, "file"), has_line ? line : 0);
            if (!json_object_get(index, key))
                json_object_set_new(index, key, json_array());
            json_array_append(json_object_get(index, key), row);
        }
    }
    return index;
}

static void print_verdicts(const json_t *loops, unsigned line)
{
    size_t i;
    json_t *loop;
    json_array_foreach(loops, i, loop) {
        g_autofree char *verdict = summary_verdict(loop);
        if (!line)
            say(stdout, PLAIN, "%5.0f  in %s\n", number_at(loop, "line"),
                text_at(loop, "function"));
        say(stdout, json_is_true(at(loop, "parallel")) ? GREEN : YELLOW,
            "       ^ %.0f%% of the run, %s\n", 100 * number_at(loop, "share"), verdict);
        if (at(loop, "fabric"))
            say(stdout, PLAIN, "         fabric: %s\n", text_at(loop, "fabric"));
        if (at(loop, "advice"))
            say(stdout, PLAIN, "         try: %s\n", text_at(loop, "advice"));
    }
}

static void print_placements(const json_t *arrays, unsigned line)
{
    size_t i;
    json_t *array;
    json_array_foreach(arrays, i, array) {
        if (!line)
            say(stdout, PLAIN, "%5.0f\n", number_at(array, "line"));
        bool is_home = at(array, "home");
        say(stdout, PLAIN, "         %s: ", text_at(array, is_home ? "object" : "array"));
        if (at(array, "class"))
            say(stdout, PLAIN, "class %.0f, ", number_at(array, "class"));
        say(stdout, PLAIN, "%s; %s\n", text_at(array, is_home ? "home" : "placement"),
            text_at(array, "reason"));
    }
}

struct remarks {
    json_t *loops, *arrays; /* by place */
};

static void print_remarks(const struct remarks *remarks, const char *file, unsigned line)
{
    g_autofree char *key = place_key(file, line);
    print_verdicts(json_object_get(remarks->loops, key), line);
    print_placements(json_object_get(remarks->arrays, key), line);
}

static void explain_file(const json_t *job, const struct remarks *remarks, const char *file)
{
    g_autofree char *text = fetch_source(job, file);
    say(stdout, BOLD, "%s\n", file);
    if (!text) {
        print_remarks(remarks, file, 0);
        return;
    }
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    for (unsigned i = 0; lines[i]; i++) {
        say(stdout, PLAIN, "%5u  %s\n", i + 1, g_strchomp(lines[i]));
        print_remarks(remarks, file, i + 1);
    }
}

int command_explain(const struct arguments *arguments)
{
    json_auto_t *job = session_job(arguments->words->len ? arguments->words->pdata[0] : "last");
    if (!at(job, "report"))
        quit(STATUS_JOB, "the job has no report: it was not built");
    if (arguments_switch(arguments, "json")) {
        print_json(at(job, "report"));
        return 0;
    }
    json_auto_t *loops = index_by_place(at(job, "report.loops"));
    json_auto_t *arrays =
        index_by_place(at(job, at(job, "report.homes") ? "report.homes" : "report.arrays"));
    g_autoptr(GHashTable) explained = g_hash_table_new(g_str_hash, g_str_equal);
    size_t i;
    json_t *loop;
    json_array_foreach(at(job, "report.loops"), i, loop)
        if (g_hash_table_add(explained, (char *)text_at(loop, "file")))
            explain_file(job, &(struct remarks){ loops, arrays }, text_at(loop, "file"));
    if (i == 0)
        puts("The report lists no loops.");
    return 0;
}
