/* The command line: Weft's own options, and cc's sorted by the step that takes them. */
#pragma once

#include "compiler/plan/plan.h"

/* Asks for code that this machine's installed libraries do not fit. */
#define OTHER_MACHINE_FLAG "-m32|-mx32|-target|--target=.*"

enum role {
    ROLE_CODE = 1 << 0,       /* says what C means, or what machine code to make of it */
    ROLE_PREPROCESS = 1 << 1, /* has done its work once a file is preprocessed */
    ROLE_REMARK = 1 << 2,     /* asks for warnings and other by-products of compiling */
    ROLE_LINK = 1 << 3,
    ROLE_SOURCE = 1 << 4, /* a file to compile */
    ROLE_OBJECT = 1 << 5, /* a file for the linker */
    ROLE_STEP = 1 << 6,   /* -c, -o and -x */
    ROLE_KERNEL = 1 << 7, /* is for OpenCL C only */
};

struct argument {
    enum role role;
    const char *word;
    const char *value;    /* the next word, for an option that takes it */
    const char *language; /* of a source, as -x names it */
    const char *object;   /* of a source, once it is compiled */
};

enum mode {
    MODE_LINK,
    MODE_COMPILE,
    MODE_CLANG, /* nothing for Weft to add: -E, -S, a question, a mistake */
};

struct options {
    enum mode mode;
    GPtrArray *arguments; /* of struct argument, after Weft's defaults */
    const char *output;   /* NULL if not given */

    struct target *target;
    struct plan_options plan;
    int cores;              /* 0 if not given */
    const char *transcribe; /* NULL, "functions", "loops" or "normal" */
    const char *kernels;    /* NULL, "image", "bitcode" or "tables" */
    bool parallelize, profile, strict;
    const char *plan_name;     /* see plans.h */
    GPtrArray *tune_arguments; /* the program's; NULL without --tune */
    const char *tune_input;    /* its standard input, or NULL */
    json_t *tuning;            /* what --tune found, for the report */
    bool oscar;                /* the sources hold directives of their own */
    bool hardware;             /* a board's own program, for a target that is otherwise simulated */
    const char *report_path, *emit_folder;
};

/* Ends the process on a mistake, or after --help. */
struct options *options_parse(char **argv);

/* Appends the words of the arguments that have any of the roles. */
void options_add_words(GPtrArray *words, const struct options *options, unsigned roles);

/* The last option that matches a regular expression, or NULL. */
const char *options_find(const struct options *options, const char *pattern);

/* The flags that keep results right, and say how exact floating-point arithmetic is. */
GPtrArray *options_exactness_flags(const struct options *options);

/* The flags with which clang builds for the target's board; none if it cannot. */
GPtrArray *options_hardware_flags(const struct options *options);

/* Whether the program is to run on a simulator. */
bool options_simulate(const struct options *options);

/* Whether a regular expression matches the whole word. */
bool word_matches(const char *word, const char *pattern);
