/* What `weft` prints, how it ends, and how it reads the daemon's JSON. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* `weft run` otherwise exits as the program did. */
enum status {
    STATUS_USAGE = 2, /* or a request that the daemon refuses */
    STATUS_GATE = 120,
    STATUS_JOB = 121, /* it did not compile, passed a limit or did not verify */
    STATUS_CANCELED = 122,
    STATUS_FARM = 125,
    STATUS_SIGNAL_BASE = 128,
};

enum colour { PLAIN = 0, BOLD = 1, RED = 31, GREEN = 32, YELLOW = 33 };

/* A job's text cannot drive the terminal: control characters other than \n and \t print as '?'. */
void say(FILE *stream, enum colour colour, const char *format, ...) G_GNUC_PRINTF(3, 4);
_Noreturn void quit(int status, const char *format, ...) G_GNUC_PRINTF(2, 3);
void print_json(const json_t *value);
void write_file(const char *path, const char *text);

/* Prints an array of objects in columns, given as "HEADING=path" words. */
void print_table(const json_t *rows, const char *columns);

/* These follow a path such as "run.seconds", and give NULL, "" or 0 if it leads nowhere. */
json_t *at(const json_t *value, const char *path);
const char *text_at(const json_t *value, const char *path);
double number_at(const json_t *value, const char *path);

/* Any value as a short new text; a list or an object gives its values between commas. */
char *plain_text(const json_t *value);
