#pragma once

/* Any bytes but NUL as a string literal. */
const char *print_string_literal(const char *text);
