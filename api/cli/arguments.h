/* A command line after the command's name. Strings are borrowed from argv. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct option_value {
    char *name; /* without the dashes, and with _ for - as in a job's fields */
    const char *value;
};

struct arguments {
    GPtrArray *words;
    GArray *options;  /* struct option_value, in order */
    GPtrArray *flags; /* for the compiler: -DN=9 */
    char **rest;      /* after "--" */
};

void arguments_parse(struct arguments *arguments, char **argv);

/* The last value given, or NULL. */
const char *arguments_value(const struct arguments *arguments, const char *name);
bool arguments_switch(const struct arguments *arguments, const char *name);

/* Whether a text of blank-separated words holds this one. */
bool words_hold(const char *words, const char *word);
