#include "api/cli/ci.h"

#include "api/cli/summary.h"

/* XML 1.0 cannot hold most control characters, even escaped. */
static void append_xml(GString *xml, const char *text)
{
    g_autoptr(GString) clean = g_string_new(NULL);
    for (const char *c = text; *c; c = g_utf8_next_char(c)) {
        gunichar letter = g_utf8_get_char(c);
        bool allowed =
            (letter >= ' ' || letter == '\n' || letter == '\t') && (letter | 1) != 0xffff;
        g_string_append_unichar(clean, allowed ? letter : '?');
    }
    g_autofree char *escaped = g_markup_escape_text(clean->str, -1);
    g_string_append(xml, escaped);
}

/* `outcome` is NULL, "failure" or "error". */
static void append_case(GString *xml, const char *name, const char *outcome, const char *message,
                        const char *output)
{
    g_string_append(xml, "  <testcase classname=\"weft\" name=\"");
    append_xml(xml, name);
    g_string_append(xml, "\">");
    if (outcome) {
        g_string_append_printf(xml, "<%s message=\"", outcome);
        append_xml(xml, message);
        g_string_append(xml, "\"/>");
    }
    g_string_append(xml, "<system-out>");
    append_xml(xml, output);
    g_string_append(xml, "</system-out></testcase>\n");
}

static char *junit(const json_t *job, G_GNUC_UNUSED const char *source_prefix)
{
    g_autoptr(GString) cases = g_string_new(NULL);
    g_autofree char *headline = summary_headline(job);
    bool succeeded = g_str_equal(text_at(job, "state"), "succeeded");
    int errors = !succeeded &&
                 (!at(job, "error") || g_str_equal(text_at(job, "error.kind"), "infrastructure"));
    int failures = !succeeded && !errors, tests = 1;
    append_case(cases, "job",
                succeeded ? NULL
                : errors  ? "error"
                          : "failure",
                headline, text_at(job, "run.stdout"));
    size_t i;
    json_t *check;
    json_array_foreach(succeeded ? at(job, "gate.checks") : NULL, i, check) {
        if (!summary_is_gate(check))
            continue;
        bool passed = json_is_true(at(check, "passed"));
        g_autofree char *name = g_strconcat("gate ", text_at(check, "name"), NULL);
        append_case(cases, name, passed ? NULL : "failure", text_at(check, "message"), "");
        tests++;
        failures += !passed;
    }
    return g_strdup_printf("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"weft "
                           "%s\" tests=\"%d\" failures=\"%d\" errors=\"%d\">\n%s</testsuite>\n",
                           text_at(job, "target"), tests, failures, errors, cases->str);
}

static void add_result(json_t *results, const char *rule, const char *level, const char *message,
                       const json_t *place, const char *source_prefix)
{
    json_t *result =
        json_pack("{ss ss s{ss}}", "ruleId", rule, "level", level, "message", "text", message);
    const char *file = text_at(place, "file");
    if (*file && number_at(place, "line") > 0) {
        g_autofree char *path = g_strconcat(*file == '/' ? "" : source_prefix, file, NULL);
        g_autofree char *uri = g_uri_escape_string(path, "/", FALSE);
        json_object_set_new(result, "locations",
                            json_pack("[{s{s{ss} s{sO sO*}}}]", "physicalLocation",
                                      "artifactLocation", "uri", uri, "region", "startLine",
                                      at(place, "line"), "startColumn",
                                      number_at(place, "column") > 0 ? at(place, "column") : NULL));
    }
    json_array_append_new(results, result);
}

static char *sarif(const json_t *job, const char *source_prefix)
{
    json_t *results = json_array(), *row;
    size_t i;
    json_array_foreach(at(job, "diagnostics"), i, row)
        add_result(results, "compiler", text_at(row, "severity"), text_at(row, "message"), row,
                   source_prefix);
    json_array_foreach(at(job, "report.loops"), i, row) {
        g_autofree char *verdict = summary_verdict(row);
        g_autofree char *message =
            g_strconcat(verdict, at(row, "advice") ? ". " : "", text_at(row, "advice"), NULL);
        add_result(results, json_is_true(at(row, "parallel")) ? "parallel-loop" : "serial-loop",
                   "note", message, row, source_prefix);
    }
    json_auto_t *log =
        json_pack("{ss s[{s{s{ss ss}} so}]}", "version", "2.1.0", "runs", "tool", "driver", "name",
                  "Weft", "version", WEFT_VERSION, "results", results);
    return json_dumps(log, JSON_INDENT(1));
}

static void append_markdown(GString *page, const char *text)
{
    for (; *text; text++) {
        if (strchr("\\`*_[]<>|&~#$@!", *text))
            g_string_append_c(page, '\\');
        g_string_append_c(page, g_ascii_iscntrl(*text) ? ' ' : *text);
    }
}

static char *markdown(const json_t *job, G_GNUC_UNUSED const char *source_prefix)
{
    g_autofree char *headline = summary_headline(job);
    g_autofree char *title = g_strdup_printf("Weft on %s: %s", text_at(job, "target"), headline);
    GString *page = g_string_new("### ");
    append_markdown(page, title);
    g_string_append_printf(page, "\n\n| job | %s |\n| --- | --- |\n", text_at(job, "id"));
    json_auto_t *facts = summary_facts(job);
    size_t i;
    json_t *fact;
    json_array_foreach(facts, i, fact) {
        for (int column = 0; column < 2; column++) {
            g_string_append(page, column ? " | " : "| ");
            append_markdown(page, json_string_value(json_array_get(fact, column)));
        }
        g_string_append(page, " |\n");
    }
    return g_string_free(page, FALSE);
}

void ci_write_reports(const struct arguments *arguments, const json_t *job,
                      const char *source_prefix)
{
    static const struct {
        const char *option;
        char *(*render)(const json_t *job, const char *source_prefix);
    } formats[] = { { "junit", junit }, { "sarif", sarif }, { "markdown", markdown } };
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        const char *path = arguments_value(arguments, formats[i].option);
        g_autofree char *text = path ? formats[i].render(job, source_prefix) : NULL;
        if (path)
            write_file(path, text);
    }
}
