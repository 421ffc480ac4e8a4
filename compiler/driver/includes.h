/* Preprocessed text for another machine, whose system headers are not this one's. */
#pragma once

/* The text with an #include line in place of each system header, and #line in place of the line
 * markers. The feature macros that `source` defines, such as _GNU_SOURCE, stand first. */
const char *includes_restore(const char *text, const char *source);
