/*
 * A buffered file that holds no descriptor between writes, so the program can neither see nor
 * close it, and the JSON that goes into one.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct output {
    const char *path;
    bool needs_comma;
    size_t length;
    char buffer[64 << 10];
};

/* `size_bytes` is at most the buffer's. */
void output_bytes(struct output *output, const void *bytes, size_t size_bytes);
void output_flush(struct output *output);

/* `key` is NULL for an element of an array, or at the top. */
void json_open(struct output *output, const char *key, char bracket);
void json_close(struct output *output, char bracket);
void json_text(struct output *output, const char *key, const char *text);
void json_count(struct output *output, const char *key, uint64_t count);
void json_flag(struct output *output, const char *key, bool flag);

/* A number of zero or more, with `decimals` places. */
void json_fixed(struct output *output, const char *key, double number, int decimals);
