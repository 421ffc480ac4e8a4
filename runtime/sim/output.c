#include "runtime/sim/output.h"

#include "runtime/sim/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void output_flush(struct output *output)
{
    int saved_errno = errno;
    int file = open(output->path, O_WRONLY | O_APPEND | O_CLOEXEC | O_LARGEFILE);
    for (size_t done = 0; done < output->length;) {
        ssize_t written = file < 0 ? -1 : write(file, output->buffer + done, output->length - done);
        if (written < 0 && errno != EINTR)
            machine_fail("cannot write %s: %s", output->path, strerror(errno));
        done += written < 0 ? 0 : (size_t)written;
    }
    close(file);
    output->length = 0;
    errno = saved_errno;
}

void output_bytes(struct output *output, const void *bytes, size_t size_bytes)
{
    if (size_bytes > sizeof output->buffer - output->length)
        output_flush(output);
    memcpy(output->buffer + output->length, bytes, size_bytes);
    output->length += size_bytes;
}

static void put(struct output *output, const char *text)
{
    output_bytes(output, text, strlen(text));
}

/* The length of the UTF-8 sequence of more than one byte at `text`, or 0 if there is none. */
static size_t sequence_length(const unsigned char *text)
{
    size_t length = text[0] >= 0xf5   ? 0
                    : text[0] >= 0xf0 ? 4
                    : text[0] >= 0xe0 ? 3
                    : text[0] >= 0xc2 ? 2
                                      : 0;
    unsigned low = text[0] == 0xe0 ? 0xa0 : text[0] == 0xf0 ? 0x90 : 0x80;
    unsigned high = text[0] == 0xed ? 0x9f : text[0] == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < length; i++, low = 0x80, high = 0xbf)
        if (text[i] < low || text[i] > high)
            return 0;
    return length;
}

/* A byte that is not UTF-8, as in an old file name, is read as Latin-1. */
static void put_quoted(struct output *output, const char *text)
{
    put(output, "\"");
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        bool is_plain = *at >= ' ' && *at < 0x7f && *at != '"' && *at != '\\';
        size_t length = is_plain ? 1 : sequence_length(at);
        if (length) {
            output_bytes(output, at, length);
            at += length;
        } else {
            char escape[8];
            snprintf(escape, sizeof escape, "\\u%04x", *at++);
            put(output, escape);
        }
    }
    put(output, "\"");
}

static void begin_value(struct output *output, const char *key)
{
    if (output->needs_comma)
        put(output, key ? "," : ",\n");
    output->needs_comma = true;
    if (key) {
        put_quoted(output, key);
        put(output, ":");
    }
}

void json_open(struct output *output, const char *key, char bracket)
{
    begin_value(output, key);
    output_bytes(output, &bracket, 1);
    output->needs_comma = false;
}

void json_close(struct output *output, char bracket)
{
    output_bytes(output, &bracket, 1);
    output->needs_comma = true;
}

void json_text(struct output *output, const char *key, const char *text)
{
    begin_value(output, key);
    put_quoted(output, text);
}

void json_count(struct output *output, const char *key, uint64_t count)
{
    char text[24];
    snprintf(text, sizeof text, "%llu", (unsigned long long)count);
    begin_value(output, key);
    put(output, text);
}

void json_flag(struct output *output, const char *key, bool flag)
{
    begin_value(output, key);
    put(output, flag ? "true" : "false");
}

/* Not %f, whose decimal point follows the program's locale. */
void json_fixed(struct output *output, const char *key, double number, int decimals)
{
    uint64_t scale = 1;
    for (int i = 0; i < decimals; i++)
        scale *= 10;
    double units = number * (double)scale + 0.5;
    uint64_t scaled = units < 0x1p63 ? (uint64_t)units : INT64_MAX;
    char text[32];
    snprintf(text, sizeof text, ".%0*llu", decimals, (unsigned long long)(scaled % scale));
    json_count(output, key, scaled / scale);
    put(output, text);
}
